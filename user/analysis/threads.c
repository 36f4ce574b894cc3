// SPDX-License-Identifier: GPL-2.0-only
#include "model/model.h"
#include "analysis/threads.h"

GArray *pp_sum_threads(const struct pp_profile *profile, const struct pp_filter *filter)
{
	GArray *sums = g_array_new(FALSE, FALSE, sizeof(struct pp_thread_sum));
	uint64_t t0, t1;

	pp_filter_window(profile, filter, &t0, &t1);
	for (size_t i = 0; i + 1 < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];
		struct pp_thread_sum sum = {
			.who = pp_thread_who(thread, t1),
			.lifetime = pp_less(MIN(thread->t1, t1), MAX(thread->t0, t0)),
		};

		for (size_t j = 0; j < thread->nr_slices; j++) {
			uint64_t ns[PP_METRICS];

			pp_filter_weigh(profile, filter, &thread->slices[j], ns);
			sum.state[thread->slices[j].state] += ns[PP_METRIC_THREAD];
			pp_add_metrics(sum.ns, ns);
		}
		if (sum.ns[PP_METRIC_THREAD])
			g_array_append_val(sums, sum);
	}
	return sums;
}
