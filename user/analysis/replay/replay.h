/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs the dependency graph forwards, on some number of CPUs. */
#ifndef PP_ANALYSIS_REPLAY_REPLAY_H
#define PP_ANALYSIS_REPLAY_REPLAY_H

#include "analysis/replay/lengths.h"

/* What became of a node. Times count from the start. */
struct pp_passage {
	uint64_t began, ended;
	uint32_t binding; /* the node that it waited for last */
	uint32_t needs; /* private */
	bool has_begun, slept;
};

struct pp_replay {
	const struct pp_graph *graph;
	struct pp_lengths lengths;
	/* Of the latest run. */
	struct pp_passage *passages; /* a column of the nodes */
	uint32_t *order, nr_begun; /* the nodes, each after all that it waited for */
	struct pp_work **running; /* private */
	uint32_t last; /* with which the run ended */
};

struct pp_replay *pp_replay_new(const struct pp_graph *graph);
void pp_replay_free(struct pp_replay *replay);

/* Changes nothing. Free its @kept with g_free(). */
struct pp_scenario pp_scenario_new(const struct pp_graph *graph);

/* Returns the elapsed time. */
uint64_t pp_replay_run(struct pp_replay *replay, const struct pp_scenario *scenario,
		       enum pp_reading reading);

/* Whether @node has to wait for the one before it. */
static inline bool pp_follows(const struct pp_node *node, enum pp_reading reading)
{
	return node->thread && node->thread == node[-1].thread && !(node->detached & reading);
}

#endif
