/* SPDX-License-Identifier: GPL-2.0-only */
/* What a kernel stack says about a wait. Stacks repeat, so each is searched for names only once. */
#ifndef PP_RECORD_CLUES_H
#define PP_RECORD_CLUES_H

#include "file/classify.h"
#include "probes/abi.h"
#include "sym/sym.h"

struct pp_clue {
	enum pp_wait_class class; /* if it is the stack of a blocked thread */
	enum pp_waker_kind waker; /* if it led to a wake-up, as pp_waker_kind_of() */
	const char *device;
};

struct pp_clues;

struct pp_clues *pp_clues_new(void);
void pp_clues_free(struct pp_clues *clues);
struct pp_clue pp_clue_of(struct pp_clues *clues, struct pp_sym *sym,
			  const struct ppk_stack *stack);

#endif
