/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives the scheduling core with a target's switches in time order, and keeps its levels. */
#ifndef PP_PERF_REPLAY_CLOCKS_H
#define PP_PERF_REPLAY_CLOCKS_H

#include "base/clock.h"
#include "file/records.h"
#include "sched/level.h"

#define PP_LEVELS_INTERVAL (10 * PP_MSEC)

/* Time by level. Zero it to begin. */
struct pp_histogram {
	uint64_t ns[PP_MAX_LEVEL + 1];
	uint32_t low, end; /* the levels outside this range are zero */
};

struct pp_replay {
	struct pp_instant now;
	struct pp_level_clock clock; /* in the fixed point of @now */
	uint64_t switches;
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

/* These all act in the present. A thread that is not running may simply be forgotten. */
void pp_replay_join(struct pp_replay *replay, struct pp_sched_thread *thread,
		    enum pp_run_state state);
void pp_replay_switch_out(struct pp_replay *replay, struct pp_sched_thread *thread,
			  enum pp_run_state state);
/* Sets @wait to the wait that this ends. */
void pp_replay_switch_in(struct pp_replay *replay, struct pp_sched_thread *thread,
			 struct pp_wait_times *wait);
/* The thread as it stands, with its open @wait if it is not running. */
struct pp_sched_thread pp_replay_read(const struct pp_replay *replay,
				      const struct pp_sched_thread *thread,
				      struct pp_wait_times *wait);

#endif
