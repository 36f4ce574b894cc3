// SPDX-License-Identifier: GPL-2.0-only
#include "model/infer/spans.h"

static void measure_span(const GArray *all, struct pp_span *span)
{
	const struct pp_pause *pauses = (const struct pp_pause *)all->data;
	uint64_t total[PP_STATE_BLOCKED + 1] = {}, paused[PP_STATE_BLOCKED + 1] = {};

	for (size_t i = 0; i < span->nr; i++)
		total[span->slices[i].state] += span->slices[i].ns;
	for (size_t i = pp_count_until(pauses, all->len, resumed, span->t0);
	     i < all->len && pauses[i].began < span->t1; i++) {
		paused[PP_STATE_BLOCKED] +=
			pp_overlap(pauses[i].began, pauses[i].woken, span->t0, span->t1);
		paused[PP_STATE_RUNNABLE] +=
			pp_overlap(pauses[i].woken, pauses[i].resumed, span->t0, span->t1);
	}
	span->busy = span->t1 - span->t0 - paused[PP_STATE_BLOCKED] - paused[PP_STATE_RUNNABLE];
	for (int state = 0; state <= PP_STATE_BLOCKED; state++)
		span->kept[state] =
			total[state] ? (double)pp_less(total[state], paused[state]) / total[state] :
				       0;
}

GArray *pp_list_spans(const struct pp_draft *draft, const struct pp_thread *thread)
{
	GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct pp_span));

	for (size_t i = 0; i < thread->nr_slices;) {
		const struct pp_slice *first = &thread->slices[i];
		struct pp_span span = { first->t0, first->t1, first,
					.nr = pp_span_length(thread, i) };

		i += span.nr;
		if (first->state != PP_STATE_RUNNING && !first->summed)
			continue;
		measure_span(pp_life_of(draft, thread)->pauses, &span);
		g_array_append_val(spans, span);
	}
	return spans;
}

const struct pp_span *pp_spans_between(const GArray *spans, uint64_t t0, uint64_t t1,
				       const struct pp_span **end)
{
	const struct pp_span *all = (const struct pp_span *)spans->data;
	size_t first = pp_count_until(all, spans->len, t1, t0), last = first;

	while (last < spans->len && all[last].t0 < t1)
		last++;
	*end = all ? all + last : NULL;
	return all ? all + first : NULL;
}
