/* SPDX-License-Identifier: GPL-2.0-only */
/* The selected part of each thread's life. */
#ifndef PP_ANALYSIS_THREADS_H
#define PP_ANALYSIS_THREADS_H

#include "analysis/selection.h"

struct pp_thread_sum {
	const struct pp_identity *who;
	uint64_t lifetime; /* within the filter's window */
	uint64_t state[PP_STATE_BLOCKED + 1]; /* by enum pp_run_state */
	uint64_t ns[PP_METRICS];
	uint64_t slack; /* as pp_find_slack() gives it, in the whole recording */
};

/* struct pp_thread_sum by birth, for the real threads. */
GArray *pp_sum_threads(const struct pp_selection *selection);

/* The most first. */
void pp_sort_threads(GArray *sums, enum pp_metric metric);

#endif
