/* SPDX-License-Identifier: GPL-2.0-only */
/* The one clock that every source and record uses. */
#ifndef PP_BASE_CLOCK_H
#define PP_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PP_USEC 1000ULL
#define PP_MSEC 1000000ULL
#define PP_SEC 1000000000ULL

/* @a - @b, or 0. */
static inline uint64_t pp_less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t pp_timespec_ns(struct timespec time)
{
	return time.tv_sec * PP_SEC + time.tv_nsec;
}

/* CLOCK_MONOTONIC as BPF, perf and the module read it: without our time namespace's offset. */
uint64_t pp_now(void);
/* Nanoseconds since 1970 at the past @time. */
uint64_t pp_real_time(uint64_t time);
/* For what work costs, which the time that passes overstates on a busy machine. */
uint64_t pp_thread_cpu_time(void);

#endif
