// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>

#include "perf/replay/clocks.h"

void pp_histogram_add(struct pp_histogram *histogram, uint32_t level, uint64_t ns)
{
	level = MIN(level, PP_MAX_LEVEL);
	histogram->ns[level] += ns;
	histogram->low = histogram->end ? MIN(histogram->low, level) : level;
	histogram->end = MAX(histogram->end, level + 1);
}

uint32_t pp_histogram_take(struct pp_histogram *histogram, uint64_t *limit, struct pp_level *levels)
{
	uint32_t nr = 0;

	for (; histogram->low < histogram->end; histogram->low++) {
		uint64_t *left = &histogram->ns[histogram->low], ns = MIN(*left, *limit);

		if (ns)
			levels[nr++] = (struct pp_level){ histogram->low, ns };
		*limit -= ns;
		*left -= ns;
		if (*left)
			return nr;
	}
	histogram->end = 0;
	return nr;
}

void pp_replay_init(struct pp_replay *replay, uint64_t time)
{
	memset(replay, 0, sizeof(*replay));
	replay->now.time = replay->from = time;
}

bool pp_replay_advance(struct pp_replay *replay, uint64_t time)
{
	uint64_t gathered = replay->now.time - replay->from, step;

	if (time <= replay->now.time)
		return false;
	step = time - replay->now.time;
	/* However long the level stays the same, one interval describes it. */
	if (gathered && gathered < PP_LEVELS_INTERVAL)
		step = MIN(step, PP_LEVELS_INTERVAL - gathered);
	pp_level_pass(&replay->clock, step << PP_WALL_SHIFT);
	replay->now.wall = replay->clock.sums.wall;
	if (!replay->clock.level)
		replay->now.stall += step;
	pp_histogram_add(&replay->histogram, replay->clock.level, step);
	replay->now.time += step;
	return gathered + step >= PP_LEVELS_INTERVAL;
}

struct pp_levels pp_replay_take_levels(struct pp_replay *replay, struct pp_level *room)
{
	struct pp_levels levels = { .from = replay->from, .levels = room };
	uint64_t length = replay->now.time - replay->from;

	levels.nr = pp_histogram_take(&replay->histogram, &length, room);
	replay->from = replay->now.time;
	return levels;
}

void pp_replay_join(struct pp_replay *replay, struct pp_sched_thread *thread,
		    enum pp_run_state state)
{
	*thread = (struct pp_sched_thread){ .state = state, .since = replay->now };
	replay->clock.level += state == PP_STATE_RUNNING;
}

void pp_replay_switch_out(struct pp_replay *replay, struct pp_sched_thread *thread,
			  enum pp_run_state state)
{
	pp_sched_switch_out(thread, &replay->now, state);
	replay->clock.level--;
	replay->switches++;
}

void pp_replay_switch_in(struct pp_replay *replay, struct pp_sched_thread *thread,
			 struct pp_wait_times *wait)
{
	uint64_t ready = pp_sched_ready(thread, replay->now.time);

	pp_sched_split(thread, ready, &replay->now, wait);
	pp_sched_switch_in(thread, ready, &replay->now);
	replay->clock.level++;
}

struct pp_sched_thread pp_replay_read(const struct pp_replay *replay,
				      const struct pp_sched_thread *thread,
				      struct pp_wait_times *wait)
{
	struct pp_sched_thread copy = *thread;

	if (copy.state == PP_STATE_RUNNING)
		pp_sched_run(&copy, &replay->now);
	else
		pp_sched_peek(&copy, replay->now, wait);
	return copy;
}
