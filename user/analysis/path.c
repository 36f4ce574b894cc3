// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/path.h"
#include "model/activity.h"

static bool is_short(const struct pp_segment *segment, uint64_t elapsed, double percent)
{
	return 100.0 * (segment->t1 - segment->t0) < percent * elapsed;
}

GArray *pp_path_steps(const struct pp_selection *selection, double percent)
{
	const struct pp_profile *profile = selection->profile;
	struct pp_tally *tally = pp_tally_new(profile->tables, &profile->blame, PP_METRIC_CRITICAL);
	GArray *steps = g_array_new(FALSE, FALSE, sizeof(struct pp_path_step));
	const struct pp_segment *path = profile->path.segments;
	uint64_t elapsed = pp_selection_elapsed(selection), ns;

	for (size_t i = 0; i < profile->path.nr_segments;) {
		struct pp_path_step step = { MAX(path[i].t0, selection->t0),
					     .thread = path[i].thread };
		bool joins = is_short(&path[i], elapsed, percent);

		do {
			step.t1 = MIN(path[i].t1, selection->t1);
			step.nr_segments++;
			pp_tally_thread(tally, path[i].thread, MAX(path[i].t0, step.t0), step.t1);
		} while (++i < profile->path.nr_segments && joins &&
			 is_short(&path[i], elapsed, percent));
		if (step.t0 < step.t1) {
			step.main = pp_tally_take(tally, &ns);
			g_array_append_val(steps, step);
		}
	}
	pp_tally_free(tally);
	return steps;
}
