// SPDX-License-Identifier: GPL-2.0-only
#include "model/tables/tables.h"

void pp_tables_free(const struct pp_tables *tables)
{
	pp_functions_free(tables->functions);
	g_ptr_array_unref(tables->allocations);
	g_free((void *)tables);
}

const struct pp_identity *pp_thread_who(const struct pp_thread *thread, uint64_t time)
{
	size_t nr = thread->who + 1 - thread->identities;

	return &thread->identities[pp_less(pp_count_until(thread->identities, nr, since, time), 1)];
}

size_t pp_thread_slice_from(const struct pp_thread *thread, uint64_t time)
{
	return time ? pp_count_until(thread->slices, thread->nr_slices, t1, time - 1) : 0;
}

size_t pp_span_length(const struct pp_thread *thread, size_t first)
{
	const struct pp_slice *slices = thread->slices + first;
	size_t nr = 1;

	while (first + nr < thread->nr_slices && slices[nr].t0 == slices->t0 &&
	       slices[nr].t1 == slices->t1)
		nr++;
	return nr;
}

uint64_t pp_slice_part(const struct pp_slice *slice, uint64_t ns, uint64_t t0, uint64_t t1)
{
	uint64_t length = slice->t1 - slice->t0;

	if (t0 <= slice->t0 && slice->t1 <= t1)
		return ns;
	if (t1 <= t0 || t1 <= slice->t0 || slice->t1 <= t0)
		return 0;
	return pp_scale(ns, MIN(t1, slice->t1) - slice->t0, length) -
	       pp_scale(ns, pp_less(t0, slice->t0), length);
}

const struct pp_value *pp_slice_value(const struct pp_slice *slice, const char *name)
{
	const struct pp_event *event = slice->event;

	for (unsigned int i = 0; event && i < event->nr_values; i++)
		if (event->values[i].name == name)
			return &event->values[i];
	return NULL;
}

uint64_t pp_stall_at(const struct pp_tables *tables, uint64_t time)
{
	const struct pp_stall_reading *stalls = tables->stalls;
	size_t nr = pp_count_until(stalls, tables->nr_stalls, time, time);
	struct pp_stall_reading before = { tables->t0, 0 };

	if (nr)
		before = stalls[nr - 1];
	if (nr == tables->nr_stalls || time <= before.time)
		return before.stall;
	return before.stall + pp_scale(stalls[nr].stall - before.stall, time - before.time,
				       stalls[nr].time - before.time);
}

void pp_add_at_level(GArray *histogram, size_t level, uint64_t ns)
{
	if (ns)
		pp_grown(histogram, uint64_t, level) += ns;
}

GArray *pp_histogram(const struct pp_tables *tables, uint64_t t0, uint64_t t1)
{
	GArray *histogram = g_array_new(FALSE, TRUE, sizeof(uint64_t));

	if (pp_has_switches(tables))
		g_array_set_size(histogram, 1);
	for (size_t i = pp_count_until(tables->intervals, tables->nr_intervals, t1, t0);
	     i < tables->nr_intervals && tables->intervals[i].t0 < t1; i++) {
		const struct pp_interval *interval = &tables->intervals[i];
		const struct pp_slice span = { .t0 = interval->t0, .t1 = interval->t1 };

		for (uint32_t j = 0; j < interval->nr; j++)
			pp_add_at_level(histogram, interval->levels[j].level,
					pp_slice_part(&span, interval->levels[j].ns, t0, t1));
	}
	return histogram;
}
