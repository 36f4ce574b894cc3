// SPDX-License-Identifier: GPL-2.0-only
/* Takes the heaviest groups of costs, and ranks them by replays in which each takes no time. */
#include <string.h>

#include "analysis/fixes.h"
#include "analysis/replay/predict.h"

#define NOTABLE_SHARE 0.05 /* of the elapsed time, for a gain from fixing things together */
#define EXTRA_CANDIDATES 4

struct fix_candidate {
	struct pp_fix fix;
	struct pp_cost_group group; /* without items for PP_FIX_CPUS */
	uint64_t critical;
};

struct fix_finder {
	const struct pp_selection *selection;
	const struct pp_graph *graph;
	uint64_t elapsed;
	struct pp_costs costs;
	struct pp_predictor predictor;
	GArray *candidates;
};

/* The weight of the calls of the group's function that are not in the group. */
static uint64_t weight_elsewhere(const struct pp_costs *costs, const struct pp_cost *member,
				 uint64_t own)
{
	uint64_t all = 0;

	pp_for_each(const struct pp_cost, item, costs->items)
		all += item->site->frame == member->site->frame && item->class == member->class ?
			       item->weight :
			       0;
	return pp_less(all, own);
}

static struct fix_candidate describe(const struct fix_finder *finder, struct pp_cost_group group)
{
	const struct pp_cost *largest = group.items->pdata[0];
	struct pp_cost sum = {};
	const struct pp_stack *site;
	struct pp_fix fix;

	for (size_t i = 0; i < group.items->len; i++) {
		const struct pp_cost *item = group.items->pdata[i];

		sum.critical += item->critical;
		sum.weight += item->weight;
		sum.serial += item->serial;
		sum.estimated += item->estimated;
		if (item->weight > largest->weight)
			largest = item;
	}
	fix = (struct pp_fix){ .comm = largest->comm,
			       .spread = largest->spread,
			       .saving = sum.weight };
	fix.least = fix.most = fix.saving;
	fix.estimated = (double)sum.estimated / sum.weight;
	fix.partial = group.callers && weight_elsewhere(&finder->costs, largest, sum.weight) >
					       PP_LEAST_SAVING * finder->elapsed;
	site = fix.spread ? pp_common_caller(&group) : largest->site;
	for (unsigned int i = 0; site && i <= group.callers; site = pp_site_caller(site))
		fix.path[i++] = site->frame;
	if (!finder->graph->nr_nodes) {
		fix.kind = PP_FIX_CODE;
	} else if (largest->class != PP_COST_CODE) {
		fix.kind = PP_FIX_WAIT;
		fix.class = largest->class;
	} else {
		fix.kind = sum.serial * 2 >= sum.weight ? PP_FIX_SERIAL : PP_FIX_PARALLEL;
	}
	return (struct fix_candidate){ fix, group, sum.critical };
}

/* In which the @nr candidates take no time. Free its @kept. */
static struct pp_scenario remove_all(const struct fix_finder *finder,
				     const struct fix_candidate *candidates, size_t nr)
{
	struct pp_scenario scenario = pp_scenario_new(finder->graph);
	bool *removed = g_new0(bool, finder->costs.items->len + 1);

	for (; nr--; candidates++) {
		const GPtrArray *items = candidates->group.items;

		for (size_t i = 0; items && i < items->len; i++)
			removed[((struct pp_cost *)items->pdata[i])->id] = true;
		scenario.cpus = items ? scenario.cpus : PP_ENOUGH_CPUS;
	}
	for (size_t i = 0; i < finder->graph->activities->len; i++)
		scenario.kept[i] = !removed[finder->costs.ids[i]];
	scenario.t0 = finder->selection->t0;
	scenario.t1 = finder->selection->t1;
	g_free(removed);
	return scenario;
}

/* With @limits, also gives what holds the run up then. */
static uint64_t saving_of(const struct fix_finder *finder, const struct fix_candidate *candidates,
			  size_t nr, uint64_t **limits)
{
	struct pp_scenario scenario = remove_all(finder, candidates, nr);
	uint64_t saving = pp_predict_saving(&finder->predictor, &scenario);

	if (limits)
		*limits = pp_find_limits(&finder->predictor, &scenario);
	g_free(scenario.kept);
	return MIN(saving, finder->elapsed);
}

static void add_range(const struct fix_finder *finder, struct fix_candidate *candidate)
{
	struct pp_scenario scenario = remove_all(finder, candidate, 1);
	struct pp_prediction range = pp_predict(&finder->predictor, &scenario);
	struct pp_fix *fix = &candidate->fix;

	fix->least = pp_less(fix->saving, range.high - range.ns);
	fix->most = MIN(fix->saving + range.ns - range.low, finder->elapsed);
	g_free(scenario.kept);
}

/* A replay has the same CPUs throughout, so within a window they can only save its queueing. */
static void add_cpus(struct fix_finder *finder)
{
	const struct pp_selection *selection = finder->selection;
	struct fix_candidate cpus = { .fix = { .kind = PP_FIX_CPUS, .comm = "" } };
	uint64_t queued = 0, all = selection->profile->queued[PP_METRIC_CRITICAL];

	pp_for_each_slice(slice, selection->profile)
		if (slice->state == PP_STATE_RUNNABLE)
			queued += pp_slice_part(
				slice,
				pp_slice_ns(&selection->profile->blame, slice, PP_METRIC_CRITICAL),
				selection->t0, selection->t1);
	if (queued <= PP_LEAST_SAVING * finder->elapsed)
		return;
	cpus.fix.saving = pp_scale(saving_of(finder, &cpus, 1, NULL), queued, all);
	g_array_append_val(finder->candidates, cpus);
}

