// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "analysis/selection.h"
#include "base/dict.h"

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

/* Whatever its time. */
static bool accepts(const struct pp_filter *filter, const struct pp_slice *slice)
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

static bool accepts_event(const struct pp_selection *selection, const struct pp_event *event)
{
	struct pp_functions *functions = selection->tables->functions;
	struct pp_slice slice = { .who = event->who, .event = event, .level = event->level };
	uint64_t began = event->kind == PP_EVENT_WAIT ? pp_wait_began(event) : event->time;

	if (event->kind == PP_EVENT_CLOCKS || event->time < selection->t0 || began > selection->t1)
		return false;
	slice.stack = pp_functions_of(functions, event->stack);
	if (event->kind == PP_EVENT_WAIT) {
		slice.class = event->offcpu->class;
		slice.stack = pp_functions_wait(functions, slice.stack, slice.class);
	}
	return accepts(selection->filter, &slice);
}

GPtrArray *pp_selected_events(const struct pp_selection *selection)
{
	const struct pp_tables *tables = selection->tables;
	GPtrArray *events = g_ptr_array_new();

	for (size_t i = 0; i < tables->nr_threads; i++) {
		const struct pp_thread *thread = tables->threads[i];

		for (size_t j = 0; j < thread->nr_events; j++)
			if (accepts_event(selection, &thread->events[j]))
				g_ptr_array_add(events, (void *)&thread->events[j]);
	}
	pp_sort_pointers(events, struct pp_event, time);
	return events;
}

bool pp_weigh(const struct pp_selection *selection, const struct pp_slice *slice,
	      uint64_t ns[PP_METRICS])
{
	uint64_t t0 = selection->t0, t1 = selection->t1, any = 0;

	if (slice->t1 < t0 || slice->t0 > t1 || !accepts(selection->filter, slice))
		return false;
	for (int metric = 0; metric < PP_METRICS; metric++) {
		ns[metric] = pp_slice_ns(&selection->profile->blame, slice, metric);
		if (slice->t0 < t0 || slice->t1 > t1)
			ns[metric] = pp_slice_part(slice, ns[metric], t0, t1);
		any |= ns[metric];
	}
	return any;
}

struct pp_selection pp_select(const struct pp_profile *profile, const struct pp_filter *filter)
{
	uint64_t t0 = profile->tables->t0, elapsed = profile->tables->t1 - t0, ns[PP_METRICS];
	uint64_t from = filter ? MIN(filter->from, elapsed) : 0;
	uint64_t to = filter && filter->to ? MIN(filter->to, elapsed) : elapsed;
	struct pp_selection selection = { profile, profile->tables, filter, .t0 = t0 + from,
					  .t1 = t0 + MAX(from, to) };

	if (!filter) {
		memcpy(selection.total, profile->total, sizeof(selection.total));
		memcpy(selection.doubts, profile->doubts, sizeof(selection.doubts));
		return selection;
	}
	pp_for_each_selected(slice, ns, &selection) {
		pp_add_metrics(selection.total, ns);
		pp_add_doubts(selection.doubts, slice, ns);
	}
	return selection;
}

GArray *pp_sum_stacks(const struct pp_selection *selection)
{
	struct pp_dict *sums = pp_dict_new(struct pp_stack_sum, ns);
	uint64_t ns[PP_METRICS];

	pp_for_each_selected(slice, ns, selection) {
		struct pp_stack_sum key = { slice->who->comm, .stack = slice->stack };
		struct pp_stack_sum *sum = pp_dict_get(sums, &key);

		pp_add_metrics(sum->ns, ns);
	}
	return pp_dict_finish(sums);
}
