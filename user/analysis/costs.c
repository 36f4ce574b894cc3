// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/costs.h"
#include "base/dict.h"

#define OWN_SHARE 0.2 /* of the code that larger functions leave, for one to stand alone */
#define MINOR_SHARE 0.25 /* of a wait, for the CPU time of its call to count as part of it */
#define USUAL_SHARE 0.8

static struct pp_cost *item_of(struct pp_dict *items, uint32_t *nr, const char *comm,
			       const struct pp_stack *stack)
{
	struct pp_cost *item, key = { comm, pp_stack_site(stack), .class = PP_COST_CODE };

	for (const struct pp_stack *at = stack; at != key.site; at = at->caller)
		if (!(at->frame->flags & (PP_FRAME_WAIT | PP_FRAME_INLINED)))
			key.call = at;
	if (stack->frame->flags & PP_FRAME_WAIT)
		key.class = stack->frame->offset;
	item = pp_dict_get(items, &key);
	item->id = item->id ?: ++*nr;
	return item;
}

/* Work beside the critical path has some weight too, since it may have taken the path's CPU. */
static void add_slice(struct pp_cost *item, const struct pp_selection *selection,
		      const struct pp_slice *slice, const uint64_t ns[PP_METRICS])
{
	const struct pp_graph *graph = &selection->profile->graph;
	uint64_t weight = ns[PP_METRIC_CPU];

	if (graph->nr_nodes)
		weight = ns[PP_METRIC_CRITICAL] +
			 pp_less(weight, ns[PP_METRIC_CRITICAL]) / (2 * (uint64_t)graph->cpus);
	item->critical += ns[PP_METRIC_CRITICAL];
	item->weight += weight;
	item->estimated += pp_slice_is_estimate(slice) ? weight : 0;
	if (slice->state == PP_STATE_RUNNING &&
	    slice->level <= 1 + pp_graph_spinners(graph, slice->t1))
		item->serial += weight;
}

