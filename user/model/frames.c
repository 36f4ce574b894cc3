// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "model/frames.h"
#include "model/model.h"

#define RECORDED_FLAGS \
	(PP_FRAME_KERNEL | PP_FRAME_INLINED | PP_FRAME_TRUNCATED | PP_FRAME_LOST | PP_FRAME_OMITTED)
#define MARKER_FLAGS (PP_FRAME_TRUNCATED | PP_FRAME_LOST | PP_FRAME_OMITTED | PP_FRAME_WAIT)

/* Code that a program goes through on its way to the kernel, and that its author did not write. */
static bool is_runtime(const struct pp_frame *frame)
{
	static const char *const files[] = {
		"libstdc++", "libc++",	 "libgcc_s.so", "libgomp",	 "libomp",
		"libaio",    "liburing", "[vdso]",	"linux-vdso.so", NULL,
	};
	static const char *const functions[] = {
		"__libc_",  "__GI_",	 "__futex_", "__lll_",	  "__pthread_",
		"pthread_", "__syscall", "std::",    "__gthread", "core::",
		"runtime.", "syscall.",	 NULL,
	};
	static const char *const scheduler[] = {
		"__schedule",	  "schedule",		"io_schedule", "preempt_schedule",
		"__cond_resched", "finish_task_switch", "__switch_to", NULL,
	};

	if (frame->flags & PP_FRAME_KERNEL)
		return pp_text_has_prefix(frame->sym, scheduler);
	return pp_frame_in_libc(frame) || pp_text_has_prefix(pp_frame_dso(frame), files) ||
	       pp_text_has_prefix(frame->sym, functions) || !strcmp(frame->sym, "_start");
}

static bool is_nameless(const struct pp_frame *frame)
{
	const char *sym = frame->sym;

	return !*sym || *sym == '[' || g_str_has_prefix(sym, "0x") || strstr(sym, "+0x") ||
	       strstr(sym, "@0x");
}

static const struct pp_frame *function_of(struct pp_model *model, const struct pp_frame *frame)
{
	const struct pp_frame *function = g_hash_table_lookup(model->functions, frame);
	struct pp_frame key = { frame->sym, frame->dso, .build_id = frame->build_id };

	if (function)
		return function;
	key.flags = frame->flags & RECORDED_FLAGS;
	key.flags |= is_runtime(frame) ? PP_FRAME_RUNTIME : 0;
	key.flags |= is_nameless(frame) ? PP_FRAME_NAMELESS : 0;
	if (!*key.sym)
		key.sym = model->unknown->frame->sym;
	function = pp_stacks_frame(model->profile.stacks, &key);
	g_hash_table_insert(model->functions, (void *)frame, (void *)function);
	return function;
}

static struct pp_memo memo_of(struct pp_model *model, const struct pp_stack *recorded)
{
	struct pp_stacks *stacks = model->profile.stacks;
	const struct pp_frame *frame = recorded->frame;
	const struct pp_stack *caller;
	struct pp_memo memo;

	if (recorded->id >= model->memos->len)
		g_array_set_size(model->memos, recorded->id + 1);
	memo = g_array_index(model->memos, struct pp_memo, recorded->id);
	if (memo.functions)
		return memo;
	if (recorded->caller)
		memo = memo_of(model, recorded->caller);
	caller = pp_stacks_by_id(stacks, memo.functions);
	memo.functions = pp_stacks_push(stacks, caller, function_of(model, frame))->id;
	memo.truncated |= !!(frame->flags & PP_FRAME_TRUNCATED);
	memo.shortened |= !!(frame->flags & PP_FRAME_OMITTED);
	g_array_index(model->memos, struct pp_memo, recorded->id) = memo;
	return memo;
}

const struct pp_stack *pp_profile_functions(const struct pp_profile *profile,
					    const struct pp_stack *recorded)
{
	if (!recorded)
		return profile->model->unknown;
	return pp_stacks_by_id(profile->stacks, memo_of(profile->model, recorded).functions);
}

unsigned int pp_stack_doubts(struct pp_model *model, const struct pp_stack *recorded)
{
	struct pp_memo memo;

	if (!recorded)
		return 0;
	memo = memo_of(model, recorded);
	return memo.truncated << PP_DOUBT_TRUNCATED | memo.shortened << PP_DOUBT_SHORTENED |
	       !!(recorded->frame->flags & PP_FRAME_LOST) << PP_DOUBT_LOST;
}

void pp_frames_init(struct pp_model *model)
{
	struct pp_stacks *stacks = model->profile.stacks;

	model->memos = g_array_new(FALSE, TRUE, sizeof(struct pp_memo));
	model->functions = g_hash_table_new(NULL, NULL);
	model->activities = g_hash_table_new(NULL, NULL);
	model->unknown = pp_stacks_marker(stacks, "[unknown]", PP_FRAME_NAMELESS);
	model->lost = pp_stacks_marker(stacks, "[lost]", PP_FRAME_LOST | PP_FRAME_NAMELESS);
	for (int class = 0; class < PP_WAIT_CLASSES; class ++) {
		g_autofree char *name = g_strdup_printf("[wait:%s]", pp_wait_class_name(class));
		struct pp_frame frame = { .sym = name, .offset = class, .flags = PP_FRAME_WAIT };

		model->wait_frames[class] = pp_stacks_frame(stacks, &frame);
	}
}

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
static const struct pp_stack *asker(const struct pp_stack *stack)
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
		return asker(stack);
	return innermost_without(stack, PP_FRAME_INLINED) ?: stack;
}

const struct pp_stack *pp_stack_site(const struct pp_stack *stack)
{
	return innermost_without(stack, PP_FRAME_FOREIGN) ?: asker(stack);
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

const struct pp_stack *pp_stack_activity(const struct pp_profile *profile,
					 const struct pp_stack *stack)
{
	const struct pp_stack *activity = g_hash_table_lookup(profile->model->activities, stack);

	if (activity)
		return activity;
	activity = pp_stacks_push(profile->stacks, NULL, pp_stack_site(stack)->frame);
	if (stack->frame->flags & PP_FRAME_WAIT)
		activity = pp_stacks_push(profile->stacks, activity, stack->frame);
	g_hash_table_insert(profile->model->activities, (void *)stack, (void *)activity);
	return activity;
}
