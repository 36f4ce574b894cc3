/* SPDX-License-Identifier: GPL-2.0-only */
/* The report, as text and as JSON. docs/report.md describes both. */
#ifndef PP_VIEW_TEXT_REPORT_H
#define PP_VIEW_TEXT_REPORT_H

#include <stdio.h>

#include "analysis/groups.h"
#include "analysis/rows.h"
#include "analysis/tree.h"
#include "view/text/callgraph.h"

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
	const struct pp_profile *profile;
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
	/* What the query's filter selects. */
	uint64_t t0, t1;
	uint64_t total[PP_METRICS];
};

void pp_write_report(FILE *out, const struct pp_report *report);
void pp_write_report_json(FILE *out, const struct pp_report *report);

/* Whether @part of @whole is under the report's limit. */
static inline bool pp_report_hides(const struct pp_report *report, uint64_t part, uint64_t whole)
{
	return 100.0 * part < report->percent_limit * whole;
}

/* The same for the time of a row or a node, in the report's metric. */
static inline bool pp_report_hides_time(const struct pp_report *report, const uint64_t *ns)
{
	return pp_report_hides(report, ns[report->query.metric],
			       report->total[report->query.metric]);
}

#endif
