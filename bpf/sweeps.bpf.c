// SPDX-License-Identifier: GPL-2.0-only
/*
 * Programs that the tool runs to find the threads that no hook tells it about: those that just keep
 * running or waiting. It does so at the start, at each checkpoint and at the end.
 */
#include "sweeps.h"
#include "waits.h"

__hidden void finish_cpu(struct ppk_cpu *cpu, struct task_struct *task)
{
	struct ppk_member *thread = cpu->counted ? find_member(task) : NULL;
	struct pp_instant at = { .time = shared.end, .stall = cpu->stall };

	cpu->counted = 0;
	if (!thread)
		return;
	announce_again(thread, task);
	flush_pending(NULL, cpu, thread);
	if (at.time < thread->sched.since.time)
		at.time = thread->sched.since.time;
	at.wall = wall_clock(at.time);
	pp_sched_run(&thread->sched, &at);
	describe(&cpu->wait, PPK_STATE, thread);
	emit(thread, &cpu->wait, sizeof(cpu->wait));
}

/* Counts in a member that is on this CPU though no switch brought it here. */
static __noinline void count_in(struct ppk_cpu *cpu, struct ppk_member *thread)
{
	struct pp_instant at;

	/* We were preempted, and the switch back has done it. */
	if (cpu->counted)
		return;
	if (config.use_module)
		read_module_wall(cpu, 0);
	hand_over(cpu, thread->id, &at);
	thread->sched.since.wall = at.wall;
	thread->sched.state = PP_STATE_RUNNING;
}

__hidden void enter_running(struct ppk_cpu *cpu, struct task_struct *task, __u64 now)
{
	/* The module has counted it from the start, since no switch has come in between. */
	__u64 born = config.use_module && shared.attaching ? shared.start : now;
	struct ppk_member *thread = new_member(task, born, stall_clock(cpu, now));

	if (!thread)
		return;
	if (born < now)
		thread->sched.clocks.wall = (now - born) / (current_level() ?: 1);
	thread->of_command = config.target == PP_TARGET_COMMAND;
	announce(thread, task, PPK_ATTACHED, task->comm);
	publish(thread, PP_STATE_RUNNABLE);
	count_in(cpu, thread);
}

/* Not inlined: all the frames of a call chain share 512 bytes, and an event takes half. */
static __noinline void emit_state(struct ppk_member *thread)
{
	struct ppk_event event;

	describe(&event, PPK_STATE, thread);
	emit(thread, &event, sizeof(event));
}

__hidden int visit(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct ppk_member *thread = find_member(task);
	struct ppk_cpu *cpu = this_cpu();
	struct pp_instant at;
	bool left;

	if (!cpu || !shared.start || is_excluded(cpu))
		return 0;
	if (shared.end) {
		finish_cpu(cpu, task);
		return 0;
	}
	if (!cpu->counted) {
		if (thread)
			count_in(cpu, thread); /* it got here while the sweep was taking it in */
		else if (belongs(task))
			enter_running(cpu, task, bpf_ktime_get_ns());
		else if (config.use_module)
			read_module_wall(cpu, 0);
		return 0;
	}
	if (!thread)
		return 0;
	announce_again(thread, task);
	left = has_left(thread, task);
	hand_over(cpu, left ? 0 : thread->id, &at);
	pp_sched_run(&thread->sched, &at);
	if (left) {
		flush_pending(NULL, cpu, thread);
		remove_member(thread, task, &at, PPK_LEFT);
	} else {
		emit_state(thread);
	}
	return 0;
}

/* The tool runs this on each CPU in turn, in an interrupt. */
SEC("raw_tp")
int visit_cpu(void *ctx)
{
	return visit();
}

/* Returns false if there was nothing new to tell. Not inlined, like emit_state(). */
static __noinline bool emit_open_wait(struct ppk_member *thread, struct task_struct *task,
				      const struct pp_instant *at)
{
	struct ppk_event event;

	describe_open_wait(&event, PPK_STATE, thread, at);
	if (thread->swept == event.wait) {
		if (!shared.end)
			return false;
		emit(thread, &event, sizeof(event));
	} else if (event.wait == FIRST_WAIT ||
		   is_long(thread, event.times.blocked + event.times.runnable)) {
		if (emit_with_whole_stack_of(task, thread, &event))
			thread->swept = event.wait;
	} else {
		emit(thread, &event, sizeof(event));
	}
	return true;
}

/*
 * Before the start, this only makes room. After it, it writes a byte for each record, so that the
 * tool can empty the ring between small reads.
 */
SEC("iter.s/task")
int sweep(struct bpf_iter__task *ctx)
{
	struct pp_instant at = { .time = shared.sweep_time, .stall = shared.sweep_stall };
	struct task_struct *task = ctx->task;
	struct ppk_member *thread;

	if (!task)
		return 0;
	thread = find_member(task);
	if (!thread && !(task->__state & TASK_DEAD) && in_target(task)) {
		make_room(task);
		if (shared.start && (!config.some_cpus || belongs(task)))
			thread = add_member(task,
					    is_asleep(task->__state) ? PP_STATE_BLOCKED :
								       PP_STATE_RUNNABLE,
					    at.time, at.stall);
	}
	if (!thread || !config.recording || READ_ONCE(thread->sched.state) == PP_STATE_RUNNING)
		return 0;

	announce_again(thread, task);
	if (has_left(thread, task))
		remove_member(thread, task, &at, PPK_LEFT);
	else if (!emit_open_wait(thread, task, &at))
		return 0;
	bpf_seq_write(ctx->meta->seq, &at, 1);
	return 0;
}
