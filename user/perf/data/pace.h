/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns the periods of an event that is no clock into time, for a file without switches. One factor
 * serves the whole file, so that every share is what perf report shows. It is never so large that a
 * thread would run for longer than it lived, or all of them for longer than the CPUs could.
 */
#ifndef PP_PERF_DATA_PACE_H
#define PP_PERF_DATA_PACE_H

#include "perf/data/survey.h"

struct pp_pace_mark {
	uint64_t time, period;
	const struct pp_counter *counter; /* NULL unless it is a sample */
	uint32_t tid, type;
};

/* Takes each sample, FORK and EXIT record, in any order. */
void pp_pace_observe(struct pp_survey *survey, const struct pp_perf_event *event);

/* Sets @ns_per_unit in the primary counters. */
void pp_pace_set(struct pp_survey *survey);

#endif
