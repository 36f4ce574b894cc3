// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "analysis/activity.h"
#include "model/frames.h"

struct count {
	uint64_t round; /* in which the rest was set */
	uint64_t ns, largest_ns;
	const struct pp_slice *largest;
};

struct pp_tally {
	const struct pp_profile *profile;
	GHashTable *counts; /* by activity */
	uint64_t round;
	struct count leader;
};

struct pp_tally *pp_tally_new(const struct pp_profile *profile)
{
	struct pp_tally *tally = g_new0(struct pp_tally, 1);

	tally->profile = profile;
	tally->counts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return tally;
}

void pp_tally_free(struct pp_tally *tally)
{
	g_hash_table_unref(tally->counts);
	g_free(tally);
}

static void add(struct pp_tally *tally, const struct pp_slice *slice, uint64_t ns)
{
	const struct pp_stack *activity = pp_stack_activity(tally->profile, slice->stack);
	struct count *count = g_hash_table_lookup(tally->counts, activity);

	if (!count) {
		count = g_new0(struct count, 1);
		g_hash_table_insert(tally->counts, (void *)activity, count);
	}
	if (count->round != tally->round)
		*count = (struct count){ .round = tally->round };
	count->ns += ns;
	if (ns > count->largest_ns) {
		count->largest_ns = ns;
		count->largest = slice;
	}
	if (count->ns > tally->leader.ns)
		tally->leader = *count;
}

void pp_tally_thread(struct pp_tally *tally, const struct pp_thread *thread, uint64_t t0,
		     uint64_t t1, enum pp_metric metric)
{
	for (size_t i = pp_thread_slice_from(thread, t0);
	     i < thread->nr_slices && thread->slices[i].t0 < t1; i++) {
		const struct pp_slice *slice = &thread->slices[i];
		uint64_t ns = pp_slice_part(slice, pp_slice_ns(slice, metric), t0, t1);

		if (ns)
			add(tally, slice, ns);
	}
}

const struct pp_slice *pp_tally_take(struct pp_tally *tally, uint64_t *ns)
{
	const struct pp_slice *slice = tally->leader.largest;

	*ns = tally->leader.ns;
	tally->leader = (struct count){};
	tally->round++;
	return slice;
}
