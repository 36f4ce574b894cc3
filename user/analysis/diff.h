/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What changed between two profiles. Time spent waiting for a CPU says more about the machine than
 * about the program, so it is kept apart from every other figure here.
 */
#ifndef PP_ANALYSIS_DIFF_H
#define PP_ANALYSIS_DIFF_H

#include "analysis/selection.h"

enum pp_side {
	PP_BEFORE,
	PP_AFTER,
	PP_SIDES
};

struct pp_amount {
	uint64_t ns[PP_METRICS];
	uint64_t running_wall; /* CPU time over this is the parallelism while it ran */
	double variance; /* from sampling, in the diff's metric */
};

enum pp_change_kind {
	PP_CHANGE_NOISE,
	PP_CHANGE_SCALED, /* in step with the total, as on a slower machine */
	PP_CHANGE_REAL,
};

struct pp_change {
	/* Of names alone. For a function: itself, and for a wait then "[wait:CLASS]". */
	const struct pp_stack *path;
	struct pp_amount sides[PP_SIDES];
	int64_t delta; /* in the diff's metric */
	uint64_t noise; /* the largest @delta that would be put down to chance */
	enum pp_change_kind kind;
	bool inherited; /* of a path: one of its callees accounts for it */
};

/* One of the two recordings, as a whole. */
struct pp_diff_side {
	struct pp_selection all;
	uint64_t elapsed, cpu;
	uint64_t queued; /* wall time */
	double parallelism;
};

struct pp_diff {
	struct pp_diff_side sides[PP_SIDES];
	enum pp_metric metric;
	struct pp_change total;
	/* struct pp_change, the largest first: functions without their callees, paths with them */
	GArray *functions, *paths;
	struct pp_stacks *names;
};

struct pp_diff *pp_diff_new(const struct pp_profile *before, const struct pp_profile *after,
			    enum pp_metric metric);
void pp_diff_free(struct pp_diff *diff);

/* The change as a percentage of the earlier total. */
double pp_change_points(const struct pp_diff *diff, const struct pp_change *change);

/* What grew most, beyond noise, if that is over @percent of the earlier total; or NULL. */
const struct pp_change *pp_diff_regression(const struct pp_diff *diff, double percent);

#endif
