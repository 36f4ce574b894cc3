// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/replay/predict.h"
#include "analysis/replay/slack.h"

/* @latest has, by node, when it has to end. This passes that on from @to to @from. */
static void bound(const struct pp_replay *replay, uint64_t *latest, uint32_t from, uint32_t to)
{
	const struct pp_passage *passage = &replay->passages[to];

	latest[from] = MIN(latest[from], pp_less(latest[to], passage->ended - passage->began));
}

static void bound_all(const struct pp_replay *replay, uint64_t *latest)
{
	const struct pp_graph *graph = replay->graph;

	for (size_t i = replay->nr_begun; i--;) {
		uint32_t index = replay->order[i];
		const struct pp_node *node = &graph->nodes[index];

		if (pp_follows(node + 1, PP_LIKELY))
			bound(replay, latest, index, index + 1);
		for (uint32_t j = node->edges; j < node[1].edges; j++)
			if (graph->edges[j].readings & PP_LIKELY &&
			    graph->nodes[graph->edges[j].to].thread)
				bound(replay, latest, index, graph->edges[j].to);
		if (node->kind != PP_NODE_RUNG)
			continue;
		/* A post that comes late only holds up the rung that it then takes. */
		if (index + 1 < graph->nr_nodes && !replay->passages[index + 1].needs)
			bound(replay, latest, index, index + 1);
		bound(replay, latest, replay->passages[index].binding, index);
	}
}

uint64_t *pp_find_slack(const struct pp_graph *graph)
{
	uint64_t *slack = g_new0(uint64_t, graph->tables->nr_threads), *latest, end;
	const struct pp_replay *replay;
	struct pp_predictor unchanged;

	if (!graph->nr_nodes)
		return slack;
	unchanged = pp_predictor_new(graph);
	replay = unchanged.replay;
	end = unchanged.replayed - graph->tail;
	latest = g_new(uint64_t, graph->nr_nodes);
	for (uint32_t i = 0; i < graph->nr_nodes; i++)
		latest[i] = end;
	bound_all(replay, latest);
	for (size_t i = 0; i < graph->tables->nr_threads; i++) {
		slack[i] = end;
		for (uint32_t node = graph->births[i]; node < graph->births[i + 1]; node++) {
			uint64_t own = pp_less(latest[node], replay->passages[node].ended);

			if (pp_node_ns(&graph->nodes[node]) &&
			    graph->nodes[node].kind != PP_NODE_GATE &&
			    !(graph->nodes[node].filler & PP_LIKELY))
				slack[i] = MIN(slack[i], own);
		}
	}
	g_free(latest);
	pp_predictor_free(&unchanged);
	return slack;
}
