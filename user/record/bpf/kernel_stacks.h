/* SPDX-License-Identifier: GPL-2.0-only */
/* What a kernel stack says about a wait. Stacks repeat, so each is searched for names only once. */
#ifndef PP_RECORD_BPF_KERNEL_STACKS_H
#define PP_RECORD_BPF_KERNEL_STACKS_H

#include "file/classify.h"
#include "record/bpf/probes.h"
#include "stack/resolver.h"

struct pp_kernel_stacks;

struct pp_kernel_stacks *pp_kernel_stacks_new(const struct pp_probes *probes);
void pp_kernel_stacks_free(struct pp_kernel_stacks *stacks);
/* For the stack of a blocked thread. NULL if it does not tell. */
const struct pp_wait_kind *pp_kernel_stacks_wait(struct pp_kernel_stacks *stacks,
						 struct pp_resolver *sym,
						 const struct ppk_stack *stack);
/* For a stack that led to a wake-up. */
struct pp_wake pp_kernel_stacks_wake(struct pp_kernel_stacks *stacks, struct pp_resolver *sym,
				     const struct ppk_stack *stack);

#endif
