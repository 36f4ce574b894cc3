/* SPDX-License-Identifier: GPL-2.0-only */
/* The target's level, wall clock and stall clock: read from the module, or kept here. */
#ifndef PP_BPF_CLOCKS_H
#define PP_BPF_CLOCKS_H

#include "state.h"

#define WALL_READ_INTERVAL 100000
#define WALL_RATE_SHIFT 16

/* Without the module: adds @change to the level, and sets the time and the wall clock in @at. */
__hidden void change_level(int change, struct pp_instant *at);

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
	return pp_stopwatch_read(READ_ONCE(shared.stall_stopwatch), now - shared.start);
}

static __always_inline __u64 wall_clock(__u64 now)
{
	if (config.use_module)
		return read_event(PPK_SLOT_WALL, 0) << PP_WALL_SHIFT;
	return pp_line_wall(READ_ONCE(shared.line), now);
}

static __always_inline __u32 current_level(void)
{
	if (config.use_module)
		return read_event(PPK_SLOT_LEVEL, 0);
	return pp_line_level(READ_ONCE(shared.line));
}

static __always_inline void read_module_wall(struct ppk_cpu *cpu, __u64 now)
{
	cpu->wall = cpu->wall_read = read_event(PPK_SLOT_WALL, 0);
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
		cpu->wall_rate = pp_clamp(((cpu->wall - before) << WALL_RATE_SHIFT) / (gone ?: 1),
					  1, 1 << WALL_RATE_SHIFT);
	if (cpu->wall >= before && cpu->wall < promised)
		cpu->wall = promised;
}

/*
 * Reads the clocks as this CPU goes over to the thread @id, or to an outsider if that is 0.
 * Between two threads of the target, nothing shared is written.
 */
static __always_inline void hand_over(struct ppk_cpu *cpu, __u32 id, struct pp_instant *at)
{
	if (config.use_module) {
		at->time = bpf_ktime_get_ns();
		if (cpu->counted) {
			follow_module_wall(cpu, at->time, id);
		} else {
			cpu->wall_time = at->time;
			cpu->wall_rate = 0;
		}
		at->wall = cpu->wall << PP_WALL_SHIFT;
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
