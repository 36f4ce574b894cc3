// SPDX-License-Identifier: GPL-2.0-only
#include "perf/data/weight.h"
#include "base/clock.h"

#define MAX_WEIGHT (3600.0 * PP_SEC)

static int rank(const struct pp_counter *counter, bool timed)
{
	if (!counter->nr_samples || counter->role == PP_ROLE_OFF_CPU)
		return 0;
	if (pp_counter_is_clock(counter) || pp_counter_is_cycles(counter))
		return 3;
	if (counter->role == PP_ROLE_PLAIN && counter->attr.type != PERF_TYPE_TRACEPOINT)
		return 2;
	/* Where a tracepoint fires says nothing about where the time between its hits went. */
	return !timed;
}

/* The "/cycles/P" of "cpu_atom/cycles/P", or NULL. */
static const char *without_core_pmu(const char *name)
{
	bool core = g_str_has_prefix(name, "cpu_") || g_str_has_prefix(name, "armv");

	return core ? strchr(name, '/') : NULL;
}

/* The same event on another kind of core, or for the other of user and kernel mode. */
static bool complements(const struct pp_counter *a, const struct pp_counter *b)
{
	const char *a_event = without_core_pmu(a->name), *b_event = without_core_pmu(b->name);
	uint64_t differences = a->attr.config ^ b->attr.config;

	if (a_event && b_event && !strcmp(a_event, b_event))
		return strcmp(a->name, b->name) != 0;
	if (a->attr.type != b->attr.type)
		return false;
	if (differences)
		return a->attr.type == PERF_TYPE_HARDWARE && !(differences & PERF_HW_EVENT_MASK);
	return a->attr.exclude_user != b->attr.exclude_user &&
	       a->attr.exclude_kernel != b->attr.exclude_kernel;
}

const struct pp_counter *pp_weight_choose(struct pp_catalog *catalog, bool timed)
{
	const struct pp_counter *best = NULL;

	for (size_t i = 0; i < catalog->counters->len; i++) {
		const struct pp_counter *counter = catalog->counters->pdata[i];

		if (rank(counter, timed) > (best ? rank(best, timed) : 0))
			best = counter;
	}
	for (size_t i = 0; best && i < catalog->counters->len; i++) {
		struct pp_counter *counter = catalog->counters->pdata[i];

		counter->primary = counter == best || complements(counter, best);
	}
	return best;
}

uint64_t pp_weight_of(const struct pp_perf_event *event)
{
	double ns = event->sample.period * pp_counter_of(event)->ns_per_unit;

	/* Rounded down, so that the sum stays within its limit, but never to nothing. */
	return ns > 0 ? CLAMP(ns, 1, MAX_WEIGHT) : 0;
}
