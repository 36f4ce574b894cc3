// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/tables/functions.h"

#define RECORDED_FLAGS \
	(PP_FRAME_KERNEL | PP_FRAME_INLINED | PP_FRAME_TRUNCATED | PP_FRAME_LOST | PP_FRAME_OMITTED)

/* What a recorded stack turns into. There may be many millions. */
struct stack_memo {
	uint32_t id : 30;
	uint32_t truncated : 1;
	uint32_t omitted : 1;
};

struct pp_functions {
	struct pp_stacks *stacks;
	GArray *memos; /* by the recorded stack's id */
	GHashTable *frames; /* from a recorded frame to its function's */
	const struct pp_frame *waits[PP_WAIT_CLASSES];
	const struct pp_stack *unknown, *lost;
};

struct pp_functions *pp_functions_new(struct pp_stacks *stacks)
{
	struct pp_functions *functions = g_new(struct pp_functions, 1);

	functions->stacks = stacks;
	functions->memos = g_array_new(FALSE, TRUE, sizeof(struct stack_memo));
	functions->frames = g_hash_table_new(NULL, NULL);
	functions->unknown = pp_stacks_marker(stacks, "[unknown]", PP_FRAME_NAMELESS);
	functions->lost = pp_stacks_marker(stacks, "[lost]", PP_FRAME_LOST | PP_FRAME_NAMELESS);
	for (int i = 0; i < PP_WAIT_CLASSES; i++) {
		g_autofree char *name = g_strdup_printf("[wait:%s]", pp_wait_class_name(i));
		struct pp_frame frame = { .sym = name, .offset = i, .flags = PP_FRAME_WAIT };

		functions->waits[i] = pp_stacks_frame(stacks, &frame);
	}
	return functions;
}

void pp_functions_free(struct pp_functions *functions)
{
	g_hash_table_unref(functions->frames);
	g_array_unref(functions->memos);
	pp_stacks_free(functions->stacks);
	g_free(functions);
}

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

/* OpenMP's libraries are usually stripped, and their own code does little but wait. */
static bool is_spin(const struct pp_frame *frame)
{
	static const char *const teams[] = { "libgomp", "libomp", "libiomp", NULL };
	static const char *const functions[] = {
		"pthread_spin_lock",
		"__pthread_spin_lock",
		"sched_yield",
		"__sched_yield",
		"__GI___sched_yield",
		"do_spin",
		"gomp_barrier_wait",
		"gomp_team_barrier_wait",
		"gomp_mutex_lock_slow",
		"__kmp_wait",
		"__kmp_hyper_barrier",
		"kmp_flag_",
		"runtime.procyield",
		"runtime.osyield",
		"SpinPause",
		"blas_thread_server",
		"exec_blas_async_wait",
		"core::hint::spin_loop",
		"_mm_pause",
		NULL,
	};

	return pp_text_has_prefix(frame->sym, functions) ||
	       (is_nameless(frame) && pp_text_has_prefix(pp_frame_dso(frame), teams));
}

static const struct pp_frame *function_of(struct pp_functions *functions,
					  const struct pp_frame *frame)
{
	const struct pp_frame *function = g_hash_table_lookup(functions->frames, frame);
	struct pp_frame key = { frame->sym, frame->dso, .build_id = frame->build_id };

	if (function)
		return function;
	key.flags = frame->flags & RECORDED_FLAGS;
	key.flags |= is_runtime(frame) ? PP_FRAME_RUNTIME : 0;
	key.flags |= is_nameless(frame) ? PP_FRAME_NAMELESS : 0;
	key.flags |= is_spin(frame) ? PP_FRAME_SPIN : 0;
	if (!*key.sym)
		key.sym = functions->unknown->frame->sym;
	function = pp_stacks_frame(functions->stacks, &key);
	g_hash_table_insert(functions->frames, (void *)frame, (void *)function);
	return function;
}

static struct stack_memo memo_of(struct pp_functions *functions, const struct pp_stack *recorded)
{
	const struct pp_frame *frame = recorded->frame;
	const struct pp_stack *caller;
	struct stack_memo memo = pp_grown(functions->memos, struct stack_memo, recorded->id);

	if (memo.id)
		return memo;
	if (recorded->caller)
		memo = memo_of(functions, recorded->caller);
	caller = pp_stacks_by_id(functions->stacks, memo.id);
	memo.id = pp_stacks_push(functions->stacks, caller, function_of(functions, frame))->id;
	memo.truncated |= !!(frame->flags & PP_FRAME_TRUNCATED);
	memo.omitted |= !!(frame->flags & PP_FRAME_OMITTED);
	g_array_index(functions->memos, struct stack_memo, recorded->id) = memo;
	return memo;
}

const struct pp_stack *pp_functions_of(struct pp_functions *functions,
				       const struct pp_stack *recorded)
{
	if (!recorded)
		return functions->unknown;
	return pp_stacks_by_id(functions->stacks, memo_of(functions, recorded).id);
}

uint32_t pp_functions_gaps(struct pp_functions *functions, const struct pp_stack *recorded)
{
	struct stack_memo memo = memo_of(functions, recorded);

	return (memo.truncated ? PP_FRAME_TRUNCATED : 0) | (memo.omitted ? PP_FRAME_OMITTED : 0);
}

const struct pp_stack *pp_functions_lost(const struct pp_functions *functions)
{
	return functions->lost;
}

const struct pp_stack *pp_functions_wait(struct pp_functions *functions,
					 const struct pp_stack *stack, enum pp_wait_class class)
{
	return pp_stacks_push(functions->stacks, stack, functions->waits[class]);
}

const struct pp_stack *pp_functions_activity(struct pp_functions *functions,
					     const struct pp_stack *stack)
{
	const struct pp_stack *site =
		pp_stacks_push(functions->stacks, NULL, pp_stack_site(stack)->frame);

	if (stack->frame->flags & PP_FRAME_WAIT)
		return pp_stacks_push(functions->stacks, site, stack->frame);
	return site;
}
