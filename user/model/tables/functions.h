/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stacks as views show them: without addresses, so that one function is one frame. They are
 * interned on first use, because most wakers' stacks are never asked for. No call changes a stack
 * that an earlier one returned.
 */
#ifndef PP_MODEL_TABLES_FUNCTIONS_H
#define PP_MODEL_TABLES_FUNCTIONS_H

#include "file/records.h"
#include "model/tables/frames.h"

struct pp_functions;

/* Takes over @stacks, which is to hold the recorded stacks too. */
struct pp_functions *pp_functions_new(struct pp_stacks *stacks);
void pp_functions_free(struct pp_functions *functions);

/* NULL gives "[unknown]". */
const struct pp_stack *pp_functions_of(struct pp_functions *functions,
				       const struct pp_stack *recorded);
/* Those of PP_FRAME_TRUNCATED and PP_FRAME_OMITTED that any frame of @recorded has. */
uint32_t pp_functions_gaps(struct pp_functions *functions, const struct pp_stack *recorded);

const struct pp_stack *pp_functions_lost(const struct pp_functions *functions);

/* @stack, and then "[wait:CLASS]". */
const struct pp_stack *pp_functions_wait(struct pp_functions *functions,
					 const struct pp_stack *stack, enum pp_wait_class class);

/* pp_stack_site() alone, and for a wait its last frame. Slices that share this do one thing. */
const struct pp_stack *pp_functions_activity(struct pp_functions *functions,
					     const struct pp_stack *stack);

#endif
