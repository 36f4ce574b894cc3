// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"
#include "model/activity.h"
#include "model/infer/infer.h"
#include "model/profile.h"

const char *const pp_metric_names[PP_METRICS + 1] = { "wall", "cpu", "thread", "critical" };

static const struct pp_slice **find_activities(const struct pp_tables *tables,
					       const struct pp_critical_path *path,
					       const struct pp_blame *blame)
{
	const struct pp_slice **activities = g_new(const struct pp_slice *, path->nr_segments);
	struct pp_tally *tally = pp_tally_new(tables, blame, PP_METRIC_CRITICAL);

	for (size_t i = 0; i < path->nr_segments; i++) {
		const struct pp_segment *segment = &path->segments[i];
		uint64_t ns;

		pp_tally_thread(tally, segment->thread, segment->t0, segment->t1);
		activities[i] = pp_tally_take(tally, &ns);
	}
	pp_tally_free(tally);
	return activities;
}

static void sum_up(struct pp_profile *profile)
{
	pp_for_each_slice(slice, profile) {
		uint64_t ns[PP_METRICS];

		for (int metric = 0; metric < PP_METRICS; metric++)
			ns[metric] = pp_slice_ns(&profile->blame, slice, metric);
		pp_add_metrics(profile->total, ns);
		if (slice->state == PP_STATE_RUNNABLE)
			pp_add_metrics(profile->queued, ns);
		pp_add_doubts(profile->doubts, slice, ns);
		profile->nr_slices++;
	}
}

const struct pp_profile *pp_profile_new(const struct pp_tables *tables)
{
	const struct pp_thread **threads = g_new(const struct pp_thread *, tables->nr_threads + 1);
	struct pp_profile *profile = g_new(struct pp_profile, 1);
	struct pp_critical_path path;
	struct pp_graph graph;
	struct pp_blame blame;

	pp_progress("analysing", 50, 100);
	graph = pp_infer_graph(tables);
	pp_progress("analysing", 75, 100);
	path = pp_find_critical_path(tables, &graph, &blame);
	*profile = (struct pp_profile){ tables, graph, path, blame,
					.activities = find_activities(tables, &path, &blame) };

	for (size_t i = 0; i < tables->nr_threads; i++)
		threads[i] = tables->threads[i];
	threads[tables->nr_threads] = profile->blame.unattributed;
	profile->threads = threads;
	profile->nr_threads = tables->nr_threads + 1;
	sum_up(profile);
	pp_progress_clear();
	return profile;
}

void pp_profile_free(const struct pp_profile *profile)
{
	if (!profile)
		return;
	g_free((void *)profile->threads);
	g_free((void *)profile->activities);
	g_free((void *)profile->path.segments);
	pp_blame_free(&profile->blame);
	pp_graph_free(&profile->graph);
	pp_tables_free(profile->tables);
	g_free((void *)profile);
}
