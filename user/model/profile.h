/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A recording with blame assigned, by the rules of docs/attribution.md. Each member is made from
 * those above it, and none changes afterwards.
 */
#ifndef PP_MODEL_PROFILE_H
#define PP_MODEL_PROFILE_H

#include "model/graph/path.h"

/* Indexed by metric, and NULL-terminated. */
extern const char *const pp_metric_names[PP_METRICS + 1];

struct pp_profile {
	const struct pp_tables *tables;
	struct pp_graph graph;
	struct pp_critical_path path;
	struct pp_blame blame;
	/* For each segment of the path, a slice of the activity that took most of it, or NULL. */
	const struct pp_slice *const *activities;

	const struct pp_thread *const
		*threads; /* those of the tables, then the blame's pseudo-thread */
	size_t nr_threads, nr_slices;
	uint64_t total[PP_METRICS];
	uint64_t queued[PP_METRICS]; /* the part of @total in which a thread waited for a CPU */
	uint64_t doubts[PP_DOUBTS][PP_METRICS]; /* how much of @total each touches */
};

/* Takes over @tables. */
const struct pp_profile *pp_profile_new(const struct pp_tables *tables);
void pp_profile_free(const struct pp_profile *profile);

/* A break leaves only the current thread. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a declaration */
#define pp_for_each_slice(slice, profile)                             \
	for (const struct pp_thread *const *at_ = (profile)->threads; \
	     at_ < (profile)->threads + (profile)->nr_threads; at_++) \
		for (const struct pp_slice *slice = (*at_)->slices;   \
		     (slice) < (*at_)->slices + (*at_)->nr_slices; (slice)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void pp_add_metrics(uint64_t sum[PP_METRICS], const uint64_t ns[PP_METRICS])
{
	for (int metric = 0; metric < PP_METRICS; metric++)
		sum[metric] += ns[metric];
}

static inline void pp_add_doubts(uint64_t sums[PP_DOUBTS][PP_METRICS], const struct pp_slice *slice,
				 const uint64_t ns[PP_METRICS])
{
	for (int doubt = 0; slice->doubts >> doubt; doubt++)
		if (slice->doubts & 1 << doubt)
			pp_add_metrics(sums[doubt], ns);
}

/* Whether the recording's source can give @metric. */
static inline bool pp_profile_has_metric(const struct pp_profile *profile, enum pp_metric metric)
{
	return metric != PP_METRIC_CRITICAL || pp_has_switches(profile->tables);
}

#endif
