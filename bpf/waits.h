/* SPDX-License-Identifier: GPL-2.0-only */
/* The start and the end of a wait, as far as every switch pays for them. */
#ifndef PP_BPF_WAITS_H
#define PP_BPF_WAITS_H

#include "clocks.h"
#include "members.h"

/* For a wait that no return hook will end: sends its stack now, before its length is known. */
__hidden void emit_early_stack(void *ctx, struct ppk_cpu *cpu, struct ppk_member *thread);
/* Sends the wait that ends @at, or leaves it pending for the return hook to add the stack. */
__hidden void emit_wait(struct ppk_cpu *cpu, struct ppk_member *thread, struct task_struct *task,
			__u64 ready, const struct pp_instant *at);
/* Logs the wait that ends at @now. */
__hidden void log_wait(struct ppk_member *thread, struct task_struct *task, __u64 ready, __u64 now);
/* With no @ctx, it goes without a stack. @entry is as in struct ppk_cpu. */
__hidden void emit_pending(void *ctx, struct ppk_member *thread, struct ppk_event *wait,
			   __u64 entry);

/* For a thread that has yet to reach the return hook. */
static __always_inline void flush_pending(void *ctx, struct ppk_cpu *cpu, struct ppk_member *thread)
{
	if (!cpu->pending)
		return;
	cpu->pending = false;
	emit_pending(ctx, thread, &cpu->wait, cpu->wait_entry);
}

static __always_inline __u64 quantum_of(const struct ppk_cpu *cpu, __u64 now)
{
	return pp_quantum(pp_budget_backlog(&cpu->budget, now));
}

static __always_inline void begin_wait(void *ctx, struct ppk_cpu *cpu, struct ppk_member *thread,
				       bool in_schedule)
{
	thread->threshold =
		pp_threshold(config.threshold, quantum_of(cpu, thread->sched.since.time));
	thread->hooked = shared.return_hook > (in_schedule ? PPK_HOOK_NONE : PPK_HOOK_SCHEDULE);
	if (config.recording && !thread->hooked)
		emit_early_stack(ctx, cpu, thread);
}

static __always_inline bool is_long(const struct ppk_member *thread, __u64 length)
{
	return length >= thread->threshold;
}

static __always_inline void end_wait(struct ppk_cpu *cpu, struct ppk_member *thread,
				     struct task_struct *task, const struct pp_instant *at)
{
	__u64 ready = pp_sched_ready(&thread->sched, at->time);
	__u64 blocked = ready - thread->sched.since.time, runnable = at->time - ready;
	bool due = is_long(thread, blocked + runnable);

	if (!due) {
		thread->blocked.pending += blocked;
		thread->runnable.pending += runnable;
		due = pp_short_waits_due(&thread->blocked, 0) ||
		      pp_short_waits_due(&thread->runnable, 0);
	}
	if (config.recording && pp_log_admits(&cpu->log_budget, at->time))
		log_wait(thread, task, ready, at->time);
	if (config.recording && due)
		emit_wait(cpu, thread, task, ready, at);
	pp_sched_switch_in(&thread->sched, ready, at);
}

#endif
