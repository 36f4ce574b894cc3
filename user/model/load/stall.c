// SPDX-License-Identifier: GPL-2.0-only
/* How long the context had been stalled at any instant, from the readings that records carry. */
#include "model/model.h"

static int by_start(const void *left, const void *right)
{
	const struct pp_interval *a = left, *b = right;

	return (a->t0 > b->t0) - (a->t0 < b->t0);
}

static int by_time(const void *left, const void *right)
{
	const struct pp_reading *a = left, *b = right;

	if (a->time != b->time)
		return a->time > b->time ? 1 : -1;
	return (a->stall > b->stall) - (a->stall < b->stall);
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

static void tidy_intervals(struct pp_model *model)
{
	struct pp_profile *profile = &model->profile;
	uint64_t end = profile->t0, budget = 2 * (profile->t1 - profile->t0);

	g_array_sort(model->intervals, by_start);
	profile->intervals = (struct pp_interval *)model->intervals->data;
	for (size_t i = 0; i < model->intervals->len; i++) {
		struct pp_interval interval = profile->intervals[i];

		interval.t0 = MAX(interval.t0, end);
		interval.t1 = MIN(interval.t1, profile->t1);
		if (interval.t0 >= interval.t1)
			continue;
		if (!afford(&interval, &budget)) {
			model->inconsistent++;
			continue;
		}
		end = interval.t1;
		profile->intervals[profile->nr_intervals++] = interval;
	}
}

static uint64_t stall_of(const struct pp_interval *interval)
{
	uint64_t ns = 0;

	for (uint32_t i = 0; i < interval->nr; i++)
		if (!interval->levels[i].level)
			ns += interval->levels[i].ns;
	return ns;
}

/* While every thread stays in its wait no record has a reading, but the intervals go on. */
static void extend(struct pp_model *model, struct pp_reading last)
{
	const struct pp_profile *profile = &model->profile;

	for (size_t i = 0; i < profile->nr_intervals; i++) {
		const struct pp_interval *interval = &profile->intervals[i];
		uint64_t left = pp_less(interval->t1, MAX(interval->t0, last.time));

		if (!left)
			continue;
		last.stall += MIN(stall_of(interval), left);
		last.time = interval->t1;
		g_array_append_val(model->readings, last);
	}
}

void pp_tidy_stalls(struct pp_model *model)
{
	struct pp_reading last = { model->profile.t0, 0 }, *readings;
	size_t kept = 0;

	if (!(model->profile.start.features & PP_HAS_SWITCHES))
		return;
	tidy_intervals(model);
	g_array_sort(model->readings, by_time);
	readings = (struct pp_reading *)model->readings->data;
	/* Each reading is a total, so the next one corrects what is cut off here. */
	for (size_t i = 0; i < model->readings->len; i++) {
		uint64_t time = MIN(readings[i].time, model->profile.t1);

		if (time <= last.time)
			continue;
		last.stall = CLAMP(readings[i].stall, last.stall, last.stall + time - last.time);
		last.time = time;
		readings[kept++] = last;
	}
	g_array_set_size(model->readings, kept);
	extend(model, last);
}

uint64_t pp_stall_at(const struct pp_model *model, uint64_t time)
{
	const struct pp_reading *readings = (const struct pp_reading *)model->readings->data;
	struct pp_reading before = { model->profile.t0, 0 };
	size_t nr = pp_count_until(readings, model->readings->len, time, time);

	if (nr)
		before = readings[nr - 1];
	if (nr == model->readings->len || time <= before.time)
		return before.stall;
	return before.stall + pp_scale(readings[nr].stall - before.stall, time - before.time,
				       readings[nr].time - before.time);
}
