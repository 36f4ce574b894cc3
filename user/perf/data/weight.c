// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/clock.h"
#include "perf/data/weight.h"

#define MAX_WEIGHT (3600.0 * PP_SEC)
/* Below both, a thread's time is mostly the chance of where the samples fell. */
#define FEW_SAMPLES 16
#define SMALL_SHARE 0.1

/* What one thread did between its FORK and EXIT records. */
struct thread_life {
	uint64_t born, seen, nr_samples;
	double ns; /* by the factors before any limit */
	bool exited;
};

static int rank(const struct pp_evsel *evsel, bool timed)
{
	if (!evsel->nr_samples || evsel->role == PP_ROLE_OFF_CPU)
		return 0;
	if (pp_evsel_is_clock(evsel) || pp_evsel_is_cycles(evsel))
		return 3;
	if (evsel->role == PP_ROLE_PLAIN && evsel->attr.type != PERF_TYPE_TRACEPOINT)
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
static bool complements(const struct pp_evsel *a, const struct pp_evsel *b)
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

const struct pp_evsel *pp_weight_choose(struct pp_evlist *evlist, bool timed)
{
	const struct pp_evsel *best = NULL;

	for (size_t i = 0; i < evlist->evsels->len; i++) {
		const struct pp_evsel *evsel = evlist->evsels->pdata[i];

		if (rank(evsel, timed) > (best ? rank(best, timed) : 0))
			best = evsel;
	}
	for (size_t i = 0; best && i < evlist->evsels->len; i++) {
		struct pp_evsel *evsel = evlist->evsels->pdata[i];

		evsel->primary = evsel == best || complements(evsel, best);
	}
	return best;
}

void pp_weight_note(GArray *marks, const struct pp_perf_event *event)
{
	struct pp_weight_mark mark = { event->time, .tid = event->tid, .type = event->header.type };

	if (mark.type == PERF_RECORD_SAMPLE) {
		struct pp_evsel *evsel = pp_evsel_of(event);

		if (!event->tid || !event->sample.period)
			return;
		mark.evsel = evsel;
		mark.period = event->sample.period;
		evsel->periods += (double)mark.period;
		evsel->squared_periods += (double)mark.period * (double)mark.period;
		if (pp_evsel_is_clock(evsel))
			return;
	}
	if (mark.time)
		g_array_append_val(marks, mark);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct pp_weight_mark *a = left, *b = right;

	if (a->tid != b->tid)
		return a->tid > b->tid ? 1 : -1;
	return (a->time > b->time) - (a->time < b->time);
}

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static bool is_primary(const struct pp_weight_mark *mark)
{
	return mark->evsel && mark->evsel->primary;
}

/*
 * Nanoseconds for each unit, from the gaps between a thread's samples, or 0 if there are none.
 * Cycles pass steadily while a thread runs, so the usual gap tells their rate. Other events come in
 * bursts, and a longer gap may as well be a sleep: only the shortest is sure to have been work.
 */
static double unit_from_gaps(const struct pp_calibration *calibration)
{
	g_autoptr(GArray) units = g_array_new(false, false, sizeof(double));
	const struct pp_weight_mark *last = NULL;

	for (size_t i = 0; i < calibration->marks->len; i++) {
		const struct pp_weight_mark *mark =
			&g_array_index(calibration->marks, typeof(*mark), i);

		if (!is_primary(mark))
			continue;
		if (last && last->tid == mark->tid && last->time < mark->time) {
			double unit = (double)(mark->time - last->time) / (double)mark->period;

			g_array_append_val(units, unit);
		}
		last = mark;
	}
	if (!units->len)
		return 0;
	g_array_sort(units, by_value);
	return g_array_index(units, double,
			     pp_evsel_is_cycles(calibration->primary) ? units->len / 2 : 0);
}

/* Weighted by itself, since the kernel starts each event at a period of 1 and ramps up. */
static double typical_period(const struct pp_evsel *evsel)
{
	return evsel->periods > 0 ? evsel->squared_periods / evsel->periods : 1;
}

static double estimate(const struct pp_evsel *evsel, double fixed_unit)
{
	const struct perf_event_attr *attr = &evsel->attr;

	if (pp_evsel_is_clock(evsel) && (!attr->freq || (attr->sample_type & PERF_SAMPLE_PERIOD)))
		return 1;
	if (attr->freq && attr->sample_freq)
		return PP_SEC / (typical_period(evsel) * (double)attr->sample_freq);
	return fixed_unit;
}

/* The share of the thread's estimated time that fits in its life. It may be above 1. */
static double share_that_fits(const struct pp_calibration *calibration,
			      const struct thread_life *life, double total)
{
	uint64_t length = (life->exited ? life->seen : calibration->last) - life->born;
	/* Cycles at a frequency are a clock. A brief thread may catch a whole tick of any clock. */
	bool by_chance = pp_evsel_is_cycles(calibration->primary) &&
			 calibration->primary->attr.freq && life->nr_samples < FEW_SAMPLES &&
			 life->ns < SMALL_SHARE * total;

	return length && life->ns > 0 && !by_chance ? (double)length / life->ns : INFINITY;
}

/* The factor that makes the estimates possible. They add up to @total. */
static double limit(const struct pp_calibration *calibration, double total)
{
	double capacity = (double)(calibration->last - calibration->first) * calibration->cpus;
	struct thread_life life = { .born = calibration->first };
	double share = 1;
	uint32_t tid = 0;

	for (size_t i = 0; i < calibration->marks->len; i++) {
		const struct pp_weight_mark *mark =
			&g_array_index(calibration->marks, typeof(*mark), i);
		bool forked = mark->type == PERF_RECORD_FORK;

		/* Its EXIT record was lost, and the tid is now another's. */
		if (mark->tid == tid && forked && !life.exited) {
			life.exited = true;
			life.seen = mark->time;
		}
		if (mark->tid != tid || forked) {
			share = fmin(share, share_that_fits(calibration, &life, total));
			life = (struct thread_life){ .born = forked ? mark->time :
								      calibration->first };
			tid = mark->tid;
		}
		life.seen = mark->time;
		life.exited |= mark->type == PERF_RECORD_EXIT;
		if (is_primary(mark)) {
			life.nr_samples++;
			life.ns += (double)mark->period * mark->evsel->ns_per_unit;
		}
	}
	share = fmin(share, share_that_fits(calibration, &life, total));
	return capacity > 0 && total > 0 ? fmin(share, capacity / total) : share;
}

bool pp_weight_calibrate(const struct pp_calibration *calibration)
{
	const GPtrArray *evsels = calibration->evlist->evsels;
	double fixed_unit, share, total = 0;
	bool known;

	g_array_sort(calibration->marks, by_thread_and_time);
	fixed_unit = unit_from_gaps(calibration);
	known = fixed_unit > 0 || calibration->primary->attr.freq;
	if (fixed_unit <= 0)
		fixed_unit = PP_MSEC / typical_period(calibration->primary);
	for (size_t i = 0; i < evsels->len; i++) {
		struct pp_evsel *evsel = evsels->pdata[i];

		evsel->ns_per_unit = estimate(evsel, fixed_unit);
		total += evsel->primary ? evsel->periods * evsel->ns_per_unit : 0;
	}
	share = pp_evsel_is_clock(calibration->primary) ? 1 : limit(calibration, total);
	for (size_t i = 0; i < evsels->len; i++) {
		struct pp_evsel *evsel = evsels->pdata[i];

		evsel->ns_per_unit *= share;
	}
	return known;
}

uint64_t pp_weight_of(const struct pp_perf_event *event)
{
	double ns = event->sample.period * pp_evsel_of(event)->ns_per_unit;

	/* Rounded down, so that the sum stays within its limit, but never to nothing. */
	return ns > 0 ? CLAMP(ns, 1, MAX_WEIGHT) : 0;
}
