/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread's way through its three states, and the records that it leaves. */
#ifndef PP_BPF_WAITS_H
#define PP_BPF_WAITS_H

#include "clocks.h"
#include "members.h"

/*
 * Where no return hook will run, the stack must be taken before the wait's length is known. That
 * has a budget of its own, which is larger on a kernel where it is the only way.
 */
#define PARKED_HEAT (shared.return_hook == PPK_HOOK_NONE ? 250000 : 4000000)
#define PARKED_HEAT_MAX 1000000000

#define SAME_CALL_GAP 100000

/* Fills in the thread's clocks as they stand at its last change. */
static __always_inline void describe(struct ppk_event *event, enum ppk_record_type type,
				     const struct thread *thread)
{
	*event = (struct ppk_event){
		.head = { .type = type, .thread = thread->id, .time = thread->since },
		.clocks = thread->clocks,
		.stall = thread->stall,
		.wait = thread->wait,
		.state = thread->state,
	};
}

static __always_inline void count_run(struct thread *thread, const struct instant *at)
{
	thread->clocks.running += at->time - thread->since;
	thread->clocks.wall += ppk_wall_since(at->wall, thread->wall);
	thread->since = at->time;
	thread->wall = at->wall;
	thread->stall = at->stall;
}

/* The wake-up may be seen just before the switch-out that it undoes. */
static __always_inline __u64 blocked_until(const struct thread *thread, __u64 now)
{
	if (thread->state != PPK_BLOCKED)
		return thread->since;
	return clamp(READ_ONCE(thread->woken) ?: now, thread->since, now);
}

/* Brings a description of @thread from the start of its wait to @at. */
static __always_inline void add_wait(struct ppk_event *event, const struct thread *thread,
				     __u64 woken, const struct instant *at)
{
	__u64 stall = at->stall > event->stall ? at->stall : event->stall;
	__u64 woken_stall = woken == at->time ? stall : thread->woken_stall;

	event->blocked = woken - event->head.time;
	event->runnable = at->time - woken;
	woken_stall = event->blocked ? clamp(woken_stall, event->stall, stall) : event->stall;
	event->stall_blocked = woken_stall - event->stall;
	event->stall_runnable = stall - woken_stall;
	event->stall = stall;
	event->clocks.blocked += event->blocked;
	event->clocks.runnable += event->runnable;
	event->head.time = at->time;
}

static __always_inline void describe_open_wait(struct ppk_event *event, enum ppk_record_type type,
					       const struct thread *thread, struct instant at)
{
	__u64 woken = READ_ONCE(thread->woken);

	describe(event, type, thread);
	if (at.time < event->head.time)
		at.time = event->head.time;
	/* An older wake-up found the thread running, and says nothing about this wait. */
	if (event->state != PPK_BLOCKED)
		woken = event->head.time;
	else if (woken < event->head.time || woken > at.time)
		woken = at.time;
	else
		event->state = PPK_RUNNABLE;
	add_wait(event, thread, woken, &at);
}

/* Not inlined: all the frames of a call chain share 512 bytes, and an event takes half. */
static __noinline void emit_exit(struct thread *thread, const struct instant *at, __u16 flags)
{
	struct ppk_event event;

	describe_open_wait(&event, PPK_EXIT, thread, *at);
	event.head.flags = flags;
	WRITE_ONCE(thread->state, PPK_OUTSIDE);
	emit(NULL, &event, sizeof(event));
}

/* The thread's clocks are up to @at if it was running. One that only leaves keeps its room. */
static __always_inline void retire(struct thread *thread, struct task_struct *task,
				   const struct instant *at, __u16 flags)
{
	reintroduce(thread, task);
	emit_exit(thread, at, flags);
	if (thread->of_command && __sync_fetch_and_add(&shared.command_threads, -1) == 1)
		__sync_val_compare_and_swap(&shared.end, 0, at->time);
	if (!(flags & PPK_LEFT))
		free_seat(task);
}

static __noinline void emit_parked(void *ctx, struct ppk_cpu *cpu, struct thread *thread)
{
	__u64 cool = cpu->parked_cool > thread->since ? cpu->parked_cool : thread->since;
	struct ppk_event event;

	if (cool - thread->since > PARKED_HEAT_MAX)
		return;
	cpu->parked_cool = cool + PARKED_HEAT;
	describe(&event, PPK_PARKED, thread);
	emit_with_own_stack(ctx, thread, &event);
}

/* Tells apart the places at which a task entered the kernel. */
static __noinline __u64 entry_signature(struct task_struct *task)
{
	const __u64 *regs = (__u64 *)bpf_task_pt_regs(task);
	const int places[] = { PPK_REG_IP, PPK_REG_SP, PPK_REG_ARG0 };
	__u64 signature = 0, value;

	for (unsigned int i = 0; i < sizeof(places) / sizeof(*places); i++) {
		bpf_probe_read_kernel(&value, sizeof(value), regs + places[i]);
		signature = signature * GOLDEN_RATIO + value;
	}
	return signature;
}

/*
 * When another tracer hooks or unhooks schedule(), the threads that are asleep in it miss our return
 * hook. By the time that we meet them, their stacks have nothing to do with the wait.
 */
static __always_inline void emit_pending(void *ctx, struct thread *thread, struct ppk_event *wait,
					 __u64 entry)
{
	if (ctx && entry == entry_signature(bpf_get_current_task_btf()))
		emit_with_own_stack(ctx, thread, wait);
	else
		emit(thread, wait, sizeof(*wait));
}

