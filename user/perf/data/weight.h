/* SPDX-License-Identifier: GPL-2.0-only */
/* Which events make the profile, and how much CPU time a sample of each is worth. */
#ifndef PP_PERF_DATA_WEIGHT_H
#define PP_PERF_DATA_WEIGHT_H

#include "perf/data/evlist.h"

/* A sample, FORK or EXIT record. */
struct pp_weight_mark {
	uint64_t time, period;
	const struct pp_evsel *evsel; /* NULL unless it is a sample */
	uint32_t tid, type;
};

struct pp_calibration {
	const struct pp_evlist *evlist;
	const struct pp_evsel *primary;
	GArray *marks;
	uint64_t first, last; /* the times of the records */
	uint32_t cpus;
};

/* Takes each sample, FORK and EXIT record, in any order. */
void pp_weight_note(GArray *marks, const struct pp_perf_event *event);

/*
 * Marks the primary events and returns the first, or NULL. With @timed, time is known from
 * elsewhere, and samples only divide it.
 */
const struct pp_evsel *pp_weight_choose(struct pp_evlist *evlist, bool timed);

/*
 * Sets @ns_per_unit in each event. One factor serves the whole file, so that every share is what
 * perf report shows. It is never so large that a thread would run for longer than it lived, or all
 * of them for longer than the CPUs could. Returns false if the scale is arbitrary.
 */
bool pp_weight_calibrate(const struct pp_calibration *calibration);

/* The CPU time that a sample of a primary event stands for. */
uint64_t pp_weight_of(const struct pp_perf_event *event);

#endif
