/* SPDX-License-Identifier: GPL-2.0-only */
/* Sending records to the tool. */
#ifndef PP_BPF_EMIT_H
#define PP_BPF_EMIT_H

#include "state.h"

/*
 * These send @event with a stack, and return false if it was lost. That is counted against @thread,
 * which may be NULL.
 */
__hidden bool emit_sample(void *ctx, struct ppk_member *thread, struct ppk_event *event);
__hidden bool emit_with_own_stack(void *ctx, struct ppk_member *thread, struct ppk_event *event);
/* For a task outside the target, to tell what woke a thread. */
__hidden bool emit_with_own_kernel_stack(void *ctx, struct ppk_event *event);
/* Another task's memory is out of reach, unless the program may sleep. */
__hidden bool emit_with_stack_of(struct task_struct *task, struct ppk_member *thread,
				 struct ppk_event *event);
__hidden bool emit_with_whole_stack_of(struct task_struct *task, struct ppk_member *thread,
				       struct ppk_event *event);

static __always_inline bool is_filling(void *map)
{
	return bpf_ringbuf_query(map, BPF_RB_AVAIL_DATA) > config.ring_size / 4;
}

/* The tool polls. Waking it for each record would add a switch for each. */
static __always_inline __u64 wake_flag_of(void *map)
{
	return is_filling(map) ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline __u64 wake_flag(void)
{
	return wake_flag_of(&ring);
}

static __always_inline void count_loss(struct ppk_member *thread)
{
	struct ppk_cpu *cpu = this_cpu();

	if (cpu)
		__sync_fetch_and_add(&cpu->lost, 1);
	if (thread)
		__sync_fetch_and_add(&thread->sched.clocks.lost, 1);
}

static __always_inline __u64 *mapping_lost(struct task_struct *task)
{
	return &shared.mapping_lost[(__u32)BPF_CORE_READ(task, tgid) % PPK_LOSS_SLOTS];
}

static __always_inline void emit(struct ppk_member *thread, void *record, __u64 size)
{
	if (config.recording && bpf_ringbuf_output(&ring, record, size, wake_flag()))
		count_loss(thread);
}

static __always_inline void wake_tool(void)
{
	struct ppk_head head = { .type = PPK_WAKE_TOOL };

	bpf_ringbuf_output(&ring, &head, sizeof(head), BPF_RB_FORCE_WAKEUP);
}

static __always_inline void set_clocks(struct ppk_event *event, const struct pp_sched_thread *sched)
{
	event->head.time = sched->since.time;
	event->clocks = sched->clocks;
	event->stall = sched->since.stall;
	event->state = sched->state;
}

/* Begins a record, whose clocks are yet to be set. */
static __always_inline void init_event(struct ppk_event *event, enum ppk_record_type type,
				       const struct ppk_member *thread)
{
	*event = (struct ppk_event){
		.head = { .type = type, .thread = thread->id },
		.wait = thread->wait,
	};
}

/* The thread as it was at its last switch, or last visit. */
static __always_inline void describe(struct ppk_event *event, enum ppk_record_type type,
				     const struct ppk_member *thread)
{
	init_event(event, type, thread);
	set_clocks(event, &thread->sched);
}

static __always_inline void describe_open_wait(struct ppk_event *event, enum ppk_record_type type,
					       const struct ppk_member *thread,
					       const struct pp_instant *at)
{
	struct pp_sched_thread copy;

	init_event(event, type, thread);
	copy = thread->sched;
	pp_sched_peek(&copy, *at, &event->times);
	set_clocks(event, &copy);
}

#endif
