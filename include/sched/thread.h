/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread's way through its three states, and the time that it spends in each:
 *
 *   running --switch_out--> blocked --wake--> runnable --switch_in--> running
 *           --switch_out--------------------> runnable
 *
 * A wait lasts from a switch out to the next switch in. The waker may be on another CPU, so it only
 * leaves the time of the wake-up, and the wait is split when it ends.
 */
#ifndef PP_SCHED_THREAD_H
#define PP_SCHED_THREAD_H

#include "sched/types.h"

/* Recordings store these numbers. */
enum pp_run_state {
	PP_STATE_RUNNING,
	PP_STATE_RUNNABLE,
	PP_STATE_BLOCKED,
};

/* The wall clock is in fixed point. It wraps, and one run on a CPU may earn 13 days of it. */
#define PP_WALL_SHIFT 13
#define PP_WALL_FRACTION ((1ULL << PP_WALL_SHIFT) - 1)

/* The target's three clocks, read together. @stall is its time at level 0 so far. */
struct pp_instant {
	uint64_t time, wall, stall;
};

/* A thread's totals in nanoseconds. The first three add up to its age. */
struct pp_clocks {
	uint64_t running, runnable, blocked;
	uint64_t wall; /* the integral of dt/N while it ran */
	uint64_t lost; /* how many of its records were dropped */
};

/* The two parts of a wait, and how far the stall clock moved in each. */
struct pp_wait_times {
	uint64_t blocked, runnable;
	uint64_t stall_blocked, stall_runnable;
};

struct pp_sched_thread {
	uint32_t state; /* as of @since */
	struct pp_instant since;
	struct pp_clocks clocks; /* up to @since */
	uint64_t woken, woken_stall; /* the last wake-up since it got a CPU, or 0 */
};

/* Returns the fraction of a nanosecond that was left over. */
static inline uint64_t pp_sched_add_run(struct pp_sched_thread *thread, const struct pp_instant *at)
{
	int64_t wall = at->wall - thread->since.wall;

	/* A reading that raced with a change of level can be slightly behind an earlier one. */
	if (wall < 0)
		wall = 0;
	thread->clocks.running += at->time - thread->since.time;
	thread->clocks.wall += (uint64_t)wall >> PP_WALL_SHIFT;
	thread->since.time = at->time;
	thread->since.stall = at->stall;
	return wall & PP_WALL_FRACTION;
}

/* Brings a thread that stays on its CPU up to @at. */
static inline void pp_sched_run(struct pp_sched_thread *thread, const struct pp_instant *at)
{
	thread->since.wall = at->wall - pp_sched_add_run(thread, at);
}

static inline void pp_sched_switch_out(struct pp_sched_thread *thread, const struct pp_instant *at,
				       enum pp_run_state state)
{
	pp_sched_add_run(thread, at);
	thread->state = state;
}

/* Whoever sees the time must see its stall clock too. */
static inline void pp_sched_wake(struct pp_sched_thread *thread, uint64_t time, uint64_t stall)
{
	WRITE_ONCE(thread->woken_stall, stall);
	WRITE_ONCE(thread->woken, time);
}

/* A wake-up from before the wait found the thread running, and says nothing about this one. */
static inline enum pp_run_state pp_sched_state(const struct pp_sched_thread *thread, uint64_t now)
{
	if (thread->state == PP_STATE_BLOCKED && thread->woken &&
	    thread->woken >= thread->since.time && thread->woken <= now)
		return PP_STATE_RUNNABLE;
	return thread->state;
}

/*
 * When a thread that gets a CPU at @now became runnable. A wake-up may be seen just before the
 * switch-out that it undoes. If none was seen, the whole wait counts as blocked.
 */
static inline uint64_t pp_sched_ready(const struct pp_sched_thread *thread, uint64_t now)
{
	if (thread->state != PP_STATE_BLOCKED)
		return thread->since.time;
	return pp_clamp(READ_ONCE(thread->woken) ?: now, thread->since.time, now);
}

/* The wait up to @at of a thread that became runnable at @ready. */
static inline void pp_sched_split(const struct pp_sched_thread *thread, uint64_t ready,
				  const struct pp_instant *at, struct pp_wait_times *wait)
{
	uint64_t first = thread->since.stall, last = at->stall > first ? at->stall : first;
	uint64_t middle = ready == at->time ? last : pp_clamp(thread->woken_stall, first, last);

	wait->blocked = ready - thread->since.time;
	wait->runnable = at->time - ready;
	wait->stall_blocked = wait->blocked ? middle - first : 0;
	wait->stall_runnable = last - first - wait->stall_blocked;
}

/* @ready is from pp_sched_ready(). */
static inline void pp_sched_switch_in(struct pp_sched_thread *thread, uint64_t ready,
				      const struct pp_instant *at)
{
	thread->clocks.blocked += ready - thread->since.time;
	thread->clocks.runnable += at->time - ready;
	thread->since = *at;
	thread->woken = 0;
	thread->state = PP_STATE_RUNNING;
}

/* These two are for a look at a @copy. The thread itself must stay at the start of its wait. */
static inline void pp_sched_add_wait(struct pp_sched_thread *copy, const struct pp_wait_times *wait)
{
	copy->clocks.blocked += wait->blocked;
	copy->clocks.runnable += wait->runnable;
	copy->since.time += wait->blocked + wait->runnable;
	copy->since.stall += wait->stall_blocked + wait->stall_runnable;
}

/* Brings a wait that has not ended up to @at. */
static inline void pp_sched_peek(struct pp_sched_thread *copy, struct pp_instant at,
				 struct pp_wait_times *wait)
{
	enum pp_run_state state;

	if (at.time < copy->since.time)
		at.time = copy->since.time;
	state = pp_sched_state(copy, at.time);
	pp_sched_split(copy, state == PP_STATE_BLOCKED ? at.time : pp_sched_ready(copy, at.time),
		       &at, wait);
	pp_sched_add_wait(copy, wait);
	copy->state = state;
}

#endif
