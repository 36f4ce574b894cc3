/* SPDX-License-Identifier: GPL-2.0-only */
/* The parallelism of each process or cgroup within a larger target. */
#ifndef PP_ANALYSIS_GROUPS_H
#define PP_ANALYSIS_GROUPS_H

#include "analysis/selection.h"

enum pp_grouping {
	PP_BY_PROCESS,
	PP_BY_CGROUP,
	PP_GROUPINGS
};

/* NULL-terminated. */
extern const char *const pp_grouping_names[PP_GROUPINGS + 1];

struct pp_group {
	const char *name;
	uint32_t pid; /* 0 for a cgroup */
	uint64_t cpu;
	/*
	 * As from pp_histogram(), but rebuilt from the threads' spans. Its mean is exact.
	 * Threads that switch many times within a span are taken to overlap as little as they can.
	 */
	GArray *histogram;
};

/* struct pp_group, the busiest first, for those that ran. Freeing it frees the histograms. */
GArray *pp_groups(const struct pp_selection *selection, enum pp_grouping grouping);

#endif
