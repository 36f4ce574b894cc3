// SPDX-License-Identifier: GPL-2.0-only
#include "stack/symbols/builder.h"

void pp_builder_set_stacks(struct pp_stack_builder *builder, struct pp_stacks *stacks)
{
	builder->stacks = stacks;
	builder->generation++;
	for (int i = 0; i < PP_NR_RECENT_STACKS; i++)
		builder->recent[i].depth = 0;
}

/* A process's stacks differ mostly near the leaf, so the rest is taken from its last one. */
const struct pp_stack *pp_builder_finish(struct pp_stack_builder *builder, uint32_t pid,
					 bool truncated)
{
	struct pp_recent_stack *recent = &builder->recent[pid % PP_NR_RECENT_STACKS];
	unsigned int count = builder->nr_frames;
	const struct pp_stack *stack = NULL;

	if (truncated && count)
		builder->frames[count++] =
			pp_stacks_marker(builder->stacks, "[truncated]", PP_FRAME_TRUNCATED)->frame;
	for (unsigned int depth = 0; depth < count; depth++) {
		const struct pp_frame *frame = builder->frames[count - 1 - depth];

		if (depth < recent->depth && recent->path[depth].frame == frame) {
			stack = recent->path[depth].stack;
			continue;
		}
		stack = pp_stacks_push(builder->stacks, stack, frame);
		if (depth < PP_RECENT_DEPTH) {
			recent->path[depth].frame = frame;
			recent->path[depth].stack = stack;
			recent->depth = depth + 1;
		}
	}
	builder->nr_frames = 0;
	builder->full = false;
	return stack;
}
