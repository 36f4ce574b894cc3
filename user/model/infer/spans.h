/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread's slices outside its long waits, and how much of them its pauses account for. */
#ifndef PP_MODEL_INFER_SPANS_H
#define PP_MODEL_INFER_SPANS_H

#include "model/infer/draft.h"

/* Slices that share their times. */
struct pp_span {
	uint64_t t0, t1;
	const struct pp_slice *slices;
	size_t nr;
	uint64_t busy; /* outside the pauses */
	double kept[PP_STATE_BLOCKED + 1]; /* the share of each state's time that is in no pause */
};

/* struct pp_span, by time. */
GArray *pp_list_spans(const struct pp_draft *draft, const struct pp_thread *thread);

/* Returns the first of @spans that overlaps the time from @t0 to @t1, and sets @end past the last. */
const struct pp_span *pp_spans_between(const GArray *spans, uint64_t t0, uint64_t t1,
				       const struct pp_span **end);

static inline uint64_t pp_overlap(uint64_t a0, uint64_t a1, uint64_t b0, uint64_t b1)
{
	return pp_less(MIN(a1, b1), MAX(a0, b0));
}

#endif