/* What a candidate must save to be among the @wanted best so far. */
static uint64_t to_beat(const struct fix_finder *finder, size_t wanted)
{
	uint64_t least = PP_LEAST_SAVING * finder->elapsed;

	pp_sort_descending(finder->candidates, struct fix_candidate, fix.saving);
	if (finder->candidates->len < wanted)
		return least;
	return MAX(least,
		   g_array_index(finder->candidates, struct fix_candidate, wanted - 1).fix.saving);
}

/* By the way that weights are made, nothing saves more than twice its own. */
static void list_candidates(struct fix_finder *finder, size_t wanted)
{
	struct pp_cost_group group;

	while (finder->candidates->len < wanted + EXTRA_CANDIDATES &&
	       (group = pp_take_costs(&finder->costs)).items) {
		struct fix_candidate candidate = describe(finder, group);

		if (finder->graph->nr_nodes && 2 * candidate.fix.saving > to_beat(finder, wanted))
			candidate.fix.saving = saving_of(finder, &candidate, 1, NULL);
		g_array_append_val(finder->candidates, candidate);
	}
	if (finder->graph->nr_nodes)
		add_cpus(finder);
}

/* The heaviest group on the chain that @limits describes. It has no items if there is none. */
static struct fix_candidate find_partner(struct fix_finder *finder, const uint64_t *limits)
{
	g_autoptr(GArray) before = g_array_copy(finder->costs.items);
	uint64_t *weights = g_new0(uint64_t, before->len + 1);
	struct fix_candidate partner = {};
	struct pp_cost_group group;

	for (size_t i = 0; i < finder->graph->activities->len; i++)
		weights[finder->costs.ids[i]] += limits[i];
	pp_for_each(struct pp_cost, item, finder->costs.items) {
		item->serial = pp_scale(weights[item->id], item->serial, item->weight);
		item->estimated = pp_scale(weights[item->id], item->estimated, item->weight);
		item->weight = weights[item->id];
		item->taken = false;
	}
	group = pp_take_costs(&finder->costs);
	if (group.items)
		partner = describe(finder, group);
	memcpy(finder->costs.items->data, before->data, before->len * sizeof(struct pp_cost));
	g_free(weights);
	return partner;
}

/* What saves far less than its time on the critical path has a rival close behind it. */
static bool is_hidden(const struct fix_finder *finder, uint64_t critical, uint64_t saving)
{
	return 2 * saving < critical && critical - saving > NOTABLE_SHARE * finder->elapsed;
}

static void find_partners(struct fix_finder *finder, const struct fix_candidate *first,
			  struct pp_fixes *fixes)
{
	struct fix_candidate partners[PP_MAX_PARTNERS] = { *first };
	uint64_t *limits, together = saving_of(finder, partners, 1, &limits), apart = together;
	size_t nr = 1;

	for (; nr < PP_MAX_PARTNERS && is_hidden(finder, first->critical, together); nr++) {
		partners[nr] = find_partner(finder, limits);
		if (!partners[nr].group.items)
			break;
		g_free(limits);
		partners[nr].fix.saving = saving_of(finder, &partners[nr], 1, NULL);
		apart += partners[nr].fix.saving;
		together = saving_of(finder, partners, nr + 1, &limits);
	}
	if (together > apart + NOTABLE_SHARE * finder->elapsed) {
		fixes->nr_partners = nr;
		fixes->together = together;
	}
	for (size_t i = 0; i < nr; i++) {
		if (fixes->nr_partners)
			add_range(finder, &partners[i]);
		fixes->partners[i] = partners[i].fix;
		if (i)
			g_ptr_array_unref(partners[i].group.items);
	}
	g_free(limits);
}

static void choose(struct fix_finder *finder, size_t wanted, struct pp_fixes *fixes)
{
	struct fix_candidate *all = (struct fix_candidate *)finder->candidates->data,
			     *hidden = NULL;
	bool explains = finder->graph->nr_nodes && wanted <= PP_SHOWN_FIXES;

	pp_sort_descending(finder->candidates, struct fix_candidate, fix.saving);
	pp_for_each(struct fix_candidate, candidate, finder->candidates) {
		if (is_hidden(finder, candidate->critical, candidate->fix.saving) &&
		    (!hidden || candidate->critical > hidden->critical))
			hidden = candidate;
		if (fixes->nr == wanted ||
		    candidate->fix.saving <= PP_LEAST_SAVING * finder->elapsed)
			continue;
		if (explains)
			add_range(finder, candidate);
		fixes->combined += candidate->fix.saving;
		fixes->best[fixes->nr++] = candidate->fix;
	}
	if (explains && fixes->nr > 1)
		fixes->combined = saving_of(finder, all, fixes->nr, NULL);
	if (explains && hidden && (wanted > 1 || !fixes->nr))
		find_partners(finder, hidden, fixes);
}

struct pp_fixes pp_find_fixes(const struct pp_selection *selection, size_t wanted)
{
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct fix_candidate));
	struct fix_finder finder = { selection, &selection->profile->graph,
				     pp_selection_elapsed(selection), pp_find_costs(selection),
				     .candidates = candidates };
	struct pp_fixes fixes = {};

	if (finder.graph->nr_nodes)
		finder.predictor = pp_predictor_new(finder.graph);
	list_candidates(&finder, wanted);
	choose(&finder, wanted, &fixes);
	pp_for_each(struct fix_candidate, candidate, candidates)
		g_clear_pointer(&candidate->group.items, g_ptr_array_unref);
	if (finder.graph->nr_nodes)
		pp_predictor_free(&finder.predictor);
	pp_costs_free(&finder.costs);
	return fixes;
}

const char *pp_fix_kind_name(enum pp_fix_kind kind)
{
	static const char *const names[] = { "serial", "parallel", "code", "wait", "cpus" };

	return names[kind];
}
