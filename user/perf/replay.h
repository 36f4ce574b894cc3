/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The three clocks of a context, from the state changes of its threads in time order. This is
 * arithmetic only: it knows nothing of perf, allocates nothing, and costs the same at any level.
 */
#ifndef PP_PERF_REPLAY_H
#define PP_PERF_REPLAY_H

#include <stdbool.h>

#include "base/clock.h"
#include "file/records.h"

#define PP_LEVELS_INTERVAL (10 * PP_MSEC)

/* A wait so far, and how much of each part was a stall. */
struct pp_absence {
	uint64_t blocked, runnable;
	uint64_t stall_blocked, stall_runnable;
};

/* One thread. Its totals are as of the last call that named it. */
struct pp_runner {
	enum pp_run_state state;
	struct pp_clocks clocks;
	struct pp_absence wait; /* the open wait or, while it runs, the last one */
	uint64_t since, wall_mark, stall_mark;
};

/* Time by level. Zero it to begin. */
struct pp_histogram {
	uint64_t ns[PP_MAX_LEVEL + 1];
	uint32_t low, end; /* the levels outside this range are zero */
};

struct pp_replay {
	uint64_t now;
	uint32_t level;
	uint64_t stall, switches;
	uint64_t wall; /* the integral of dt/N, in fixed point; it may wrap */
	uint64_t from; /* where @histogram begins */
	struct pp_histogram histogram;
};

void pp_histogram_add(struct pp_histogram *histogram, uint32_t level, uint64_t ns);
/*
 * Moves up to @limit nanoseconds into @levels, which has room for every level, and returns the
 * number of entries. @limit is reduced by what was moved.
 */
uint32_t pp_histogram_take(struct pp_histogram *histogram, uint64_t *limit,
			   struct pp_level *levels);

void pp_replay_init(struct pp_replay *replay, uint64_t time);
/*
 * Moves the present towards @time, and never back. Returns true if it stopped at the end of an
 * interval: take the levels then, and call again.
 */
bool pp_replay_advance(struct pp_replay *replay, uint64_t time);
/* The time at each level since the last call. @room has space for every level. */
struct pp_levels pp_replay_take_levels(struct pp_replay *replay, struct pp_level *room);

/* These all act in the present. */
void pp_replay_join(struct pp_replay *replay, struct pp_runner *runner, enum pp_run_state state);
void pp_replay_settle(const struct pp_replay *replay, struct pp_runner *runner);
/* A thread that is no longer running may simply be forgotten. */
void pp_replay_change(struct pp_replay *replay, struct pp_runner *runner, enum pp_run_state state);

#endif
