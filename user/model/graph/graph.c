// SPDX-License-Identifier: GPL-2.0-only
#include "model/graph/graph.h"

void pp_graph_free(const struct pp_graph *graph)
{
	GArray *arrays[] = { graph->ends,  graph->activities,  graph->parts,	 graph->mixes,
			     graph->turns, graph->spin_starts, graph->spin_ends, graph->paces };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	g_free((void *)graph->waits);
	g_free(graph->nodes);
	g_free(graph->births);
	g_free(graph->edges);
}

uint32_t pp_node_until(const struct pp_graph *graph, const struct pp_thread *thread, uint64_t time)
{
	uint32_t first = graph->births[thread->index], end = graph->births[thread->index + 1];

	return first + pp_less(pp_count_until(graph->nodes + first, end - first, t1, time), 1);
}

uint32_t pp_node_from(const struct pp_graph *graph, const struct pp_thread *thread, uint64_t time)
{
	uint32_t next = pp_node_until(graph, thread, time) + 1;

	return MIN(next, graph->births[thread->index + 1] - 1);
}

uint32_t pp_graph_spinners(const struct pp_graph *graph, uint64_t time)
{
	return pp_count_times_until(graph->spin_starts, time - 1) -
	       pp_count_times_until(graph->spin_ends, time - 1);
}

uint64_t pp_turn_hold(const struct pp_graph *graph, const struct pp_turn *turn, const double *kept)
{
	double hold = 0;

	for (uint32_t i = turn->nodes.first; turn->lock && i <= turn->nodes.last; i++) {
		const struct pp_mix *mix = pp_mix_at(graph, graph->nodes[i].mix);

		pp_for_each_part(part, graph, mix)
			if (pp_activity_at(graph, part->activity)->lock == turn->lock)
				hold += (kept ? kept[part->activity] : 1) * part->weight /
					mix->weight * pp_node_ns(&graph->nodes[i]);
	}
	return hold;
}
