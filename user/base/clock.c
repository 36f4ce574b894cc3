// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"

static uint64_t offset;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return pp_timespec_ns(ts);
}

/* The file is about our children's namespace. On Linux 6.1, unshare(1) can leave us outside that. */
static void read_offset(void)
{
	g_autofree char *ours = g_file_read_link("/proc/self/ns/time", NULL);
	g_autofree char *children = g_file_read_link("/proc/self/ns/time_for_children", NULL);
	g_autofree char *text = NULL;
	int64_t seconds, nanoseconds;

	if (!g_strcmp0(ours, children) &&
	    g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) &&
	    sscanf(text, "monotonic %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) == 2)
		offset = seconds * PP_SEC + nanoseconds;
}

uint64_t pp_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_offset);
	return read_clock(CLOCK_MONOTONIC) - offset;
}

uint64_t pp_real_time(uint64_t time)
{
	uint64_t ago = pp_now() - time;

	return read_clock(CLOCK_REALTIME) - ago;
}

uint64_t pp_thread_cpu_time(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}
