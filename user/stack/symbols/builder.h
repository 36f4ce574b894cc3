/* SPDX-License-Identifier: GPL-2.0-only */
/* Collects the frames of one stack, from the leaf on, and interns it. */
#ifndef PP_STACK_SYMBOLS_BUILDER_H
#define PP_STACK_SYMBOLS_BUILDER_H

#include "base/stacks.h"

#define PP_UNKNOWN "[unknown]"
#define PP_NR_RECENT_STACKS 61
#define PP_RECENT_DEPTH 256

/* The path from the root to a stack that was interned lately. */
struct pp_recent_stack {
	unsigned int depth;
	struct {
		const struct pp_frame *frame;
		const struct pp_stack *stack;
	} path[PP_RECENT_DEPTH];
};

struct pp_stack_builder {
	struct pp_stacks *stacks;
	unsigned int generation; /* of @stacks; cached frames of another are stale */
	uint32_t last_ticket;
	bool full; /* a frame did not fit */
	unsigned int nr_frames;
	const struct pp_frame *frames[PP_MAX_DEPTH];
	struct pp_recent_stack recent[PP_NR_RECENT_STACKS]; /* by pid */
};

/* Leaves room for the mark of truncation. */
static inline void pp_builder_add(struct pp_stack_builder *builder, const struct pp_frame *frame)
{
	if (builder->nr_frames < PP_MAX_DEPTH - 1)
		builder->frames[builder->nr_frames++] = frame;
	else
		builder->full = true;
}

/* For a frame whose name may come later, through a pp_name_sink. 0 once they have run out. */
static inline uint32_t pp_builder_ticket(struct pp_stack_builder *builder)
{
	return builder->last_ticket < UINT32_MAX ? ++builder->last_ticket : 0;
}

void pp_builder_set_stacks(struct pp_stack_builder *builder, struct pp_stacks *stacks);
/* Returns the stack, and starts the next one. */
const struct pp_stack *pp_builder_finish(struct pp_stack_builder *builder, uint32_t pid,
					 bool truncated);

#endif
