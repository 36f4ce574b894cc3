// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>

#include "perf/replay.h"

/* Rounding then costs under 1 ns in 1,024 switches, and a thread may run 208 days on end. */
#define WALL_SHIFT 10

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
	replay->now = replay->from = time;
}

bool pp_replay_advance(struct pp_replay *replay, uint64_t time)
{
	uint64_t gathered = replay->now - replay->from, step;

	if (time <= replay->now)
		return false;
	step = time - replay->now;
	/* However long the level stays the same, one interval describes it. */
	if (gathered && gathered < PP_LEVELS_INTERVAL)
		step = MIN(step, PP_LEVELS_INTERVAL - gathered);
	if (replay->level)
		replay->wall += (step << WALL_SHIFT) / replay->level;
	else
		replay->stall += step;
	pp_histogram_add(&replay->histogram, replay->level, step);
	replay->now += step;
	return gathered + step >= PP_LEVELS_INTERVAL;
}

struct pp_levels pp_replay_take_levels(struct pp_replay *replay, struct pp_level *room)
{
	struct pp_levels levels = { .from = replay->from, .levels = room };
	uint64_t length = replay->now - replay->from;

	levels.nr = pp_histogram_take(&replay->histogram, &length, room);
	replay->from = replay->now;
	return levels;
}

void pp_replay_join(struct pp_replay *replay, struct pp_runner *runner, enum pp_run_state state)
{
	*runner = (struct pp_runner){
		.state = state,
		.since = replay->now,
		.wall_mark = replay->wall,
		.stall_mark = replay->stall,
	};
	replay->level += state == PP_STATE_RUNNING;
}

void pp_replay_settle(const struct pp_replay *replay, struct pp_runner *runner)
{
	uint64_t ns = replay->now - runner->since, stall = replay->stall - runner->stall_mark;
	uint64_t wall;

	switch (runner->state) {
	case PP_STATE_RUNNING:
		/* The mark trails by the fraction of a nanosecond that the thread is still owed. */
		wall = (replay->wall - runner->wall_mark) >> WALL_SHIFT;
		runner->wall_mark += wall << WALL_SHIFT;
		runner->clocks.wall += wall;
		runner->clocks.running += ns;
		break;
	case PP_STATE_RUNNABLE:
		runner->clocks.runnable += ns;
		runner->wait.runnable += ns;
		runner->wait.stall_runnable += stall;
		break;
	case PP_STATE_BLOCKED:
		runner->clocks.blocked += ns;
		runner->wait.blocked += ns;
		runner->wait.stall_blocked += stall;
		break;
	}
	runner->since = replay->now;
	runner->stall_mark = replay->stall;
}

void pp_replay_change(struct pp_replay *replay, struct pp_runner *runner, enum pp_run_state state)
{
	bool was_running = runner->state == PP_STATE_RUNNING;

	pp_replay_settle(replay, runner);
	runner->state = state;
	if (was_running == (state == PP_STATE_RUNNING))
		return;
	if (was_running) {
		runner->wait = (struct pp_absence){};
		replay->level--;
		replay->switches++;
	} else {
		runner->wall_mark = replay->wall;
		replay->level++;
	}
}
