// SPDX-License-Identifier: GPL-2.0-only
/* The program on the sampling leader. It drops outsiders, and sends the samples of members. */
#include "clocks.h"
#include "members.h"

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} user_program SEC(".maps");

/*
 * A tail call replaces only this function, so the program of --with-bpf returns its value to our
 * caller. The compiler must not think that it knows the result.
 */
__noinline long user_value(struct bpf_perf_event_data *ctx)
{
	volatile long unknown = PARPROF_UNKNOWN;

	bpf_tail_call(ctx, &user_program, 0);
	return unknown;
}

static __always_inline void set_value(struct ppk_event *event, __u32 index, __u64 value)
{
	if (index < PPK_MAX_VALUES && (__s64)value >= 0) {
		event->values[index] = value;
		event->known |= 1U << index;
	}
}

/* A sibling's read() gets no registers, so we leave it a note. */
static __always_inline void read_siblings(struct bpf_perf_event_data *ctx, struct ppk_event *event)
{
	__u64 value = config.has_user_program ? user_value(ctx) : PARPROF_UNKNOWN;
	__u32 cpu = event->cpu;
	struct parprof_note *note = bpf_map_lookup_elem(&notes, &cpu);

	set_value(event, config.nr_siblings, value);
	if (!note || !config.nr_siblings)
		return;
	note->ip = ctx->regs[PPK_REG_IP];
	note->addr = ctx->addr;
	note->value = value;
	note->flags = PARPROF_NOTE_VALID | (config.has_address ? PARPROF_NOTE_ADDR : 0) |
		      (value != PARPROF_UNKNOWN ? PARPROF_NOTE_VALUE : 0);
	for (__u32 i = 0; i < PPK_MAX_VALUES && i < config.nr_siblings; i++)
		set_value(event, i, read_event(PPK_SLOT_VALUES + i, PARPROF_UNKNOWN));
	note->flags = 0;
}

/* Verified once, on its own. Inlined, each value would double the paths through the stack copy. */
__noinline int read_values(struct bpf_perf_event_data *ctx, struct ppk_event *event)
{
	if (!event)
		return 0;
	if (config.nr_siblings || config.has_user_program)
		read_siblings(ctx, event);
	if (config.keeps_address) {
		event->values[config.address_index % PPK_MAX_VALUES] = ctx->addr;
		event->known &= ~(1U << config.address_index);
		event->known |= !!ctx->addr << config.address_index;
	}
	return 0;
}

/*
 * A sample may interrupt any other hook, so it changes no clock. Not inlined, because the frames
 * above a tail call must stay under 256 bytes.
 */
static __noinline void describe_sample(struct ppk_event *event, const struct ppk_member *thread)
{
	struct pp_sched_thread copy = thread->sched;

	init_event(event, PPK_SAMPLE, thread);
	/* An NMI can come between the hook of a switch and the switch itself. */
	if (copy.state == PP_STATE_RUNNING) {
		__u64 now = bpf_ktime_get_ns();

		pp_sched_run(&copy, &(struct pp_instant){ now, wall_clock(now), copy.since.stall });
	}
	set_clocks(event, &copy);
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	struct ppk_member *thread = find_member(bpf_get_current_task_btf());
	struct ppk_event event;

	if (!thread || shared.end)
		return 0;
	if (!config.samples_in_nmi)
		announce_again(thread, bpf_get_current_task_btf());
	if (thread->unannounced) {
		count_loss(thread);
		return 0;
	}
	describe_sample(&event, thread);
	event.cpu = bpf_get_smp_processor_id();
	event.period = ctx->sample_period;
	event.level = current_level();
	event.known = 0;
	if (config.nr_siblings || config.has_user_program || config.keeps_address)
		read_values(ctx, &event);
	emit_sample(ctx, thread, &event);
	return 0;
}