static void collect(struct pp_costs *costs, const struct pp_selection *selection)
{
	struct pp_selection all = *selection;
	const struct pp_graph *graph = &all.profile->graph;
	struct pp_dict *items = pp_dict_new(struct pp_cost, critical);
	uint64_t ns[PP_METRICS];
	uint32_t nr = 0;

	all.filter = NULL;
	pp_for_each_selected(slice, ns, &all)
		if (slice->who->thread->id && slice->state != PP_STATE_RUNNABLE &&
		    (ns[PP_METRIC_CPU] || ns[PP_METRIC_CRITICAL]) &&
		    !(graph->nr_nodes && pp_slice_spins(slice)))
			add_slice(item_of(items, &nr, slice->who->comm, slice->stack), &all, slice,
				  ns);
	costs->ids = g_new0(uint32_t, graph->activities->len);
	for (uint32_t i = 1; i < graph->activities->len; i++) {
		const struct pp_activity *activity = pp_activity_at(graph, i);

		if (activity->kind <= PP_ACTIVITY_DELAY)
			costs->ids[i] = item_of(items, &nr, activity->comm, activity->stack)->id;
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

	pp_sort_descending(costs->items, struct pp_cost, weight);
	pp_for_each(struct pp_cost, item, costs->items) {
		const struct pp_cost *major = g_hash_table_lookup(majors, item->call);

		if (!major)
			g_hash_table_insert(majors, (void *)item->call, item);
		else if (item->call && item->class == PP_COST_CODE &&
			 item->weight < MINOR_SHARE * major->weight)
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

		if (item->class != PP_COST_CODE || !item->weight)
			continue;
		if (!function->ns)
			g_ptr_array_add(functions, function);
		function->ns += item->weight;
		function_of(programs, item)->ns += item->weight;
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

	collect(&costs, selection);
	absorb_overhead(&costs);
	mark_spread(&costs);
	return costs;
}

void pp_costs_free(const struct pp_costs *costs)
{
	g_array_unref(costs->items);
	g_free(costs->ids);
}

/* Items with the same function, or with the same @comm if they are spread. */
struct group_weight {
	const void *subject;
	uint64_t class;
	uint64_t ns;
};

static struct group_weight *group_of(struct pp_dict *groups, const void *subject, uint64_t class)
{
	return pp_dict_get(groups, &(struct group_weight){ subject, class, 0 });
}

/* What to group @item by at @depth: its function at 0, then each of its callers. */
static const void *subject_of(const struct pp_cost *item, unsigned int depth)
{
	const struct pp_stack *site = item->site;

	if (!depth && (item->spread || site->frame->sym[0] == '['))
		return item->comm;
	while (depth-- && site)
		site = pp_site_caller(site);
	return site ? site->frame : NULL;
}

/* Returns the largest group of @members at @depth, and its time in @ns. */
static GPtrArray *largest_group(const GPtrArray *members, unsigned int depth, uint64_t *ns)
{
	struct pp_dict *groups = pp_dict_new(struct group_weight, ns);
	GPtrArray *chosen = g_ptr_array_new();
	struct group_weight best = {};

	for (size_t i = 0; i < members->len; i++) {
		const struct pp_cost *item = members->pdata[i];
		struct group_weight *group = group_of(groups, subject_of(item, depth), item->class);

		group->ns += item->weight;
		if (group->subject && group->ns > best.ns)
			best = *group;
	}
	for (size_t i = 0; best.ns && i < members->len; i++) {
		struct pp_cost *item = members->pdata[i];

		if (subject_of(item, depth) == best.subject && item->class == best.class)
			g_ptr_array_add(chosen, item);
	}
	pp_dict_free(groups);
	*ns = best.ns;
	return chosen;
}

/*
 * A helper such as a sleep or a copy says little without its caller, so if one caller has most of
 * its time the fix is about that call alone. Returns how many callers the @members now share.
 */
static unsigned int narrow(GPtrArray **members, uint64_t ns)
{
	unsigned int callers = 0;

	for (; callers < PP_MAX_FIX_CALLERS; callers++) {
		uint64_t part;
		g_autoptr(GPtrArray) chosen = largest_group(*members, callers + 1, &part);

		if (part <= (callers ? 0.99 : 0.5) * ns)
			break;
		g_ptr_array_unref(*members);
		*members = g_steal_pointer(&chosen);
		ns = part;
	}
	return callers;
}

struct pp_cost_group pp_take_costs(struct pp_costs *costs)
{
	g_autoptr(GPtrArray) left = g_ptr_array_new();
	struct pp_cost_group group = {};
	uint64_t ns;

	pp_for_each(struct pp_cost, item, costs->items)
		if (!item->taken)
			g_ptr_array_add(left, item);
	group.items = largest_group(left, 0, &ns);
	if (!ns)
		g_clear_pointer(&group.items, g_ptr_array_unref);
	else if (!((struct pp_cost *)group.items->pdata[0])->spread)
		group.callers = narrow(&group.items, ns);
	for (size_t i = 0; ns && i < group.items->len; i++)
		((struct pp_cost *)group.items->pdata[i])->taken = true;
	return group;
}

const struct pp_stack *pp_common_caller(const struct pp_cost_group *costs)
{
	const GPtrArray *members = costs->items;
	struct pp_dict *groups = pp_dict_new(struct group_weight, ns);
	const struct pp_stack *best = NULL;
	uint64_t total = 0;

	for (size_t i = 0; i < members->len; i++)
		total += ((struct pp_cost *)members->pdata[i])->weight;
	for (size_t i = 0; i < members->len; i++) {
		const struct pp_cost *item = members->pdata[i];

		for (const struct pp_stack *site = item->site; site; site = pp_site_caller(site)) {
			struct group_weight *group = group_of(groups, site, PP_COST_CODE);

			group->ns += item->weight;
			if (group->ns >= USUAL_SHARE * total &&
			    (!best || site->depth > best->depth))
				best = site;
		}
	}
	pp_dict_free(groups);
	return best;
}
