// SPDX-License-Identifier: GPL-2.0-only
/* Splits the elapsed time. fixes.c says what to do about it. */
#include "analysis/fixes.h"
#include "analysis/timeline.h"

/* Within a window the parts are estimates, and the last must not take more than is left. */
static void take(uint64_t *part, uint64_t *left)
{
	*part = MIN(*part, *left);
	*left -= *part;
}

void pp_verdict_make(const struct pp_profile *profile, uint64_t t0, uint64_t t1,
		     struct pp_verdict *verdict)
{
	g_autoptr(GArray) histogram = pp_timeline_histogram(profile, t0, t1);

	*verdict = (struct pp_verdict){ .elapsed = t1 - t0, .unexplained = t1 - t0 };
	for (size_t level = 1; level < histogram->len; level++)
		*(level == 1 ? &verdict->serial : &verdict->parallel) +=
			g_array_index(histogram, uint64_t, level);
	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];

		if (slice->state == PP_STATE_RUNNING)
			verdict->cpu += pp_slice_part(slice, slice->ns, t0, t1);
		else if (pp_slice_is_wait(slice))
			verdict->waiting[slice->class] += pp_slice_part(slice, slice->wall, t0, t1);
	}
	take(&verdict->parallel, &verdict->unexplained);
	take(&verdict->serial, &verdict->unexplained);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		take(&verdict->waiting[i], &verdict->unexplained);
	pp_find_fixes(profile, t0, t1, verdict);
}

const char *pp_fix_kind_name(enum pp_fix_kind kind)
{
	static const char *const names[] = { "serial", "parallel", "code", "wait", "cpus" };

	return names[kind];
}
