/* SPDX-License-Identifier: GPL-2.0-only */
/* Charges the critical path, and the stalls on it, to slices. */
#ifndef PP_MODEL_GRAPH_BLAME_H
#define PP_MODEL_GRAPH_BLAME_H

#include "model/graph/graph.h"

enum pp_metric {
	PP_METRIC_WALL,
	PP_METRIC_CPU,
	PP_METRIC_THREAD,
	PP_METRIC_CRITICAL,
	PP_METRICS
};

struct pp_charge {
	uint64_t critical;
	uint64_t stall; /* wall time in which nothing ran */
};

struct pp_blame {
	const struct pp_charge
		*charges; /* a column of the slices, with those of @unattributed last */
	/* A pseudo-thread for the time that no thread's records cover, so that the totals add up. */
	const struct pp_thread *unattributed;
};

void pp_blame_free(const struct pp_blame *blame);

static inline uint64_t pp_slice_ns(const struct pp_blame *blame, const struct pp_slice *slice,
				   enum pp_metric metric)
{
	switch (metric) {
	case PP_METRIC_WALL:
		return slice->state == PP_STATE_RUNNING ? slice->running_wall :
							  blame->charges[slice->index].stall;
	case PP_METRIC_CPU:
		return slice->state == PP_STATE_RUNNING ? slice->ns : 0;
	case PP_METRIC_CRITICAL:
		return blame->charges[slice->index].critical;
	default:
		return slice->ns;
	}
}

/* Makes a struct pp_blame from the steps of a path, which come in order from the latest. */
struct pp_blamer;

struct pp_blamer *pp_blamer_new(const struct pp_tables *tables, const struct pp_graph *graph);

#define PP_ANY_STATE (-1)

/*
 * Charges @t0 to @t1 to those of the @nr slices of one span that are in @state. Returns how much of
 * that is an estimate.
 */
uint64_t pp_blame_span(struct pp_blamer *blamer, const struct pp_slice *slices, size_t nr,
		       uint64_t t0, uint64_t t1, int state);
/* The same for a step that no thread covers. Returns the pseudo-thread that is charged. */
const struct pp_thread *pp_blame_gap(struct pp_blamer *blamer, uint64_t t0, uint64_t t1);
/* Frees @blamer. */
struct pp_blame pp_blamer_finish(struct pp_blamer *blamer);

#endif
