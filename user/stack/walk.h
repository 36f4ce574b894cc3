/* SPDX-License-Identifier: GPL-2.0-only */
/* From what was captured of a user stack to the addresses of its frames. */
#ifndef PP_STACK_WALK_H
#define PP_STACK_WALK_H

#include "stack/runtime/runtime.h"

struct pp_stack_walk {
	struct pp_address_space *space;
	void *const *programs; /* what each runtime keeps for the process */
	unsigned int depth;
	struct pp_native_frame frames[PP_MAX_DEPTH]; /* leaf first */
};

/* Fills @walk->frames. Returns whether they reach the root of the thread. */
bool pp_walk_stack(struct pp_stack_walk *walk, const struct pp_raw_stack *raw);

#endif
