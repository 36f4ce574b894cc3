/* SPDX-License-Identifier: GPL-2.0-only */
/* How long each node of the graph takes after a change, before anything makes it wait. */
#ifndef PP_ANALYSIS_REPLAY_LENGTHS_H
#define PP_ANALYSIS_REPLAY_LENGTHS_H

#include "model/graph/graph.h"

/* A free CPU for every thread, and at once. */
#define PP_ENOUGH_CPUS UINT32_MAX

struct pp_scenario {
	double *kept; /* by activity: the share of its time that stays */
	uint64_t t0, t1; /* @kept applies only here */
	uint32_t cpus;
};

struct pp_turn_length {
	uint64_t hold;
	double unexplained;
	double queued; /* the share of that in which the holder had no CPU */
	double kept; /* of the whole wait */
};

/* These are columns of the nodes and of the turns. */
struct pp_lengths {
	uint64_t *own, *spare;
	struct pp_turn_length *turns;
	uint64_t removed; /* by the change, from all threads together */
	struct pp_length_sums *sums; /* private */
};

struct pp_lengths pp_lengths_new(const struct pp_graph *graph);
void pp_lengths_free(const struct pp_lengths *lengths);
void pp_lengths_set(struct pp_lengths *lengths, const struct pp_graph *graph,
		    const struct pp_scenario *scenario, enum pp_reading reading);

#endif
