/* SPDX-License-Identifier: GPL-2.0-only */
/* What the reader of a profile must know before believing it, or acting on it. */
#ifndef PP_ANALYSIS_WARNINGS_H
#define PP_ANALYSIS_WARNINGS_H

#include "analysis/filter.h"

/* How much of a selection each doubt touches. */
struct pp_doubts {
	uint64_t total[PP_METRICS];
	uint64_t ns[PP_DOUBTS][PP_METRICS];
};

struct pp_doubts pp_sum_doubts(const struct pp_profile *profile, const struct pp_filter *filter);

/*
 * Whole sentences for a view of @metric: those about the recording, and one for each of @doubts
 * that matters in that metric. Free them with g_strfreev().
 */
char **pp_warnings(const struct pp_profile *profile, const struct pp_doubts *doubts,
		   enum pp_metric metric);

#endif
