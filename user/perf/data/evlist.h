/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that a perf.data file was recorded with, and what each is good for. */
#ifndef PP_PERF_DATA_EVLIST_H
#define PP_PERF_DATA_EVLIST_H

#include <glib.h>

#include "perf/abi/event.h"
#include "perf/abi/pmu.h"
#include "perf/data/tracing.h"

#define PP_MAX_EVENTS 4096

enum pp_evsel_role {
	PP_ROLE_PLAIN,
	PP_ROLE_OFF_CPU, /* offcpu-time */
	PP_ROLE_LEAVING, /* context-switches, sampled at every one */
	PP_ROLE_SCHED_SWITCH,
	PP_ROLE_SCHED_WAKE,
};

struct pp_evsel {
	struct perf_event_attr attr; /* first: a parsed record's @attr leads back here */
	char *name;
	bool named; /* by the file, not by us */
	enum pp_evsel_role role;
	const struct pp_tracepoint *tracepoint;
	const struct ppnl_event *ours; /* if it is the module's */

	/* From the first pass. */
	uint64_t nr_samples;
	double periods, squared_periods;

	bool primary; /* its samples carry the profile's time */
	double ns_per_unit;
};

struct pp_evlist {
	GPtrArray *evsels;
	GHashTable *by_id, *tracepoints;
	uint32_t our_type; /* of the module's PMU on the recording machine, or 0 */
};

void pp_evlist_init(struct pp_evlist *evlist);
void pp_evlist_clear(struct pp_evlist *evlist);

/* @attr may be of any version. */
struct pp_evsel *pp_evlist_add(struct pp_evlist *evlist, struct pp_bytes attr, struct pp_bytes ids);
struct pp_evsel *pp_evlist_find(const struct pp_evlist *evlist, uint64_t id);
void pp_evsel_set_name(struct pp_evsel *evsel, const char *name);
/* Works out the roles anew, from the names, PMU types and tracing data known so far. */
void pp_evlist_assign_roles(struct pp_evlist *evlist);

/* Returns false if @record is malformed, or a sample of no known event. */
bool pp_evlist_parse(const struct pp_evlist *evlist, const void *record,
		     struct pp_perf_event *event);

static inline struct pp_evsel *pp_evsel_of(const struct pp_perf_event *event)
{
	return (struct pp_evsel *)event->attr;
}

/* For tables whose keys are 64-bit numbers, of which GLib's own function sees only half. */
guint pp_hash_word(const void *key);

/* Whether its periods are nanoseconds. */
bool pp_evsel_is_clock(const struct pp_evsel *evsel);
bool pp_evsel_is_cycles(const struct pp_evsel *evsel);

#endif
