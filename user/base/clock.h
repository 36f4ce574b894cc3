/* SPDX-License-Identifier: GPL-2.0-only */
/* The one clock that every source and record uses. */
#ifndef PP_BASE_CLOCK_H
#define PP_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PP_USEC 1000ULL
#define PP_MSEC 1000000ULL
#define PP_SEC 1000000000ULL

static inline uint64_t pp_now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * PP_SEC + ts.tv_nsec;
}

/* Nanoseconds since 1970 at the past @time. */
static inline uint64_t pp_real_time(uint64_t time)
{
	uint64_t ago = pp_now() - time;
	struct timespec ts;

	clock_gettime(CLOCK_REALTIME, &ts);
	return ts.tv_sec * PP_SEC + ts.tv_nsec - ago;
}

#endif
