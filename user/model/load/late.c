// SPDX-License-Identifier: GPL-2.0-only
#include "model/load/late.h"

/* A function and what is inlined into it. More would let a small file take much memory. */
#define MAX_NAME_DEPTH 65

struct late_renaming {
	struct pp_stacks *stacks;
	GHashTable *names;
	const struct pp_stack **results; /* by the recorded stack's id */
};

static const struct pp_stack *push(struct pp_stacks *stacks, const struct pp_stack *caller,
				   const struct pp_frame *frame)
{
	struct pp_frame final = *frame;

	final.ticket = 0;
	return pp_stacks_push(stacks, caller, pp_stacks_frame_of_interned(stacks, &final));
}

static const struct pp_stack *append(struct pp_stacks *stacks, const struct pp_stack *caller,
				     const struct pp_stack *tail)
{
	return tail ? push(stacks, append(stacks, caller, tail->caller), tail->frame) : caller;
}

static const struct pp_stack *renamed(struct late_renaming *renaming, const struct pp_stack *stack)
{
	const struct pp_stack *caller, *name, *result = stack;

	if (!stack || renaming->results[stack->id])
		return stack ? renaming->results[stack->id] : NULL;
	caller = renamed(renaming, stack->caller);
	name = stack->frame->ticket ? g_hash_table_lookup(renaming->names,
							  GUINT_TO_POINTER(stack->frame->ticket)) :
				      NULL;
	/* As in the recorder, a stack that is too deep loses its outer frames. */
	if (caller && caller->depth + (name ? name->depth : 1) > PP_MAX_DEPTH)
		caller = pp_stacks_marker(renaming->stacks, "[truncated]", PP_FRAME_TRUNCATED);
	if (name && name->depth <= MAX_NAME_DEPTH)
		result = append(renaming->stacks, caller, name);
	else if (caller != stack->caller || stack->frame->ticket)
		result = push(renaming->stacks, caller, stack->frame);
	renaming->results[stack->id] = result;
	return result;
}

void pp_apply_late_names(struct pp_stacks *stacks, GHashTable *names, const GPtrArray *threads)
{
	const struct pp_stack **results =
		g_new0(const struct pp_stack *, pp_stacks_count(stacks) + 1);
	struct late_renaming renaming = { stacks, names, results };

	for (guint i = 0; i < threads->len; i++) {
		const struct pp_raw_thread *raw = threads->pdata[i];

		pp_for_each(struct pp_event, event, raw->events) {
			event->stack = renamed(&renaming, event->stack);
			if (event->kind == PP_EVENT_WAIT)
				pp_raw_offcpu(event)->waker_stack =
					renamed(&renaming, event->offcpu->waker_stack);
		}
	}
	g_free(results);
}
