// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>

#include "base/text.h"
#include "model/tables/frames.h"

#define MARKER_FLAGS (PP_FRAME_TRUNCATED | PP_FRAME_LOST | PP_FRAME_OMITTED | PP_FRAME_WAIT)

uint32_t pp_stack_frames(const struct pp_stack *stack, const struct pp_frame **frames)
{
	uint32_t nr = stack ? MIN(stack->depth, PP_MAX_FRAMES) : 0;

	for (uint32_t i = nr; i--; stack = stack->caller)
		frames[i] = stack->frame;
	return nr;
}

static const struct pp_stack *innermost_without(const struct pp_stack *stack, uint32_t flags)
{
	while (stack && stack->frame->flags & (flags | MARKER_FLAGS))
		stack = stack->caller;
	return stack;
}

/* The program's own code; failing that a library's, and in a kernel thread the kernel's. */
static const struct pp_stack *requester(const struct pp_stack *stack)
{
	const uint32_t inlined = PP_FRAME_INLINED;

	return innermost_without(stack, inlined | PP_FRAME_KERNEL | PP_FRAME_RUNTIME) ?:
		       innermost_without(stack, inlined | PP_FRAME_KERNEL)	      ?:
		       innermost_without(stack, inlined | PP_FRAME_RUNTIME)	      ?:
		       stack->frame->flags & PP_FRAME_WAIT && stack->caller ? stack->caller :
									      stack;
}

const struct pp_stack *pp_stack_symbol(const struct pp_stack *stack)
{
	if (stack->frame->flags & PP_FRAME_WAIT)
		return requester(stack);
	return innermost_without(stack, PP_FRAME_INLINED) ?: stack;
}

const struct pp_stack *pp_stack_site(const struct pp_stack *stack)
{
	return innermost_without(stack, PP_FRAME_FOREIGN) ?: requester(stack);
}

const struct pp_stack *pp_site_caller(const struct pp_stack *site)
{
	/* What lies beyond a gap did not make this call. */
	for (site = site->caller; site && !(site->frame->flags & PP_FRAME_OMITTED);
	     site = site->caller)
		if (!(site->frame->flags & (PP_FRAME_FOREIGN | MARKER_FLAGS)))
			return site;
	return NULL;
}

bool pp_stack_mentions(const struct pp_stack *stack, const char *const *words)
{
	for (const struct pp_stack *end = pp_stack_site(stack)->caller; stack != end;
	     stack = stack->caller)
		for (const char *const *word = words; *word; word++)
			if (strstr(stack->frame->sym, *word))
				return true;
	return false;
}

bool pp_stack_spins(const struct pp_stack *stack)
{
	for (stack = innermost_without(stack, PP_FRAME_KERNEL); stack; stack = stack->caller)
		if (stack->frame->flags & PP_FRAME_SPIN ||
		    !(stack->frame->flags & PP_FRAME_INLINED))
			return stack->frame->flags & PP_FRAME_SPIN;
	return false;
}

const struct pp_stack *pp_stack_interrupted(const struct pp_stack *stack)
{
	static const char *const entries[] = {
		"asm_sysvec_", "asm_common_interrupt", "el0t_64_irq", "el1h_64_irq", NULL,
	};

	for (const struct pp_stack *at = stack; at->caller && at->frame->flags & PP_FRAME_KERNEL;
	     at = at->caller)
		if (pp_text_has_prefix(at->frame->sym, entries))
			stack = at->caller;
	return stack;
}
