/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The level clock for BPF, whose scheduler hooks may take no lock. Each quantity is packed into one
 * word, which a single atomic operation keeps true.
 */
#ifndef PP_SCHED_LOCKLESS_H
#define PP_SCHED_LOCKLESS_H

#include "sched/thread.h"

/*
 * While N holds, the wall clock is the straight line offset + t/N. A word has the offset in the
 * fixed point of struct pp_instant, and N in place of the fraction.
 */
static inline uint32_t pp_line_level(uint64_t line)
{
	return line & PP_WALL_FRACTION;
}

static inline uint64_t pp_line_rise(uint32_t level, uint64_t now)
{
	return level ? now / level << PP_WALL_SHIFT : 0;
}

static inline uint64_t pp_line_wall(uint64_t line, uint64_t now)
{
	return line - pp_line_level(line) + pp_line_rise(pp_line_level(line), now);
}

/* The line for @level that passes through @wall at @now. */
static inline uint64_t pp_line_through(uint32_t level, uint64_t wall, uint64_t now)
{
	return wall - pp_line_rise(level, now) + level;
}

/*
 * A stopwatch sums the time at one level. Add pp_stopwatch_edge() to start it, and subtract that to
 * stop it. Additions commute, so each CPU may keep its own word for the reader to add up, and nobody
 * needs to know when the level began. The top byte counts starts minus stops. Times are from the
 * start of the run.
 */
#define PP_STOPWATCH_SHIFT 56

static inline uint64_t pp_stopwatch_edge(uint64_t time)
{
	return (1ULL << PP_STOPWATCH_SHIFT) - time;
}

/* 1 if it runs and 0 if not, unless another CPU has yet to add its edge. */
static inline int64_t pp_stopwatch_runs(uint64_t watch)
{
	return (int64_t)(watch + (1ULL << (PP_STOPWATCH_SHIFT - 1))) >> PP_STOPWATCH_SHIFT;
}

static inline uint64_t pp_stopwatch_read(uint64_t watch, uint64_t time)
{
	int64_t value = watch - pp_stopwatch_runs(watch) * pp_stopwatch_edge(time);

	return value < 0 ? 0 : value;
}

#endif
