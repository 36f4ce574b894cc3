/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The time arithmetic of the BPF side. A scheduler hook cannot take a lock in BPF, so each quantity
 * is one word that a single atomic operation keeps true.
 */
#ifndef PP_PROBES_LEVELS_H
#define PP_PROBES_LEVELS_H

#include <linux/types.h>

/*
 * The wall clock, the integral of dt/N, is a straight line while N holds: offset + t/N. A word has
 * N in its low bits and the offset above. The clock wraps after 26 days; only differences count.
 */
#define PPK_LEVEL_BITS 13
#define PPK_LEVEL_MASK ((1ULL << PPK_LEVEL_BITS) - 1)

static inline __u32 ppk_level(__u64 line)
{
	return line & PPK_LEVEL_MASK;
}

static inline __u64 ppk_wall(__u64 line, __u64 now)
{
	return (line >> PPK_LEVEL_BITS) + (ppk_level(line) ? now / ppk_level(line) : 0);
}

/* The line for @level that passes through @wall at @now. */
static inline __u64 ppk_line(__u32 level, __u64 wall, __u64 now)
{
	return (wall - (level ? now / level : 0)) << PPK_LEVEL_BITS | level;
}

/* A reading that raced with a change of level can be slightly behind an earlier one. */
static inline __u64 ppk_wall_since(__u64 wall, __u64 earlier)
{
	__s64 shifted = (wall - earlier) << PPK_LEVEL_BITS;

	return shifted < 0 ? 0 : (__u64)shifted >> PPK_LEVEL_BITS;
}

/*
 * A stopwatch sums the time at one level. Add a click to start it and subtract one to stop it.
 * Clicks commute, so each CPU may keep its own word for the reader to add up, and nobody needs to
 * know when the level began. The top byte counts starts minus stops. Times are from the start of
 * the run.
 */
#define PPK_WATCH_SHIFT 56

static inline __u64 ppk_click(__u64 time)
{
	return (1ULL << PPK_WATCH_SHIFT) - time;
}

/* 1 if it runs and 0 if not, unless clicks are in flight. */
static inline __s64 ppk_watch_runs(__u64 watch)
{
	return (__s64)(watch + (1ULL << (PPK_WATCH_SHIFT - 1))) >> PPK_WATCH_SHIFT;
}

static inline __u64 ppk_watch_read(__u64 watch, __u64 time)
{
	__s64 value = watch - ppk_watch_runs(watch) * ppk_click(time);

	return value < 0 ? 0 : value;
}

#endif
