// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "analysis/filter.h"
#include "model/frames.h"
#include "model/model.h"
#include "base/table.h"

void pp_filter_clear(struct pp_filter *filter)
{
	g_clear_pointer(&filter->comms, g_strfreev);
	g_clear_pointer(&filter->dsos, g_strfreev);
	g_clear_pointer(&filter->syms, g_strfreev);
	g_clear_pointer(&filter->pids, g_array_unref);
	g_clear_pointer(&filter->tids, g_array_unref);
	while (filter->nr_values)
		g_free(filter->values[--filter->nr_values].typed);
}

void pp_filter_window(const struct pp_profile *profile, const struct pp_filter *filter,
		      uint64_t *t0, uint64_t *t1)
{
	uint64_t elapsed = profile->t1 - profile->t0;

	*t0 = profile->t0 + (filter ? MIN(filter->from, elapsed) : 0);
	*t1 = filter && filter->to ? profile->t0 + MIN(filter->to, elapsed) : profile->t1;
	*t1 = MAX(*t0, *t1);
}

static bool has_name(char *const *names, const char *name)
{
	return !names || g_strv_contains((const char *const *)names, name);
}

static bool has_id(const GArray *ids, uint32_t id)
{
	for (size_t i = 0; ids && i < ids->len; i++)
		if (g_array_index(ids, uint32_t, i) == id)
			return true;
	return !ids;
}

static bool has_values(const struct pp_filter *filter, const struct pp_slice *slice)
{
	for (uint32_t i = 0; i < filter->nr_values; i++) {
		const struct pp_value_range *range = &filter->values[i];
		const struct pp_value *value = pp_slice_value(slice, range->name);

		if (!value || !value->known != range->unknown)
			return false;
		if (value->known && (value->value < range->min || value->value > range->max))
			return false;
	}
	return true;
}

bool pp_filter_accepts(const struct pp_filter *filter, const struct pp_slice *slice)
{
	const struct pp_frame *frame;

	if (!filter)
		return true;
	if (filter->by_level && !(filter->levels[slice->level / 8] & 1 << slice->level % 8))
		return false;
	if (filter->classes &&
	    (!pp_slice_is_wait(slice) || !(filter->classes & 1U << slice->class)))
		return false;
	if (!has_name(filter->comms, slice->who->comm) || !has_id(filter->pids, slice->who->pid) ||
	    !has_id(filter->tids, slice->who->tid) || !has_values(filter, slice))
		return false;
	if (!filter->dsos && !filter->syms)
		return true;
	frame = pp_stack_symbol(slice->stack)->frame;
	return has_name(filter->syms, frame->sym) &&
	       (has_name(filter->dsos, pp_frame_dso(frame)) || has_name(filter->dsos, frame->dso));
}

bool pp_filter_accepts_event(const struct pp_profile *profile, const struct pp_filter *filter,
			     const struct pp_event *event)
{
	struct pp_slice slice = { .who = event->who, .event = event, .level = event->level };
	uint64_t t0, t1, began = event->time;

	if (event->kind == PP_EVENT_CLOCKS)
		return false;
	slice.stack = pp_profile_functions(profile, event->stack);
	if (event->kind == PP_EVENT_WAIT) {
		began -= pp_pause_ns(event->pause);
		slice.class = event->pause->class;
		slice.stack = pp_stacks_push(profile->stacks, slice.stack,
					     profile->model->wait_frames[slice.class]);
	}
	pp_filter_window(profile, filter, &t0, &t1);
	return event->time >= t0 && began <= t1 && pp_filter_accepts(filter, &slice);
}

bool pp_filter_weigh(const struct pp_profile *profile, const struct pp_filter *filter,
		     const struct pp_slice *slice, uint64_t ns[PP_METRICS])
{
	uint64_t t0, t1, any = 0;

	pp_filter_window(profile, filter, &t0, &t1);
	if (slice->t1 < t0 || slice->t0 > t1 || !pp_filter_accepts(filter, slice)) {
		memset(ns, 0, PP_METRICS * sizeof(*ns));
		return false;
	}
	for (int metric = 0; metric < PP_METRICS; metric++) {
		ns[metric] = pp_slice_part(slice, pp_slice_ns(slice, metric), t0, t1);
		any |= ns[metric];
	}
	return any;
}

void pp_filter_total(const struct pp_profile *profile, const struct pp_filter *filter,
		     uint64_t total[PP_METRICS])
{
	uint64_t ns[PP_METRICS];

	memset(total, 0, sizeof(ns));
	for (size_t i = 0; i < profile->nr_slices; i++)
		if (pp_filter_weigh(profile, filter, &profile->slices[i], ns))
			pp_add_metrics(total, ns);
}

GArray *pp_sum_stacks(const struct pp_profile *profile, const struct pp_filter *filter)
{
	struct pp_table *sums =
		pp_table_new(sizeof(struct pp_stack_sum), offsetof(struct pp_stack_sum, ns));

	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];
		struct pp_stack_sum new = { slice->who->comm, .stack = slice->stack }, *sum;

		if (!pp_filter_weigh(profile, filter, slice, new.ns))
			continue;
		sum = pp_table_get(sums, &new);
		pp_add_metrics(sum->ns, new.ns);
	}
	return pp_table_finish(sums);
}
