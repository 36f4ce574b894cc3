// SPDX-License-Identifier: GPL-2.0-only
/* The hooks on a switch. Every task on the machine pays for these, so outsiders leave early. */
#include "sweeps.h"
#include "waits.h"

/* The member that @task is from now on, or NULL. It is about to be counted. */
static __always_inline struct ppk_member *admit(struct ppk_cpu *cpu, struct task_struct *task)
{
	struct ppk_member *thread = find_member_hot(task);
	struct pp_instant at;

	if (thread ? !is_excluded(cpu) && !has_left(thread, task) : !belongs(task) || !measuring())
		return thread;
	at.time = bpf_ktime_get_ns();
	at.stall = stall_clock(cpu, at.time);
	if (!thread)
		return add_member(task, PP_STATE_RUNNABLE, at.time, at.stall);
	remove_member(thread, task, &at, PPK_LEFT);
	return NULL;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	bool preempted = ctx[0];
	unsigned int state = ctx[3];
	struct ppk_cpu *cpu = this_cpu();
	struct ppk_member *out = NULL, *in;
	struct pp_instant at;

	if (!cpu)
		return 0;
	if (shared.end) {
		finish_cpu(cpu, prev);
		return 0;
	}
	in = admit(cpu, next);
	if (cpu->counted) {
		out = find_member_hot(prev);
		cpu->switches++;
		if (!config.recording && prev->cgroups->dfl_cgrp != next->cgroups->dfl_cgrp)
			cpu->cgroup_switches++;
		/* schedule() goes round again if it must, with the same stack as before. */
		flush_pending(ctx, cpu, out);
	} else if (!in) {
		return 0;
	}

	hand_over(cpu, in ? in->id : 0, &at);
	if (out && state & TASK_DEAD) {
		pp_sched_run(&out->sched, &at);
		remove_member(out, prev, &at, prev->flags & PF_SIGNALED ? PPK_KILLED : 0);
	} else if (out) {
		/* Some kernels pass on the state of a sleep that a signal has just cancelled. */
		bool blocked = !preempted && state && is_asleep(prev->__state);

		out->wait++;
		pp_sched_switch_out(&out->sched, &at,
				    blocked ? PP_STATE_BLOCKED : PP_STATE_RUNNABLE);
		begin_wait(ctx, cpu, out, !preempted && !(state & TASK_RTLOCK_WAIT));
	}
	if (in)
		end_wait(cpu, in, next, &at);
	return 0;
}

/*
 * The thread is back, and its stack is as it was during the wait. We may be preempted here. That
 * sends the wait off, so it is ours only if it is still pending after the copy.
 */
static __always_inline int on_return(void *ctx, struct ppk_cpu *cpu)
{
	struct ppk_event event;
	__u64 entry;

	if (!config.recording || !cpu || !READ_ONCE(cpu->pending))
		return 0;
	event = cpu->wait;
	entry = cpu->wait_entry;
	if (__sync_lock_test_and_set(&cpu->pending, false))
		emit_pending(ctx, find_member(bpf_get_current_task_btf()), &event, entry);
	return 0;
}

/* Some kernels run no hook at a switch away from certain tasks, so we first see the arrival here. */
static __always_inline void catch_arrival(struct ppk_cpu *cpu)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct ppk_member *thread = find_member_hot(task);
	struct pp_instant at;

	if (!thread || shared.end || is_excluded(cpu))
		return;
	hand_over(cpu, thread->id, &at);
	end_wait(cpu, thread, task, &at);
}

SEC("tp_btf/sched_exit_tp")
int on_sched_exit(__u64 *ctx)
{
	struct ppk_cpu *cpu = this_cpu();

	if (cpu && !cpu->counted)
		catch_arrival(cpu);
	return shared.return_hook == PPK_HOOK_ALL ? on_return(ctx, cpu) : 0;
}

SEC("fexit/schedule")
int after_schedule(__u64 *ctx)
{
	return on_return(ctx, this_cpu());
}

SEC("fexit/schedule_tail")
int after_first_switch(__u64 *ctx)
{
	return on_return(ctx, this_cpu());
}

SEC("fexit/rt_mutex_schedule")
int after_rt_mutex(__u64 *ctx)
{
	return on_return(ctx, this_cpu());
}
