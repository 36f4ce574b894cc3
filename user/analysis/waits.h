/* SPDX-License-Identifier: GPL-2.0-only */
/* Blocked time by what ended it, and by lock. */
#ifndef PP_ANALYSIS_WAITS_H
#define PP_ANALYSIS_WAITS_H

#include "analysis/selection.h"

/* The waits of one function that one kind of waker, in one function, ended. */
struct pp_wake_sum {
	uint64_t process, lock; /* 0 unless summed by lock */
	const char *comm;
	const struct pp_frame *site;
	uint64_t class;
	const char *waker; /* as from pp_waker_label() */
	const struct pp_frame *waker_site; /* or NULL */

	const struct pp_event *example;
	double count; /* an estimate where short waits were sampled */
	uint64_t ns[PP_METRICS];
	uint64_t lock_ns; /* the blocked time of all sums with this lock */
};

/*
 * struct pp_wake_sum, the longest first. With @by_lock there are only waits for locks that were
 * released, and those of one lock are together.
 */
GArray *pp_sum_wakes(const struct pp_selection *selection, bool by_lock);

static inline bool pp_same_lock(const struct pp_wake_sum *a, const struct pp_wake_sum *b)
{
	return a->process == b->process && a->lock == b->lock;
}

/* "thread", "timer", "interrupt", "outside", "unknown", or "none" for a wait that never ended. */
const char *pp_waker_kind_name(const struct pp_offcpu_wait *offcpu);

/* Whether @slice is blocked time whose event says what ended it. */
static inline bool pp_has_wake_up(const struct pp_slice *slice)
{
	return slice->state == PP_STATE_BLOCKED && slice->event;
}

/* The thread of the target that the record names as the waker, as it was then, or NULL. */
const struct pp_identity *pp_waker_of(const struct pp_profile *profile,
				      const struct pp_event *wait);

/* The name of the thread, process or device that ended the wait, or else the kind in brackets. */
const char *pp_waker_label(const struct pp_profile *profile, const struct pp_event *wait);

#endif
