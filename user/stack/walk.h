/* SPDX-License-Identifier: GPL-2.0-only */
/* From what was captured of a user stack to the addresses of its frames. */
#ifndef PP_STACK_WALK_H
#define PP_STACK_WALK_H

#include "stack/inside.h"

/* Fills @resolver->steps. Returns whether they reach the root of the thread. */
bool pp_walk(struct pp_resolver *resolver, struct pp_process *process,
	     const struct pp_raw_stack *raw);

#endif
