/* SPDX-License-Identifier: GPL-2.0-only */
/* What each wait, and the end of each thread and of the run, depended on. */
#ifndef PP_MODEL_GRAPH_GRAPH_H
#define PP_MODEL_GRAPH_GRAPH_H

#include "model/tables/tables.h"

struct pp_dependency {
	const struct pp_thread
		*waker; /* or NULL, if no other thread of the target ended the wait */
	bool inferred; /* the record names no waker */
	bool brief; /* the waiter needed @waker only while it waited, and not before */
};

struct pp_graph {
	const struct pp_dependency *waits; /* a column of the events */
	/* A column of the threads: for one that was killed, the one that ended its process, or NULL. */
	const struct pp_thread *const *killers;
	const struct pp_thread *final; /* the run ends with it; NULL if the target is no command */
};

struct pp_graph pp_graph_make(const struct pp_tables *tables);
void pp_graph_free(const struct pp_graph *graph);

static inline const struct pp_dependency *pp_dependency_of(const struct pp_graph *graph,
							   const struct pp_event *wait)
{
	return &graph->waits[wait->index];
}

#endif
