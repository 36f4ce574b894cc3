// SPDX-License-Identifier: GPL-2.0-only
/* The records of waits and of their wakers. */
#include "waits.h"

/* Early stacks have a budget of their own, which is larger on a kernel where they are the only way. */
#define EARLY_STACK_COST (shared.return_hook == PPK_HOOK_NONE ? 250000 : 4000000)
#define EARLY_BACKLOG_MAX 1000000000

#define SAME_CALL_GAP 100000

__hidden void emit_early_stack(void *ctx, struct ppk_cpu *cpu, struct ppk_member *thread)
{
	__u64 now = thread->sched.since.time;
	struct ppk_event event;

	if (pp_budget_backlog(&cpu->early_budget, now) > EARLY_BACKLOG_MAX)
		return;
	pp_budget_charge(&cpu->early_budget, now, EARLY_STACK_COST, UINT64_MAX);
	describe(&event, PPK_EARLY_STACK, thread);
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
__hidden void emit_pending(void *ctx, struct ppk_member *thread, struct ppk_event *wait,
			   __u64 entry)
{
	if (ctx && entry == entry_signature(bpf_get_current_task_btf()))
		emit_with_own_stack(ctx, thread, wait);
	else
		emit(thread, wait, sizeof(*wait));
}

/* A function of its own for the verifier, which then goes through the loop only once. */
__noinline int take_share(struct pp_short_waits *waits, __u64 quantum, struct pp_share *share)
{
	if (waits && share)
		pp_short_waits_take(waits, quantum, bpf_get_prandom_u32(), share);
	return 0;
}

/* Not inlined, so that its copy is off the stack before a thread's stack is taken. */
static __noinline void describe_wait(struct ppk_event *event, const struct ppk_member *thread,
				     __u64 ready, const struct pp_instant *at)
{
	struct pp_sched_thread copy = thread->sched;

	init_event(event, PPK_WAIT, thread);
	pp_sched_split(&copy, ready, at, &event->times);
	pp_sched_add_wait(&copy, &event->times);
	set_clocks(event, &copy);
	event->cpu = bpf_get_smp_processor_id();
}

__hidden void emit_wait(struct ppk_cpu *cpu, struct ppk_member *thread, struct task_struct *task,
			__u64 ready, const struct pp_instant *at)
{
	struct ppk_event *event = &cpu->wait;

	announce_again(thread, task);
	describe_wait(event, thread, ready, at);
	if (!is_long(thread, at->time - thread->sched.since.time)) {
		__u64 quantum = quantum_of(cpu, at->time);

		event->head.flags = PPK_SHORT;
		take_share(&thread->blocked, quantum, &event->short_blocked);
		take_share(&thread->runnable, quantum, &event->short_runnable);
	}
	pp_budget_charge(&cpu->budget, at->time,
			 pp_stack_cost(cpu->switches - cpu->switches_at_stack), PP_BACKLOG_MAX);
	cpu->switches_at_stack = cpu->switches;
	/* When the ring is filling the sweep's stack will do, though it lacks the scheduler's frames. */
	if (READ_ONCE(thread->swept) == thread->wait && is_filling(&ring)) {
		emit(thread, event, sizeof(*event));
	} else if (thread->hooked) {
		cpu->wait_entry = entry_signature(task);
		cpu->pending = true;
	} else {
		emit_with_stack_of(task, thread, event);
	}
}

/* Threads' stacks lie whole pages apart, so a call has the same site in each of them. */
static __always_inline __u32 site_of(const __u64 *regs)
{
	return ((regs[PPK_REG_IP] << 12 | regs[PPK_REG_SP] % 4096) * GOLDEN_RATIO >> 43) ?: 1;
}

__hidden void log_wait(struct ppk_member *thread, struct task_struct *task, __u64 ready, __u64 now)
{
	__u32 number = bpf_get_smp_processor_id();
	struct ppk_log *log = bpf_map_lookup_elem(&logs, &number);
	struct pp_logged_wait *entry;

	if (!log || now - thread->sched.since.time > UINT32_MAX)
		return;
	entry = &log->waits[log->written % PPK_LOG_SIZE];
	*entry = (struct pp_logged_wait){ now, ready - thread->sched.since.time, now - ready,
					  .thread = thread->id };
	if (thread->sched.state == PP_STATE_BLOCKED) {
		const __u64 *regs = (__u64 *)bpf_task_pt_regs(task);

		entry->waker = thread->sched.woken ? thread->waker : 0;
		entry->site = site_of(regs);
		entry->object = regs[PPK_REG_ARG0];
	}
	/* An exchange is BPF's barrier: whoever sees the count sees the entry. */
	__sync_lock_test_and_set(&log->written, log->written + 1);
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
static __noinline void emit_wake(void *ctx, struct ppk_cpu *cpu, struct ppk_member *thread)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct ppk_event event = {
		.head = { PPK_WAKE, current->pid ? 0 : PPK_IDLE_WAKER, thread->id,
			  thread->sched.woken },
		.wait = thread->wait,
	};

	event.waker = cpu->counted;
	bpf_get_current_comm(event.waker_comm, sizeof(event.waker_comm));
	if (event.waker)
		emit_member_wake(ctx, cpu, &event);
	else
		emit_with_own_kernel_stack(ctx, &event);
}

static __always_inline void wake(void *ctx, struct ppk_cpu *cpu, struct ppk_member *thread)
{
	__u64 now = bpf_ktime_get_ns(), blocked = now - thread->sched.since.time;

	thread->waker = cpu->counted;
	pp_sched_wake(&thread->sched, now, stall_clock(cpu, now));
	if (thread->sched.state == PP_STATE_BLOCKED &&
	    (is_long(thread, blocked) || pp_short_waits_due(&thread->blocked, blocked)))
		emit_wake(ctx, cpu, thread);
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct ppk_member *thread = find_member_hot(task);
	struct ppk_cpu *cpu;

	if (!thread && shared.attaching && shared.start && belongs(task))
		thread = add_member(task, PP_STATE_BLOCKED, shared.start, shared.start_stall);
	if (!thread || shared.end)
		return 0;
	cpu = this_cpu();
	if (cpu)
		wake(ctx, cpu, thread);
	return 0;
}
