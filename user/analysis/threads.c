// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/replay/slack.h"
#include "analysis/threads.h"

GArray *pp_sum_threads(const struct pp_selection *selection)
{
	GArray *sums = g_array_new(FALSE, FALSE, sizeof(struct pp_thread_sum));
	const struct pp_tables *tables = selection->tables;
	uint64_t t0 = selection->t0, t1 = selection->t1;
	uint64_t *slack = pp_find_slack(&selection->profile->graph);

	for (size_t i = 0; i < tables->nr_threads; i++) {
		const struct pp_thread *thread = tables->threads[i];
		struct pp_thread_sum sum = {
			.who = pp_thread_who(thread, t1),
			.lifetime = pp_less(MIN(thread->t1, t1), MAX(thread->t0, t0)),
		};

		for (size_t j = 0; j < thread->nr_slices; j++) {
			uint64_t ns[PP_METRICS];

			if (!pp_weigh(selection, &thread->slices[j], ns))
				continue;
			sum.state[thread->slices[j].state] += ns[PP_METRIC_THREAD];
			pp_add_metrics(sum.ns, ns);
		}
		/* The path also passes through the holders of locks, which no edge does. */
		sum.slack = sum.ns[PP_METRIC_CRITICAL] ? 0 : slack[i];
		if (sum.ns[PP_METRIC_THREAD])
			g_array_append_val(sums, sum);
	}
	g_free(slack);
	return sums;
}

void pp_sort_threads(GArray *sums, enum pp_metric metric)
{
	pp_sort_descending(sums, struct pp_thread_sum, ns[metric]);
}
