// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/verdict.h"

/* Within a window the parts are estimates, and the last must not take more than is left. */
static void take(uint64_t *part, uint64_t *left)
{
	*part = MIN(*part, *left);
	*left -= *part;
}

struct pp_verdict pp_judge(const struct pp_selection *selection)
{
	const struct pp_profile *profile = selection->profile;
	uint64_t t0 = selection->t0, t1 = selection->t1;
	g_autoptr(GArray) histogram = pp_histogram(profile->tables, t0, t1);
	struct pp_verdict verdict = { .elapsed = t1 - t0, .unexplained = t1 - t0 };

	for (size_t level = 1; level < histogram->len; level++)
		*(level == 1 ? &verdict.serial : &verdict.parallel) +=
			g_array_index(histogram, uint64_t, level);
	pp_for_each_slice(slice, profile) {
		uint64_t wall = pp_slice_ns(&profile->blame, slice, PP_METRIC_WALL);

		if (slice->state == PP_STATE_RUNNING)
			verdict.cpu += pp_slice_part(slice, slice->ns, t0, t1);
		else if (pp_slice_is_wait(slice))
			verdict.waiting[slice->class] += pp_slice_part(slice, wall, t0, t1);
	}
	take(&verdict.parallel, &verdict.unexplained);
	take(&verdict.serial, &verdict.unexplained);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		take(&verdict.waiting[i], &verdict.unexplained);
	verdict.nr_fixes = pp_find_fixes(selection, verdict.fixes);
	return verdict;
}
