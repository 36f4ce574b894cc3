/* SPDX-License-Identifier: GPL-2.0-only */
/* The critical path: from the end of the run, each node's cause or else the node before it. */
#ifndef PP_MODEL_GRAPH_PATH_H
#define PP_MODEL_GRAPH_PATH_H

#include "model/graph/blame.h"

/* A stay of the critical path on one thread. */
struct pp_segment {
	uint64_t t0, t1;
	const struct pp_thread *thread;
	uint64_t estimated; /* how much of it rests on sampled waits or inferred wakers */
};

struct pp_critical_path {
	const struct pp_segment
		*segments; /* in order, over the whole recording; none without switches */
	size_t nr_segments;
	uint64_t estimated;
};

/* Also gives what the path charges to each slice, in @blame. Free the @segments with g_free(). */
struct pp_critical_path pp_find_critical_path(const struct pp_tables *tables,
					      const struct pp_graph *graph, struct pp_blame *blame);

#endif
