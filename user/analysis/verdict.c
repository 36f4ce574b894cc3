// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/verdict.h"

/* Within a window the parts are estimates, and the last must not take more than is left. */
static void take(uint64_t *part, uint64_t *left)
{
	*part = MIN(*part, *left);
	*left -= *part;
}

static void move(uint64_t *from, uint64_t *to, uint64_t ns)
{
	ns = MIN(ns, *from);
	*from -= ns;
	*to += ns;
}

/* A thread that spins is waiting. Of those that spin at once, each moves its share of the time. */
static void discount_spin(struct pp_verdict *verdict, const struct pp_graph *graph,
			  const struct pp_slice *slice, uint64_t ns)
{
	uint32_t spinners = CLAMP(pp_graph_spinners(graph, slice->t1), 1, MAX(slice->level, 1U));
	uint64_t *from = slice->level > 1 ? &verdict->parallel : &verdict->serial;

	if (slice->level == spinners)
		move(from, &verdict->waiting[PP_WAIT_LOCK], ns / spinners);
	else if (slice->level == spinners + 1)
		move(from, &verdict->serial, ns / spinners);
}

struct pp_verdict pp_judge(const struct pp_selection *selection, size_t nr_fixes)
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
		if (profile->graph.findings.spins && pp_slice_spins(slice))
			discount_spin(&verdict, &profile->graph, slice,
				      pp_slice_part(slice, slice->ns, t0, t1));
	}
	take(&verdict.parallel, &verdict.unexplained);
	take(&verdict.serial, &verdict.unexplained);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		take(&verdict.waiting[i], &verdict.unexplained);
	verdict.fixes = pp_find_fixes(selection, nr_fixes);
	return verdict;
}
