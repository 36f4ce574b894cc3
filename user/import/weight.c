// SPDX-License-Identifier: GPL-2.0-only
#include "import/weight.h"
#include "base/clock.h"

#define MAX_PACES 1024
#define MAX_WEIGHT (3600.0 * PP_SEC)

void pp_weight_observe(struct pp_counter *counter, const struct pp_perf_event *event)
{
	double period = event->sample.period;

	if (!event->tid || !event->sample.period)
		return;
	counter->periods += period;
	counter->squared_periods += period * period;
	if (event->tid == counter->last_tid && event->time > counter->last_time &&
	    counter->paces->len < MAX_PACES) {
		double pace = (event->time - counter->last_time) / period;

		g_array_append_val(counter->paces, pace);
	}
	counter->last_tid = event->tid;
	counter->last_time = event->time;
}

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* One factor for the whole file keeps every share what perf report shows. */
static double ns_per_unit(const struct pp_counter *counter)
{
	/* Weighted by itself, since the kernel starts each event at a period of 1 and ramps up. */
	double typical = counter->periods > 0 ? counter->squared_periods / counter->periods : 1;
	GArray *paces = counter->paces;

	if (pp_counter_is_clock(counter) &&
	    (!counter->attr.freq || (counter->attr.sample_type & PERF_SAMPLE_PERIOD)))
		return 1;
	if (counter->attr.freq && counter->attr.sample_freq)
		return PP_SEC / (typical * counter->attr.sample_freq);
	if (!paces->len)
		return PP_MSEC / typical;
	g_array_sort(paces, compare_doubles);
	return g_array_index(paces, double, paces->len / 2);
}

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
		counter->ns_per_unit = ns_per_unit(counter);
	}
	return best;
}

uint64_t pp_weight_of(const struct pp_perf_event *event)
{
	return MIN(event->sample.period * pp_counter_of(event)->ns_per_unit + 0.5, MAX_WEIGHT);
}
