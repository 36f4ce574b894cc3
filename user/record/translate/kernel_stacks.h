/* SPDX-License-Identifier: GPL-2.0-only */
/* What a kernel stack says about a wait. Stacks repeat, so each is searched for names only once. */
#ifndef PP_RECORD_TRANSLATE_KERNEL_STACKS_H
#define PP_RECORD_TRANSLATE_KERNEL_STACKS_H

#include "file/classify.h"
#include "probes/abi.h"
#include "stack/resolver.h"

/* Gives the function at an address that /proc/kallsyms hides, until the next call; or NULL. */
struct pp_kernel_namer {
	const char *(*function_at)(void *data, uint64_t address);
	void *data;
};

struct pp_kernel_stacks;

struct pp_kernel_stacks *pp_kernel_stacks_new(struct pp_kernel_namer namer);
void pp_kernel_stacks_free(struct pp_kernel_stacks *stacks);
/* For the stack of a blocked thread. NULL if it does not tell. */
const struct pp_wait_kind *pp_kernel_stacks_wait(struct pp_kernel_stacks *stacks,
						 struct pp_resolver *resolver,
						 const struct ppk_stack *stack);
/* For a stack that led to a wake-up. */
struct pp_wake pp_kernel_stacks_wake(struct pp_kernel_stacks *stacks, struct pp_resolver *resolver,
				     const struct ppk_stack *stack);

#endif
