/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The first pass over the records. What kind of profile a file can give, and in what state its
 * threads begin, shows only once all of it has been seen.
 */
#ifndef PP_PERF_DATA_SUMMARY_H
#define PP_PERF_DATA_SUMMARY_H

#include "perf/data/file.h"
#include "perf/data/offcpu.h"
#include "perf/data/sched_trace.h"
#include "perf/replay/initial.h"

#define PP_ORDER_BLOCK 1024

enum pp_timing {
	PP_TIMING_PERIODS, /* CPU time only */
	PP_TIMING_SIBLINGS, /* the module's counters, read in each sample */
	PP_TIMING_SWITCHES,
	PP_TIMING_TRACEPOINTS, /* sched:sched_switch on every CPU */
};

struct pp_perf_summary {
	struct pp_perf_file *file;
	enum pp_timing timing;
	const struct pp_evsel *primary; /* or NULL */
	uint64_t first, last; /* the times of the records; 0 if they have none */
	/* uint64_t: for each block of ordered records, the earliest time in or after it. */
	GArray *block_starts;
	GArray *marks; /* struct pp_weight_mark */

	struct pp_initial_states *initial;
	struct pp_offcpu *offcpu;
	struct pp_sched_trace *sched;
	GHashTable *deferred; /* cookie and tid, mixed: GBytes with a user call chain */
	GHashTable *cgroups; /* id: path */
	uint32_t first_named; /* the tid of the first COMM record */

	uint64_t nr_samples, nr_idle, nr_switches, nr_forks, nr_unknown, nr_malformed;
	uint64_t lost, throttles;
	uint32_t unknown_type; /* of the first such record */
	bool cpu_wide_switches, has_siblings;
	bool arbitrary_scale; /* nothing tells how long a period of the primary event took */
};

/* Returns 0, or a negative errno after telling the user. Clear @summary either way. */
int pp_summary_read(struct pp_perf_summary *summary, struct pp_perf_file *file);
void pp_summary_clear(struct pp_perf_summary *summary);

/*
 * Parses a record that the second pass takes in time order, and returns false for any other.
 * @clock is the time of the last such record in the file, and stands in where there is none.
 */
bool pp_summary_ordered(const struct pp_perf_summary *summary, const void *record, uint64_t *clock,
			struct pp_perf_event *event);
/* Gives a sample the part of its call chain that the kernel wrote later. */
void pp_summary_complete_chain(const struct pp_perf_summary *summary, struct pp_perf_event *event);

#endif
