// SPDX-License-Identifier: GPL-2.0-only
/*
 * Groups the critical path into things that a person could fix, and bounds what each could save.
 * A group is a function or a wait; the functions that are each a small part of their program are
 * taken together.
 */
#include "analysis/costs.h"
#include "analysis/fixes.h"
#include "base/dict.h"

#define LEAST_RUNNING 0.05 /* of code's time, for its queueing to be its own doing */
#define USUAL_SHARE 0.8
#define LEAST_SHARE 0.01 /* of the elapsed time, to be worth naming */
#define CROWDED_SHARE 0.4 /* spent behind the target's own threads, for CPUs to come first */

/* Items with the same function, or with the same @comm if they are spread. */
struct cost_group {
	const void *subject;
	uint64_t class;
	uint64_t ns;
};

static struct cost_group *group_of(struct pp_dict *groups, const void *subject, uint64_t class)
{
	return pp_dict_get(groups, &(struct cost_group){ subject, class, 0 });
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
	struct pp_dict *groups = pp_dict_new(struct cost_group, ns);
	GPtrArray *chosen = g_ptr_array_new();
	struct cost_group best = {};

	for (size_t i = 0; i < members->len; i++) {
		const struct pp_cost *item = members->pdata[i];
		struct cost_group *group = group_of(groups, subject_of(item, depth), item->class);

		group->ns += item->weight.ns;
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

/* The innermost call that holds most of the @total time of @members, or NULL. */
static const struct pp_stack *common_caller(const GPtrArray *members, uint64_t total)
{
	struct pp_dict *groups = pp_dict_new(struct cost_group, ns);
	const struct pp_stack *best = NULL;

	for (size_t i = 0; i < members->len; i++) {
		const struct pp_cost *item = members->pdata[i];

		for (const struct pp_stack *site = item->site; site; site = pp_site_caller(site)) {
			struct cost_group *group = group_of(groups, site, PP_COST_CODE);

			group->ns += item->weight.ns;
			if (group->ns >= USUAL_SHARE * total &&
			    (!best || site->depth > best->depth))
				best = site;
		}
	}
	pp_dict_free(groups);
	return best;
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

static struct pp_fix describe(const struct pp_profile *profile, const struct pp_costs *costs,
			      const GPtrArray *members, unsigned int callers, uint64_t elapsed)
{
	const struct pp_cost *largest = members->pdata[0];
	struct pp_weight sum = {};
	const struct pp_stack *site;
	struct pp_fix fix;

	for (size_t i = 0; i < members->len; i++) {
		struct pp_cost *item = members->pdata[i];

		item->taken = true;
		sum.ns += item->weight.ns;
		sum.running += item->weight.running;
		sum.serial += item->weight.serial;
		sum.estimated += item->weight.estimated;
		sum.final += item->weight.final;
		if (item->weight.ns > largest->weight.ns)
			largest = item;
	}
	fix = (struct pp_fix){ .comm = largest->comm, .spread = largest->spread, .saving = sum.ns };
	fix.estimated = (double)sum.estimated / sum.ns;
	site = fix.spread ? common_caller(members, sum.ns) : largest->site;
	for (unsigned int i = 0; site && i <= callers; site = pp_site_caller(site))
		fix.path[i++] = site->frame;
	if (!profile->path.nr_segments) {
		fix.kind = PP_FIX_CODE;
		return fix;
	}
	/* Whatever else gets faster, the last thread still has the rest of its own work to do. */
	fix.saving = MIN(fix.saving, pp_less(elapsed, costs->final_work - sum.final));
	if (largest->class != PP_COST_CODE) {
		fix.kind = PP_FIX_WAIT;
		fix.class = largest->class;
	} else {
		fix.kind = sum.serial * 2 >= sum.running ? PP_FIX_SERIAL : PP_FIX_PARALLEL;
		if (sum.running < LEAST_RUNNING * sum.ns)
			fix.saving = MIN(fix.saving, sum.running);
	}
	return fix;
}

static bool next_fix(const struct pp_profile *profile, struct pp_costs *costs, uint64_t elapsed,
		     struct pp_fix *fix)
{
	g_autoptr(GPtrArray) left = g_ptr_array_new();
	g_autoptr(GPtrArray) members = NULL;
	unsigned int callers = 0;
	uint64_t ns;

	pp_for_each(struct pp_cost, item, costs->items)
		if (!item->taken)
			g_ptr_array_add(left, item);
	members = largest_group(left, 0, &ns);
	if (!ns)
		return false;
	if (!((struct pp_cost *)members->pdata[0])->spread)
		callers = narrow(&members, ns);
	*fix = describe(profile, costs, members, callers, elapsed);
	return true;
}

size_t pp_find_fixes(const struct pp_selection *selection, struct pp_fix best[PP_MAX_FIXES])
{
	g_autoptr(GArray) fixes = g_array_new(FALSE, FALSE, sizeof(struct pp_fix));
	struct pp_fix fix, cpus = { .kind = PP_FIX_CPUS, .comm = "" };
	struct pp_costs costs = pp_find_costs(selection);
	uint64_t elapsed = pp_selection_elapsed(selection);
	size_t nr = 0;
	bool crowded;

	/* Narrowing and bounding change the order, so look at more than will be shown. */
	while (fixes->len < 2 * PP_MAX_FIXES && next_fix(selection->profile, &costs, elapsed, &fix))
		g_array_append_val(fixes, fix);
	g_array_unref(costs.items);

	/* Code that mostly queues behind itself always seems to be worth more than CPUs are. */
	cpus.saving = costs.queued;
	crowded = pp_less(costs.queued, costs.stalled) > CROWDED_SHARE * elapsed;
	if (!crowded)
		g_array_append_val(fixes, cpus);
	pp_sort_descending(fixes, struct pp_fix, saving);
	if (crowded)
		g_array_prepend_val(fixes, cpus);
	pp_for_each(const struct pp_fix, each, fixes)
		if (nr < PP_MAX_FIXES && each->saving > LEAST_SHARE * elapsed)
			best[nr++] = *each;
	return nr;
}

const char *pp_fix_kind_name(enum pp_fix_kind kind)
{
	static const char *const names[] = { "serial", "parallel", "code", "wait", "cpus" };

	return names[kind];
}