/* For a thread that has yet to reach the return hook. With no @ctx, it goes without a stack. */
static __always_inline void flush_pending(void *ctx, struct ppk_cpu *cpu, struct thread *thread)
{
	if (!cpu->pending)
		return;
	cpu->pending = false;
	emit_pending(ctx, thread, &cpu->wait, cpu->wait_entry);
}

static __always_inline void begin_wait(void *ctx, struct ppk_cpu *cpu, struct thread *thread,
				       bool blocked, bool in_schedule)
{
	thread->wait++;
	thread->threshold = ppk_threshold(config.threshold, ppk_quantum(cpu->cool, thread->since));
	thread->hooked = shared.return_hook > (in_schedule ? PPK_HOOK_NONE : PPK_HOOK_SCHEDULE);
	thread->state = blocked ? PPK_BLOCKED : PPK_RUNNABLE;
	if (config.recording && !thread->hooked)
		emit_parked(ctx, cpu, thread);
}

static __always_inline bool is_long(const struct thread *thread, __u64 length)
{
	return length >= thread->threshold;
}

/* A function of its own for the verifier, which then goes through the loop only once. */
__noinline int pay(struct ppk_debt *debt, __u64 quantum, struct ppk_share *share)
{
	if (debt && share)
		ppk_pay(debt, quantum, bpf_get_prandom_u32(), share);
	return 0;
}

static __noinline void emit_wait(struct ppk_cpu *cpu, struct thread *thread,
				 struct task_struct *task, __u64 woken, const struct instant *at)
{
	struct ppk_event *event = &cpu->wait;

	reintroduce(thread, task);
	describe(event, PPK_WAIT, thread);
	add_wait(event, thread, woken, at);
	event->cpu = bpf_get_smp_processor_id();
	if (!is_long(thread, at->time - thread->since)) {
		__u64 quantum = ppk_quantum(cpu->cool, at->time);

		event->head.flags = PPK_SHORT;
		pay(&thread->blocked, quantum, &event->short_blocked);
		pay(&thread->runnable, quantum, &event->short_runnable);
	}
	cpu->cool = ppk_heat_up(cpu->cool, at->time, cpu->switches - cpu->switches_at_capture);
	cpu->switches_at_capture = cpu->switches;
	/* In a rush the sweep's stack will do, though it lacks the scheduler's own frames. */
	if (READ_ONCE(thread->swept) == thread->wait && is_filling(&ring)) {
		emit(thread, event, sizeof(*event));
	} else if (thread->hooked) {
		cpu->wait_entry = entry_signature(task);
		cpu->pending = true;
	} else {
		capture(NULL, thread, event, task, CAPTURE_OTHER);
	}
}

static __always_inline void end_wait(struct ppk_cpu *cpu, struct thread *thread,
				     struct task_struct *task, const struct instant *at)
{
	__u64 woken = blocked_until(thread, at->time);
	__u64 blocked = woken - thread->since, runnable = at->time - woken;
	bool due = is_long(thread, blocked + runnable);

	if (!due) {
		thread->blocked.owed += blocked;
		thread->runnable.owed += runnable;
		due = thread->blocked.owed >= thread->blocked.limit ||
		      thread->runnable.owed >= thread->runnable.limit;
	}
	if (config.recording && due)
		emit_wait(cpu, thread, task, woken, at);
	thread->clocks.blocked += blocked;
	thread->clocks.runnable += runnable;
	thread->since = at->time;
	thread->wall = at->wall;
	thread->stall = at->stall;
	thread->woken = 0;
	thread->state = PPK_RUNNING;
}

/*
 * Tells calls apart by their registers and by @ctx, which lies on the kernel's stack. The count of
 * switches stands for the thread, since no member leaves a CPU without raising it.
 */
static __always_inline __u64 call_signature(void *ctx, struct ppk_cpu *cpu)
{
	return (number_of(ctx) * GOLDEN_RATIO + cpu->switches) * GOLDEN_RATIO +
	       entry_signature(bpf_get_current_task_btf());
}

/* One call may wake thousands of threads. So many copies of its stack would overrun the ring. */
static __always_inline void emit_member_wake(void *ctx, struct ppk_cpu *cpu,
					     struct ppk_event *event)
{
	__u64 call = call_signature(ctx, cpu);

	if (call == cpu->wake_call && event->head.time - cpu->wake_time < SAME_CALL_GAP) {
		event->head.flags |= PPK_SAME_CALL;
		emit(NULL, event, sizeof(*event));
	} else {
		cpu->wake_call = emit_with_own_stack(ctx, NULL, event) ? call : 0;
	}
	cpu->wake_time = bpf_ktime_get_ns();
}

/* We are the waker, or an interrupt. The tool tells which from the kernel's stack. */
static __noinline void emit_wake(void *ctx, struct ppk_cpu *cpu, struct thread *thread)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct ppk_event event = {
		.head = { PPK_WAKE, current->pid ? 0 : PPK_IDLE_WAKER, thread->id, thread->woken },
		.wait = thread->wait,
	};

	event.waker = cpu->counted;
	bpf_get_current_comm(event.waker_comm, sizeof(event.waker_comm));
	if (event.waker)
		emit_member_wake(ctx, cpu, &event);
	else
		capture(ctx, NULL, &event, current, CAPTURE_CURRENT_KERNEL);
}

static __always_inline void wake(void *ctx, struct ppk_cpu *cpu, struct thread *thread)
{
	__u64 now = bpf_ktime_get_ns(), blocked = now - thread->since;

	thread->woken_stall = stall_clock(cpu, now);
	WRITE_ONCE(thread->woken, now);
	if (thread->state == PPK_BLOCKED &&
	    (is_long(thread, blocked) || thread->blocked.owed + blocked >= thread->blocked.limit))
		emit_wake(ctx, cpu, thread);
}

#endif
