/* SPDX-License-Identifier: GPL-2.0-only */
/* What a kernel stack says about a wait. Stacks repeat, so each is searched for names only once. */
#ifndef PP_RECORD_KERNEL_STACKS_H
#define PP_RECORD_KERNEL_STACKS_H

#include "file/classify.h"
#include "record/probes.h"
#include "sym/sym.h"

struct pp_kernel_stack {
	const struct pp_wait_kind *wait; /* if it is the stack of a blocked thread */
	struct pp_wake wake; /* if it led to a wake-up */
};

struct pp_kernel_stacks;

struct pp_kernel_stacks *pp_kernel_stacks_new(const struct pp_probes *probes);
void pp_kernel_stacks_free(struct pp_kernel_stacks *stacks);
struct pp_kernel_stack pp_kernel_stacks_read(struct pp_kernel_stacks *stacks, struct pp_sym *sym,
					     const struct ppk_stack *stack);

#endif
