// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where waits are known only by their sums, nothing says in which order threads ran. Those that
 * wake each other there are a team, and a team keeps one pace for a short while.
 */
#include "base/dict.h"
#include "model/infer/rules.h"

#define PACE_PERIODS 32

struct pace_place {
	uint64_t team, slot;
	uint32_t index;
	uint64_t t0, t1;
};

struct team_member {
	uint32_t leader;
	bool joined;
};

static uint32_t team_of(struct team_member *members, uint32_t thread)
{
	while (members[thread].leader != thread)
		thread = members[thread].leader = members[members[thread].leader].leader;
	return thread;
}

static struct team_member *find_teams(const struct pp_draft *draft)
{
	struct team_member *members = g_new0(struct team_member, draft->tables->nr_threads);
	const struct pp_graph *graph = draft->graph;

	pp_for_each_thread(thread, draft)
		members[thread->index].leader = thread->index;
	pp_for_each_thread(thread, draft) {
		pp_for_each(const struct pp_pause, pause, pp_life_of(draft, thread)->pauses) {
			if (!pause->waker || pp_is_long_wait(pause->event) ||
			    !graph->nodes[pp_node_from(graph, thread, pause->began)].blurred)
				continue;
			members[team_of(members, thread->index)].leader =
				team_of(members, pause->waker->index);
			members[thread->index].joined = members[pause->waker->index].joined = true;
		}
	}
	return members;
}

static void add_node(struct pp_graph *graph, struct pp_pace *pace, const struct pp_node *node)
{
	const struct pp_mix *mix = pp_mix_at(graph, node->mix);

	pace->queued += node->queued;
	pp_for_each_part(part, graph, mix) {
		const struct pp_activity *activity = pp_activity_at(graph, part->activity);
		uint64_t ns = pp_scale(pp_node_ns(node), part->weight, mix->weight);

		if (activity->kind == PP_ACTIVITY_RUNS)
			pace->running += ns;
		if (activity->kind != PP_ACTIVITY_COUPLED)
			continue;
		graph->findings.coupled += ns;
		if (activity->stack->frame->offset == PP_WAIT_CPU)
			pace->queued += ns;
	}
}

static double mean_level(const struct pp_graph *graph, uint64_t t0, uint64_t t1)
{
	g_autoptr(GArray) histogram = pp_histogram(graph->tables, t0, t1);
	double sum = 0;

	for (size_t level = 1; level < histogram->len; level++)
		sum += (double)level * g_array_index(histogram, uint64_t, level);
	return MIN(sum / MAX(t1 - t0, 1), graph->cpus);
}

void pp_make_paces(struct pp_draft *draft)
{
	struct pp_dict *dict = pp_dict_new(struct pace_place, index);
	struct team_member *members = find_teams(draft);
	struct pp_graph *graph = draft->graph;
	g_autoptr(GArray) places = NULL;

	for (struct pp_node *node = graph->nodes + 1; node->thread; node++) {
		uint32_t thread = node->thread->index;
		struct pace_place *place, key;

		if (node->kind != PP_NODE_WORK ||
		    !(members[thread].joined || node->blurred || !node->on_cpu))
			continue;
		key = (struct pace_place){ team_of(members, thread),
					   .slot = (node->t0 + node->t1) / 2 /
						   (PACE_PERIODS * draft->period) };
		place = pp_dict_get(dict, &key);
		if (!place->index) {
			place->index = graph->paces->len;
			place->t0 = node->t0;
			pp_grown(graph->paces, struct pp_pace, place->index).team =
				members[thread].joined;
		}
		place->t0 = MIN(place->t0, node->t0);
		place->t1 = MAX(place->t1, node->t1);
		node->pace = place->index;
		add_node(graph, &g_array_index(graph->paces, struct pp_pace, node->pace), node);
	}
	places = pp_dict_finish(dict);
	pp_for_each(const struct pace_place, place, places)
		g_array_index(graph->paces, struct pp_pace, place->index).level =
			mean_level(graph, place->t0, place->t1);
	g_free(members);
}
