/* SPDX-License-Identifier: GPL-2.0-only */
/* The target's level, wall clock and stall clock: read from the module, or kept here. */
#ifndef PP_BPF_CLOCKS_H
#define PP_BPF_CLOCKS_H

#include "state.h"

#define MAX_RETRIES (1 << 20)
#define WALL_READ_INTERVAL 100000
#define WALL_RATE_SHIFT 16

/*
 * Fails on a CPU that has just come online, and for an unknown value. Some 6.12 kernels deny a
 * sampling program bpf_perf_event_read_value(), which is also slower.
 */
static __always_inline __u64 read_event(enum ppk_slot slot, __u64 otherwise)
{
	__s64 count = bpf_perf_event_read(&events, bpf_get_smp_processor_id() * PPK_SLOTS + slot);

	return count < 0 ? otherwise : count;
}

static __always_inline __u64 stall_clock(const struct ppk_cpu *cpu, __u64 now)
{
	if (cpu->counted)
		return cpu->stall;
	if (config.use_module)
		return read_event(PPK_SLOT_STALL, shared.sweep_stall);
	return ppk_watch_read(READ_ONCE(shared.stall_watch), now - shared.start);
}

static __always_inline __u64 wall_clock(__u64 now)
{
	if (config.use_module)
		return read_event(PPK_SLOT_WALL, 0);
	return ppk_wall(READ_ONCE(shared.line), now);
}

static __always_inline __u32 current_level(void)
{
	if (config.use_module)
		return read_event(PPK_SLOT_LEVEL, 0);
	return ppk_level(READ_ONCE(shared.line));
}

struct step {
	__u64 time, wall;
	__u32 level; /* the old one */
	int change;
};

/* The time is read between the load and the exchange, so that changes land in time order. */
static long try_step(__u32 attempt, struct step *step)
{
	__u64 old = READ_ONCE(shared.line), new;

	step->time = bpf_ktime_get_ns();
	step->wall = ppk_wall(old, step->time);
	step->level = ppk_level(old);
	new = ppk_line(step->level + step->change, step->wall, step->time);
	return __sync_val_compare_and_swap(&shared.line, old, new) == old;
}

static __always_inline void click_watch(__u32 level, __u64 click)
{
	__u32 index = bpf_get_smp_processor_id() * config.watches_per_cpu + level;
	__u64 *watch = bpf_map_lookup_elem(&watches, &index);

	/* Every wait needs the stall clock, so that one is shared. */
	if (!level)
		__sync_fetch_and_add(&shared.stall_watch, click);
	else if (watch)
		*watch += click;
}

static __noinline void change_level(int change, struct instant *at)
{
	struct step step = { .change = change };
	__u64 click;

	bpf_loop(MAX_RETRIES, try_step, &step, 0);
	click = ppk_click(step.time - shared.start);
	click_watch(step.level, -click);
	click_watch(step.level + change, click);
	at->time = step.time;
	at->wall = step.wall;
}

static __always_inline void read_module_wall(struct ppk_cpu *cpu, __u64 now)
{
	cpu->wall = cpu->wall_read = wall_clock(now);
	cpu->wall_time = now;
	cpu->wall_rate = 0;
}

/*
 * A read of the module costs as much as the rest of a switch. While threads of the target follow each
 * other closely on this CPU, we extend the line through the last two reads. The next read makes up
 * for any error, so the total stays exact.
 */
static __always_inline void follow_module_wall(struct ppk_cpu *cpu, __u64 now, bool staying)
{
	__u64 gone = now - cpu->wall_time, before = cpu->wall_read, promised = cpu->wall;

	if (staying && gone < WALL_READ_INTERVAL && cpu->wall_rate) {
		__u64 wall = before + (gone * cpu->wall_rate >> WALL_RATE_SHIFT);

		cpu->wall = wall > promised ? wall : promised;
		return;
	}
	read_module_wall(cpu, now);
	if (cpu->wall > before)
		cpu->wall_rate = clamp(((cpu->wall - before) << WALL_RATE_SHIFT) / (gone ?: 1), 1,
				       1 << WALL_RATE_SHIFT);
	if (cpu->wall >= before && cpu->wall < promised)
		cpu->wall = promised;
}

/*
 * Reads the clocks as this CPU goes over to the thread @id, or to an outsider if that is 0.
 * Between two threads of the target, nothing shared is written.
 */
static __always_inline void hand_over(struct ppk_cpu *cpu, __u32 id, struct instant *at)
{
	if (config.use_module) {
		at->time = bpf_ktime_get_ns();
		if (cpu->counted) {
			follow_module_wall(cpu, at->time, id);
		} else {
			cpu->wall_time = at->time;
			cpu->wall_rate = 0;
		}
		at->wall = cpu->wall;
	} else if (cpu->counted && id) {
		at->time = bpf_ktime_get_ns();
		at->wall = wall_clock(at->time);
	} else {
		change_level(id ? 1 : -1, at);
	}
	at->stall = stall_clock(cpu, at->time);
	cpu->stall = at->stall;
	cpu->counted = id;
}

#endif
