/* SPDX-License-Identifier: GPL-2.0-only */
/* The times of files and of our own work. */
#ifndef PP_STACK_MAPS_TIMES_H
#define PP_STACK_MAPS_TIMES_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/clock.h"

static inline uint64_t pp_timespec_ns(struct timespec time)
{
	return time.tv_sec * PP_SEC + time.tv_nsec;
}

/* Whether two looks at a file show that it was neither replaced nor written in between. */
static inline bool pp_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       pp_timespec_ns(a->st_mtim) == pp_timespec_ns(b->st_mtim);
}

/* For what work costs, which the time that passes overstates on a busy machine. */
static inline uint64_t pp_thread_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return pp_timespec_ns(time);
}

#endif
