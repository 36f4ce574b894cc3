// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/costs.h"
#include "base/dict.h"

#define OWN_SHARE 0.2 /* of the code that larger functions leave, for one to stand alone */
#define MINOR_SHARE 0.25 /* of a wait, for the CPU time of its call to count as part of it */

static bool is_own_work(const struct pp_slice *slice)
{
	const struct pp_offcpu_wait *offcpu = slice->event ? slice->event->offcpu : NULL;

	if (slice->state != PP_STATE_BLOCKED)
		return slice->state == PP_STATE_RUNNING;
	return offcpu && offcpu->waker_kind == PP_WAKER_TIMER && slice->class == PP_WAIT_SLEEP;
}

/* Removing code, or a timed or a device's wait, also removes the queueing that comes with it. */
static bool queues_for_its_code(const struct pp_graph *graph, const struct pp_slice *slice)
{
	return slice->event && slice->event->stack && !pp_dependency_of(graph, slice->event)->waker;
}

static void add_slice(struct pp_costs *costs, struct pp_dict *items, const struct pp_slice *slice,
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
	else if (slice->state == PP_STATE_RUNNABLE && slice->event && slice->event->offcpu->blocked)
		key.class = slice->event->offcpu->class;
	item = pp_dict_get(items, &key);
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
	struct pp_dict *items = pp_dict_new(struct pp_cost, weight);
	bool has_path = profile->path.nr_segments;
	const struct pp_thread *final = has_path ? profile->graph.final : NULL;

	pp_for_each_slice(slice, profile) {
		uint64_t ns = pp_slice_ns(&profile->blame, slice,
					  has_path ? PP_METRIC_CRITICAL : PP_METRIC_CPU);
		uint64_t own =
			final && slice->who->thread == final && is_own_work(slice) ? slice->ns : 0;

		ns = pp_slice_part(slice, ns, t0, t1);
		own = pp_slice_part(slice, own, t0, t1);
		if (!slice->who->thread->id || !(ns || own))
			continue;
		if (slice->state == PP_STATE_RUNNABLE) {
			uint64_t stall = pp_slice_ns(&profile->blame, slice, PP_METRIC_WALL);

			costs->queued += ns;
			costs->stalled += pp_slice_part(slice, stall, t0, t1);
		}
		if (slice->state != PP_STATE_RUNNABLE ||
		    queues_for_its_code(&profile->graph, slice))
			add_slice(costs, items, slice, ns, own);
	}
	costs->items = pp_dict_finish(items);
}

/*
 * The call that waits also runs for a moment, and that time goes when the call goes. Nothing else
 * changes its class: neither the function's own code nor another wait.
 */
static void absorb_overhead(struct pp_costs *costs)
{
	g_autoptr(GHashTable) majors = g_hash_table_new(NULL, NULL);

	pp_sort_descending(costs->items, struct pp_cost, weight.ns);
	pp_for_each(struct pp_cost, item, costs->items) {
		const struct pp_cost *major = g_hash_table_lookup(majors, item->call);

		if (!major)
			g_hash_table_insert(majors, (void *)item->call, item);
		else if (item->call && item->class == PP_COST_CODE &&
			 item->weight.ns < MINOR_SHARE * major->weight.ns)
			item->class = major->class;
	}
}

/* All the calls of one function in one program. */
struct function_cost {
	const char *comm;
	const struct pp_frame *frame;
	uint64_t ns;
	bool spread;
};

static struct function_cost *function_of(struct pp_dict *functions, const struct pp_cost *item)
{
	return pp_dict_get(functions,
			   &(struct function_cost){ item->comm, .frame = item->site->frame });
}

static void mark_spread(struct pp_costs *costs)
{
	struct pp_dict *programs =
		pp_dict_new_sized(sizeof(struct function_cost), sizeof(const char *));
	struct pp_dict *table = pp_dict_new(struct function_cost, ns);
	g_autoptr(GPtrArray) functions = g_ptr_array_new();

	pp_for_each(const struct pp_cost, item, costs->items) {
		struct function_cost *function = function_of(table, item);

		if (item->class != PP_COST_CODE || !item->weight.ns)
			continue;
		if (!function->ns)
			g_ptr_array_add(functions, function);
		function->ns += item->weight.ns;
		function_of(programs, item)->ns += item->weight.ns;
	}
	pp_sort_pointers_descending(functions, struct function_cost, ns);
	for (size_t i = 0; i < functions->len; i++) {
		struct function_cost *function = functions->pdata[i];
		struct function_cost *left = pp_dict_get(programs, function);

		function->spread = function->ns < OWN_SHARE * left->ns;
		left->ns -= function->spread ? 0 : function->ns;
	}
	pp_for_each(struct pp_cost, item, costs->items)
		item->spread = item->class == PP_COST_CODE && function_of(table, item)->spread;
	pp_dict_free(table);
	pp_dict_free(programs);
}

struct pp_costs pp_find_costs(const struct pp_selection *selection)
{
	struct pp_costs costs = {};

	collect(&costs, selection->profile, selection->t0, selection->t1);
	absorb_overhead(&costs);
	mark_spread(&costs);
	return costs;
}
