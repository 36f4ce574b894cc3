// SPDX-License-Identifier: GPL-2.0-only
#include "model/load/levels.h"

static int by_time(const void *left, const void *right)
{
	const struct pp_stall_reading *a = left, *b = right;

	return PP_COMPARE(a->time, b->time) ?: PP_COMPARE(a->stall, b->stall);
}

/* Takes the interval's time out of @budget. Returns false if there is not that much. */
static bool afford(const struct pp_interval *interval, uint64_t *budget)
{
	uint64_t left = *budget;

	for (uint32_t i = 0; i < interval->nr; i++) {
		if (interval->levels[i].ns > left || interval->levels[i].level > PP_MAX_LEVEL)
			return false;
		left -= interval->levels[i].ns;
	}
	*budget = left;
	return true;
}

uint64_t pp_order_intervals(GArray *intervals, uint64_t t0, uint64_t t1)
{
	uint64_t end = t0, budget = 2 * (t1 - t0), inconsistent = 0;
	size_t kept = 0;

	pp_sort(intervals, struct pp_interval, t0);
	pp_for_each(struct pp_interval, interval, intervals) {
		interval->t0 = MAX(interval->t0, end);
		interval->t1 = MIN(interval->t1, t1);
		if (interval->t0 >= interval->t1)
			continue;
		if (!afford(interval, &budget)) {
			inconsistent++;
			continue;
		}
		end = interval->t1;
		g_array_index(intervals, struct pp_interval, kept++) = *interval;
	}
	g_array_set_size(intervals, kept);
	return inconsistent;
}

static uint64_t stall_of(const struct pp_interval *interval)
{
	uint64_t ns = 0;

	for (uint32_t i = 0; i < interval->nr; i++)
		if (!interval->levels[i].level)
			ns += interval->levels[i].ns;
	return ns;
}

void pp_order_stalls(GArray *readings, const GArray *intervals, uint64_t t0, uint64_t t1)
{
	struct pp_stall_reading last = { t0, 0 };
	size_t kept = 0;

	g_array_sort(readings, by_time);
	/* Each reading is a total, so the next one corrects what is cut off here. */
	pp_for_each(const struct pp_stall_reading, reading, readings) {
		uint64_t time = MIN(reading->time, t1);

		if (time <= last.time)
			continue;
		last.stall = CLAMP(reading->stall, last.stall, last.stall + time - last.time);
		last.time = time;
		g_array_index(readings, struct pp_stall_reading, kept++) = last;
	}
	g_array_set_size(readings, kept);
	/* While every thread stays in its wait no record has a reading, but the intervals go on. */
	pp_for_each(const struct pp_interval, interval, intervals) {
		uint64_t left = pp_less(interval->t1, MAX(interval->t0, last.time));

		if (!left)
			continue;
		last.stall += MIN(stall_of(interval), left);
		last.time = interval->t1;
		g_array_append_val(readings, last);
	}
}
