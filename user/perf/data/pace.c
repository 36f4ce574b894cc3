// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/clock.h"
#include "perf/data/pace.h"

/* Below both, a thread's time is mostly the chance of where the samples fell. */
#define FEW_SAMPLES 16
#define SMALL_SHARE 0.1

/* What one thread did between its FORK and EXIT records. */
struct life {
	uint64_t born, seen, nr_samples;
	double ns; /* by the factors before any limit */
	bool exited;
};

void pp_pace_observe(struct pp_survey *survey, const struct pp_perf_event *event)
{
	struct pp_pace_mark mark = { event->time, .tid = event->tid, .type = event->header.type };

	if (mark.type == PERF_RECORD_SAMPLE) {
		struct pp_counter *counter = pp_counter_of(event);

		if (!event->tid || !event->sample.period)
			return;
		mark.counter = counter;
		mark.period = event->sample.period;
		counter->periods += (double)mark.period;
		counter->squared_periods += (double)mark.period * (double)mark.period;
		if (pp_counter_is_clock(counter))
			return;
	}
	if (mark.time)
		g_array_append_val(survey->marks, mark);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct pp_pace_mark *a = left, *b = right;

	if (a->tid != b->tid)
		return a->tid > b->tid ? 1 : -1;
	return (a->time > b->time) - (a->time < b->time);
}

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static bool is_primary(const struct pp_pace_mark *mark)
{
	return mark->counter && mark->counter->primary;
}

/*
 * Nanoseconds for each unit, from the gaps between a thread's samples, or 0 if there are none.
 * Cycles pass steadily while a thread runs, so the usual gap tells their rate. Other events come in
 * bursts, and a longer gap may as well be a sleep: only the shortest is sure to have been work.
 */
static double pace_from_gaps(const struct pp_survey *survey)
{
	g_autoptr(GArray) paces = g_array_new(false, false, sizeof(double));
	const struct pp_pace_mark *last = NULL;

	for (size_t i = 0; i < survey->marks->len; i++) {
		const struct pp_pace_mark *mark = &g_array_index(survey->marks, typeof(*mark), i);

		if (!is_primary(mark))
			continue;
		if (last && last->tid == mark->tid && last->time < mark->time) {
			double pace = (double)(mark->time - last->time) / (double)mark->period;

			g_array_append_val(paces, pace);
		}
		last = mark;
	}
	if (!paces->len)
		return 0;
	g_array_sort(paces, by_value);
	return g_array_index(paces, double,
			     pp_counter_is_cycles(survey->primary) ? paces->len / 2 : 0);
}

/* Weighted by itself, since the kernel starts each event at a period of 1 and ramps up. */
static double typical_period(const struct pp_counter *counter)
{
	return counter->periods > 0 ? counter->squared_periods / counter->periods : 1;
}

static double estimate(const struct pp_counter *counter, double fixed_pace)
{
	const struct perf_event_attr *attr = &counter->attr;

	if (pp_counter_is_clock(counter) &&
	    (!attr->freq || (attr->sample_type & PERF_SAMPLE_PERIOD)))
		return 1;
	if (attr->freq && attr->sample_freq)
		return PP_SEC / (typical_period(counter) * (double)attr->sample_freq);
	return fixed_pace;
}

/* The share of the thread's estimated time that fits in its life. It may be above 1. */
static double share_that_fits(const struct pp_survey *survey, const struct life *life, double total)
{
	uint64_t length = (life->exited ? life->seen : survey->last) - life->born;
	/* Cycles at a frequency are a clock. A brief thread may catch a whole tick of any clock. */
	bool by_chance = pp_counter_is_cycles(survey->primary) && survey->primary->attr.freq &&
			 life->nr_samples < FEW_SAMPLES && life->ns < SMALL_SHARE * total;

	return length && life->ns > 0 && !by_chance ? (double)length / life->ns : INFINITY;
}

static uint32_t count_cpus(const struct pp_survey *survey)
{
	uint32_t used = 0;

	for (uint32_t cpu = 0; cpu < PP_MAX_LEVEL; cpu++)
		used += pp_census_saw_cpu(survey->census, cpu);
	return used ?: survey->file->cpus;
}

/* The factor that makes the estimates possible. They add up to @total. */
static double limit(const struct pp_survey *survey, double total)
{
	double capacity = (double)(survey->last - survey->first) * count_cpus(survey);
	struct life life = { .born = survey->first };
	double share = 1;
	uint32_t tid = 0;

	for (size_t i = 0; i < survey->marks->len; i++) {
		const struct pp_pace_mark *mark = &g_array_index(survey->marks, typeof(*mark), i);
		bool forked = mark->type == PERF_RECORD_FORK;

		/* Its EXIT record was lost, and the tid is now another's. */
		if (mark->tid == tid && forked && !life.exited) {
			life.exited = true;
			life.seen = mark->time;
		}
		if (mark->tid != tid || forked) {
			share = fmin(share, share_that_fits(survey, &life, total));
			life = (struct life){ .born = forked ? mark->time : survey->first };
			tid = mark->tid;
		}
		life.seen = mark->time;
		life.exited |= mark->type == PERF_RECORD_EXIT;
		if (is_primary(mark)) {
			life.nr_samples++;
			life.ns += (double)mark->period * mark->counter->ns_per_unit;
		}
	}
	share = fmin(share, share_that_fits(survey, &life, total));
	return capacity > 0 && total > 0 ? fmin(share, capacity / total) : share;
}

void pp_pace_set(struct pp_survey *survey)
{
	const GPtrArray *counters = survey->file->catalog.counters;
	double fixed_pace, share, total = 0;

	if (!survey->primary)
		return;
	g_array_sort(survey->marks, by_thread_and_time);
	fixed_pace = pace_from_gaps(survey);
	survey->paceless = fixed_pace <= 0 && !survey->primary->attr.freq;
	if (fixed_pace <= 0)
		fixed_pace = PP_MSEC / typical_period(survey->primary);
	for (size_t i = 0; i < counters->len; i++) {
		struct pp_counter *counter = counters->pdata[i];

		counter->ns_per_unit = estimate(counter, fixed_pace);
		total += counter->primary ? counter->periods * counter->ns_per_unit : 0;
	}
	if (pp_counter_is_clock(survey->primary))
		return;
	share = limit(survey, total);
	for (size_t i = 0; i < counters->len; i++) {
		struct pp_counter *counter = counters->pdata[i];

		counter->ns_per_unit *= share;
	}
}
