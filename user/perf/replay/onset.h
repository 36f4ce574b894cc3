/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What each thread was doing when measuring began. No record says so, but its first one implies
 * it: a thread that leaves a CPU was on it. Facts may be noted in any order.
 */
#ifndef PP_PERF_REPLAY_ONSET_H
#define PP_PERF_REPLAY_ONSET_H

#include "perf/abi/event.h"

enum pp_sighting {
	PP_SIGHTING_NONE,
	PP_SIGHTING_RUNNING,
	PP_SIGHTING_WAITING,
	PP_SIGHTING_UNBORN,
};

struct pp_census;

struct pp_census *pp_census_new(void);
void pp_census_free(struct pp_census *census);

void pp_census_note(struct pp_census *census, const struct pp_perf_event *event);
size_t pp_census_size(const struct pp_census *census);

enum pp_sighting pp_census_find(const struct pp_census *census, uint32_t tid);
bool pp_census_saw_cpu(const struct pp_census *census, uint32_t cpu);

#endif
