// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the level and the time at each level, where there is no module to do it. */
#include "clocks.h"

#define MAX_ATTEMPTS (1 << 20)

struct level_change {
	__u64 time, wall;
	__u32 level; /* the old one */
	int change;
};

/* The time is read between the load and the exchange, so that changes land in time order. */
static long try_step(__u32 attempt, struct level_change *step)
{
	__u64 old = READ_ONCE(shared.line), new;

	step->time = bpf_ktime_get_ns();
	step->wall = pp_line_wall(old, step->time);
	step->level = pp_line_level(old);
	new = pp_line_through(step->level + step->change, step->wall, step->time);
	return __sync_val_compare_and_swap(&shared.line, old, new) == old;
}

static __always_inline void add_edge(__u32 level, __u64 edge)
{
	__u32 index = bpf_get_smp_processor_id() * config.stopwatches_per_cpu + level;
	__u64 *stopwatch = bpf_map_lookup_elem(&stopwatches, &index);

	/* Every wait needs the stall clock, so that one is shared. */
	if (!level)
		__sync_fetch_and_add(&shared.stall_stopwatch, edge);
	else if (stopwatch)
		*stopwatch += edge;
}

__hidden void change_level(int change, struct pp_instant *at)
{
	struct level_change step = { .change = change };
	__u64 edge;

	bpf_loop(MAX_ATTEMPTS, try_step, &step, 0);
	edge = pp_stopwatch_edge(step.time - shared.start);
	add_edge(step.level, -edge);
	add_edge(step.level + change, edge);
	at->time = step.time;
	at->wall = step.wall;
}
