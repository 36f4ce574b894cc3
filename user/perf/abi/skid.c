// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "perf/abi/skid.h"

bool pp_skid_is_possible(const struct pp_perf_event *event)
{
	unsigned int mode = pp_perf_cpumode(event);

	/* IBS is precise without being asked, so precise_ip does not tell. */
	return event->sample.ip &&
	       (mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_USER) &&
	       (event->attr->precise_ip || (event->attr->type != PERF_TYPE_SOFTWARE &&
					    event->attr->type != PERF_TYPE_TRACEPOINT));
}

/* The function at the sample's address, and those inlined there. */
static const struct pp_stack *leaf_of(struct pp_resolver *sym, uint32_t pid, uint64_t ip,
				      bool in_kernel)
{
	struct pp_raw_stack raw = { .flags = PP_RAW_NO_CALL_GRAPH };

	if (in_kernel) {
		raw.kernel = &ip;
		raw.nr_kernel = 1;
	} else {
		raw.user = PP_USER_IP;
		raw.ip = ip;
	}
	return pp_resolver_stack(sym, pid, &raw);
}

static const struct pp_stack *skip_inlined(const struct pp_stack *stack)
{
	while (stack && (stack->frame->flags & PP_FRAME_INLINED))
		stack = stack->caller;
	return stack;
}

static bool same_function(const struct pp_frame *a, const struct pp_frame *b)
{
	return a->sym == b->sym && a->dso == b->dso && strcmp(a->sym, "[unknown]") != 0;
}

/*
 * If @function is still on the stack, all above it was called during the skid. If it has returned,
 * the innermost function may be its caller or the next callee, so only the others are certain.
 */
static const struct pp_stack *callers_of(const struct pp_frame *function,
					 const struct pp_stack *late)
{
	const struct pp_stack *innermost = skip_inlined(late);

	for (const struct pp_stack *at = innermost; at; at = skip_inlined(at->caller)) {
		if (same_function(at->frame, function))
			return at->caller;
	}
	if (!innermost || (innermost->frame->flags & PP_FRAME_TRUNCATED))
		return innermost;
	return innermost->caller;
}

static const struct pp_stack *push_all(struct pp_stacks *stacks, const struct pp_stack *callers,
				       const struct pp_stack *leaf)
{
	const struct pp_frame **frames = g_new(const struct pp_frame *, leaf->depth);
	uint32_t nr = 0;

	for (; leaf; leaf = leaf->caller)
		frames[nr++] = leaf->frame;
	/* At the greatest depth, inlined frames give way. */
	while (nr && (!callers || callers->depth < PP_MAX_DEPTH))
		callers = pp_stacks_push(stacks, callers, frames[--nr]);
	g_free(frames);
	return callers;
}

static uint64_t leaf_address(const struct pp_raw_stack *raw)
{
	if (raw->nr_kernel)
		return raw->kernel[0];
	return raw->user == PP_USER_CHAIN ? raw->chain[0] : raw->ip;
}

const struct pp_stack *pp_skid_stack(struct pp_resolver *sym, uint32_t pid,
				     struct pp_raw_stack late, uint64_t ip, bool in_kernel)
{
	const struct pp_stack *stack, *leaf, *function;

	if (!in_kernel)
		late.nr_kernel = 0;
	stack = pp_resolver_stack(sym, pid, &late);
	if (leaf_address(&late) == ip)
		return stack;
	leaf = leaf_of(sym, pid, ip, in_kernel);
	function = skip_inlined(leaf);
	if (!function)
		return stack;
	return push_all(pp_resolver_stacks(sym), callers_of(function->frame, stack), leaf);
}
