/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Programs that the tool runs to find the threads that no hook tells it about: those that just keep
 * running or waiting. It does so at the start, at each checkpoint and at the end.
 */
#ifndef PP_BPF_SURVEY_H
#define PP_BPF_SURVEY_H

#include "sched.h"

SEC("raw_tp")
int find_namespace(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number;

	shared.own_tgid = BPF_CORE_READ(task, tgid);
	shared.pid_level = BPF_CORE_READ(pid, level);
	number = pid_number(pid, shared.pid_level);
	shared.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
	return 0;
}

char function_name[PPK_SYMBOL_SIZE];

SEC("raw_tp")
int name_function(__u64 *ctx)
{
	static const char format[] = "%ps";
	__u64 address = ctx[0];

	bpf_snprintf(function_name, sizeof(function_name), format, &address, sizeof(address));
	return 0;
}

/* Counts in a member that is on this CPU though no switch brought it here. */
static __noinline void count_in(struct ppk_cpu *cpu, struct thread *thread)
{
	struct instant at;

	/* We were preempted, and the switch back has done it. */
	if (cpu->counted)
		return;
	if (config.use_module)
		read_module_wall(cpu, 0);
	hand_over(cpu, thread->id, &at);
	thread->wall = at.wall;
	thread->state = PPK_RUNNING;
}

static __always_inline void enter_running(struct ppk_cpu *cpu, struct task_struct *task, __u64 now)
{
	/* The module has counted it from the start, since no switch has come in between. */
	__u64 born = config.use_module && shared.seeding ? shared.start : now;
	struct thread *thread = new_thread(task, born, stall_clock(cpu, now));

	if (!thread)
		return;
	if (born < now)
		thread->clocks.wall = (now - born) / (current_level() ?: 1);
	thread->of_command = config.scope == PPK_COMMAND;
	introduce(thread, task, PPK_ATTACHED, task->comm);
	WRITE_ONCE(thread->state, PPK_RUNNABLE);
	count_in(cpu, thread);
}

/* Not inlined, like emit_exit(). */
static __noinline void emit_state(struct thread *thread)
{
	struct ppk_event event;

	describe(&event, PPK_STATE, thread);
	emit(thread, &event, sizeof(event));
}

/* Brings this CPU's thread up to date. The caller must not be in the middle of a switch. */
static __always_inline int visit(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = find_thread(task);
	struct ppk_cpu *cpu = this_cpu();
	struct instant at;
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
	reintroduce(thread, task);
	left = has_left(thread, task);
	hand_over(cpu, left ? 0 : thread->id, &at);
	count_run(thread, &at);
	if (left) {
		flush_pending(NULL, cpu, thread);
		retire(thread, task, &at, PPK_LEFT);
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

/* Returns false if there was nothing new to tell. Not inlined, like emit_exit(). */
static __noinline bool emit_open_wait(struct thread *thread, struct task_struct *task,
				      const struct instant *at)
{
	struct ppk_event event;

	describe_open_wait(&event, PPK_STATE, thread, *at);
	if (thread->swept == event.wait) {
		if (!shared.end)
			return false;
		emit(thread, &event, sizeof(event));
	} else if (event.wait == FIRST_WAIT || is_long(thread, event.blocked + event.runnable)) {
		if (capture(NULL, thread, &event, task, CAPTURE_OTHER_SLEEPABLE))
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
	struct instant at = { .time = shared.sweep_time, .stall = shared.sweep_stall };
	struct task_struct *task = ctx->task;
	struct thread *thread;

	if (!task)
		return 0;
	thread = find_thread(task);
	if (!thread && !(task->__state & TASK_DEAD) && in_scope(task)) {
		make_room(task);
		if (shared.start && (!config.some_cpus || belongs(task)))
			thread = adopt(task, is_asleep(task->__state) ? PPK_BLOCKED : PPK_RUNNABLE,
				       at.time, at.stall);
	}
	if (!thread || !config.recording || READ_ONCE(thread->state) == PPK_RUNNING)
		return 0;

	reintroduce(thread, task);
	if (has_left(thread, task))
		retire(thread, task, &at, PPK_LEFT);
	else if (!emit_open_wait(thread, task, &at))
		return 0;
	bpf_seq_write(ctx->meta->seq, &at, 1);
	return 0;
}

#endif
