/* SPDX-License-Identifier: GPL-2.0-only */
/* The call chains under a row of the text report, laid out as by perf report -g. */
#ifndef PP_VIEW_TEXT_CALLGRAPH_H
#define PP_VIEW_TEXT_CALLGRAPH_H

#include <stdio.h>

#include "view/report.h"

/* @total is the whole that shares are of, in the query's metric. */
void pp_print_call_graph(FILE *out, const struct pp_graph_style *style,
			 const struct pp_query *query, const struct pp_row *row, uint64_t total);

#endif
