/* SPDX-License-Identifier: GPL-2.0-only */
/* The call chains under a row of the text report, laid out as by perf report -g. */
#ifndef PP_VIEW_TEXT_CALLGRAPH_H
#define PP_VIEW_TEXT_CALLGRAPH_H

#include <stdio.h>

#include "analysis/rows.h"

enum pp_graph_layout {
	PP_GRAPH_NONE,
	PP_GRAPH_TREE, /* with shares of the whole */
	PP_GRAPH_FRACTAL, /* a tree with shares of each branch's parent */
	PP_GRAPH_FLAT,
	PP_GRAPH_FOLDED,
};

enum pp_graph_order {
	PP_GRAPH_USUAL_ORDER, /* callers first only beside the times of children */
	PP_GRAPH_CALLER,
	PP_GRAPH_CALLEE,
};

enum pp_graph_value {
	PP_GRAPH_PERCENT,
	PP_GRAPH_PERIOD,
	PP_GRAPH_COUNT,
};

struct pp_graph_style {
	enum pp_graph_layout layout;
	enum pp_graph_order order;
	enum pp_graph_value value;
	double threshold; /* in percent */
	uint64_t max_branches; /* for each row, or 0 for any */
	uint64_t max_stack;
};

/* @total is the whole that shares are of, in the query's metric. */
void pp_print_call_graph(FILE *out, const struct pp_graph_style *style,
			 const struct pp_query *query, const struct pp_row *row, uint64_t total);

#endif
