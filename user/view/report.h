/* SPDX-License-Identifier: GPL-2.0-only */
/* What a report is to show, as text or as JSON. docs/report.md describes both. */
#ifndef PP_VIEW_REPORT_H
#define PP_VIEW_REPORT_H

#include "analysis/groups.h"
#include "analysis/rows.h"
#include "analysis/tree.h"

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

/* In text, all but the groups take the place of the table of rows. In JSON they are added. */
enum pp_section {
	PP_SECTION_PATH = 1 << 0,
	PP_SECTION_TREE = 1 << 1,
	PP_SECTION_WAKERS = 1 << 2,
	PP_SECTION_LOCKS = 1 << 3,
	PP_SECTION_THREADS = 1 << 4,
	PP_SECTION_GROUPS = 1 << 5,
};

struct pp_report {
	struct pp_selection selection;
	struct pp_query query;
	unsigned int sections;
	enum pp_tree_kind tree;
	enum pp_grouping grouping;
	double percent_limit;
	struct pp_graph_style graph;
	const char *separator; /* between the rows' fields, or NULL to align them */
	bool show_samples, show_period;
	bool quiet; /* only the tables */
	bool header_only;
};

/* Whether @part of @whole is under the report's limit. */
static inline bool pp_report_hides(const struct pp_report *report, uint64_t part, uint64_t whole)
{
	return 100.0 * part < report->percent_limit * whole;
}

/* The same for the time of a row or a node, in the report's metric. */
static inline bool pp_report_hides_time(const struct pp_report *report, const uint64_t *ns)
{
	return pp_report_hides(report, ns[report->query.metric],
			       report->selection.total[report->query.metric]);
}

#endif
