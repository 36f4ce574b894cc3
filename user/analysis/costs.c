// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/costs.h"
#include "model/frames.h"
#include "model/model.h"
#include "base/table.h"

#define OWN_SHARE 0.2 /* of the code that larger functions leave, for one to stand alone */
#define MINOR_SHARE 0.25 /* of a wait, for the CPU time of its call to count as part of it */

static bool is_own_work(const struct pp_slice *slice)
{
	const struct pp_pause *pause = slice->event ? slice->event->pause : NULL;

	if (slice->state != PP_STATE_BLOCKED)
		return slice->state == PP_STATE_RUNNING;
	return pause && pause->waker_kind == PP_WAKER_TIMER && slice->class == PP_WAIT_SLEEP;
}

/* Removing code, or a timed or a device's wait, also removes the queueing that comes with it. */
static bool queues_for_its_code(const struct pp_slice *slice)
{
	return slice->event && slice->event->stack && !slice->event->pause->waker;
}

static void add_slice(struct pp_costs *costs, struct pp_table *items, const struct pp_slice *slice,
		      uint64_t ns, uint64_t final)
{
	struct pp_cost key = { slice->who->comm, pp_stack_site(slice->stack),
			       .class = PP_COST_CODE };
	struct pp_cost *item;

	for (const struct pp_stack *at = slice->stack; at != key.site; at = at->caller)
		if (!(at->frame->flags & (PP_FRAME_WAIT | PP_FRAME_INLINED)))
			key.call = at;
	if (slice->state == PP_STATE_BLOCKED)
		key.class = slice->class;
	else if (slice->state == PP_STATE_RUNNABLE && slice->event && slice->event->pause->blocked)
		key.class = slice->event->pause->class;
	item = pp_table_get(items, &key);
	item->weight.ns += ns;
	item->weight.estimated += pp_slice_is_estimate(slice) ? ns : 0;
	item->weight.final += final;
	costs->final_work += final;
	if (slice->state == PP_STATE_RUNNING) {
		item->weight.running += ns;
		item->weight.serial += slice->level == 1 ? ns : 0;
	}
}

static void collect(struct pp_costs *costs, const struct pp_profile *profile, uint64_t t0,
		    uint64_t t1)
{
	struct pp_table *items =
		pp_table_new(sizeof(struct pp_cost), offsetof(struct pp_cost, weight));
	const struct pp_thread *final = profile->path ? pp_final_thread(profile) : NULL;

	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];
		uint64_t ns = profile->path ? slice->critical : pp_slice_ns(slice, PP_METRIC_CPU);
		uint64_t own =
			final && slice->who->thread == final && is_own_work(slice) ? slice->ns : 0;

		ns = pp_slice_part(slice, ns, t0, t1);
		own = pp_slice_part(slice, own, t0, t1);
		if (!slice->who->thread->id || !(ns || own))
			continue;
		if (slice->state == PP_STATE_RUNNABLE) {
			costs->queued += ns;
			costs->stalled += pp_slice_part(slice, slice->wall, t0, t1);
		}
		if (slice->state != PP_STATE_RUNNABLE || queues_for_its_code(slice))
			add_slice(costs, items, slice, ns, own);
	}
	costs->items = pp_table_finish(items);
}

static int by_weight(const void *left, const void *right)
{
	const struct pp_cost *a = left, *b = right;

	return (a->weight.ns < b->weight.ns) - (a->weight.ns > b->weight.ns);
}

/*
 * The call that waits also runs for a moment, and that time goes when the call goes. Nothing else
 * changes its class: neither the function's own code nor another wait.
 */
static void absorb_overhead(struct pp_costs *costs)
{
	g_autoptr(GHashTable) majors = g_hash_table_new(NULL, NULL);

	g_array_sort(costs->items, by_weight);
	for (size_t i = 0; i < costs->items->len; i++) {
		struct pp_cost *item = &g_array_index(costs->items, struct pp_cost, i);
		const struct pp_cost *major = g_hash_table_lookup(majors, item->call);

		if (!major)
			g_hash_table_insert(majors, (void *)item->call, item);
		else if (item->call && item->class == PP_COST_CODE &&
			 item->weight.ns < MINOR_SHARE * major->weight.ns)
			item->class = major->class;
	}
}

/* All the calls of one function in one program. */
struct function {
	const char *comm;
	const struct pp_frame *frame;
	uint64_t ns;
	bool spread;
};

static struct function *function_of(struct pp_table *functions, const struct pp_cost *item)
{
	return pp_table_get(functions,
			    &(struct function){ item->comm, .frame = item->site->frame });
}

static int by_function_time(const void *left, const void *right)
{
	const struct function *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

static void mark_spread(struct pp_costs *costs)
{
	struct pp_table *programs = pp_table_new(sizeof(struct function), sizeof(const char *));
	struct pp_table *table =
		pp_table_new(sizeof(struct function), offsetof(struct function, ns));
	g_autoptr(GPtrArray) functions = g_ptr_array_new();

	for (size_t i = 0; i < costs->items->len; i++) {
		const struct pp_cost *item = &g_array_index(costs->items, struct pp_cost, i);
		struct function *function = function_of(table, item);

		if (item->class != PP_COST_CODE || !item->weight.ns)
			continue;
		if (!function->ns)
			g_ptr_array_add(functions, function);
		function->ns += item->weight.ns;
		function_of(programs, item)->ns += item->weight.ns;
	}
	g_ptr_array_sort(functions, by_function_time);
	for (size_t i = 0; i < functions->len; i++) {
		struct function *function = functions->pdata[i];
		struct function *left = pp_table_get(programs, function);

		function->spread = function->ns < OWN_SHARE * left->ns;
		left->ns -= function->spread ? 0 : function->ns;
	}
	for (size_t i = 0; i < costs->items->len; i++) {
		struct pp_cost *item = &g_array_index(costs->items, struct pp_cost, i);

		item->spread = item->class == PP_COST_CODE && function_of(table, item)->spread;
	}
	pp_table_free(table);
	pp_table_free(programs);
}

struct pp_costs pp_find_costs(const struct pp_profile *profile, uint64_t t0, uint64_t t1)
{
	struct pp_costs costs = {};

	collect(&costs, profile, t0, t1);
	absorb_overhead(&costs);
	mark_spread(&costs);
	return costs;
}
