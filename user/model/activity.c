// SPDX-License-Identifier: GPL-2.0-only
#include "base/dict.h"
#include "model/activity.h"

struct activity_time {
	const struct pp_stack *activity;
	uint64_t round; /* in which the rest was set */
	uint64_t ns, largest_ns;
	const struct pp_slice *largest;
};

struct pp_tally {
	struct pp_functions *functions;
	const struct pp_blame *blame;
	enum pp_metric metric;
	struct pp_dict *counts;
	GHashTable *by_stack; /* the same counts, since finding a stack's activity is slow */
	uint64_t round;
	struct activity_time leader;
};

struct pp_tally *pp_tally_new(const struct pp_tables *tables, const struct pp_blame *blame,
			      enum pp_metric metric)
{
	struct pp_tally *tally = g_new(struct pp_tally, 1);

	*tally = (struct pp_tally){ tables->functions, blame, metric,
				    pp_dict_new(struct activity_time, round),
				    .by_stack = g_hash_table_new(NULL, NULL) };
	return tally;
}

void pp_tally_free(struct pp_tally *tally)
{
	g_hash_table_unref(tally->by_stack);
	pp_dict_free(tally->counts);
	g_free(tally);
}

static void add(struct pp_tally *tally, const struct pp_slice *slice, uint64_t ns)
{
	struct activity_time *count = g_hash_table_lookup(tally->by_stack, slice->stack);

	if (!count) {
		const struct pp_stack *activity =
			pp_functions_activity(tally->functions, slice->stack);

		count = pp_dict_get(tally->counts, &activity);
		g_hash_table_insert(tally->by_stack, (void *)slice->stack, count);
	}
	if (count->round != tally->round)
		*count = (struct activity_time){ count->activity, .round = tally->round };
	count->ns += ns;
	if (ns > count->largest_ns) {
		count->largest_ns = ns;
		count->largest = slice;
	}
	if (count->ns > tally->leader.ns)
		tally->leader = *count;
}

void pp_tally_thread(struct pp_tally *tally, const struct pp_thread *thread, uint64_t t0,
		     uint64_t t1)
{
	for (size_t i = pp_thread_slice_from(thread, t0);
	     i < thread->nr_slices && thread->slices[i].t0 < t1; i++) {
		const struct pp_slice *slice = &thread->slices[i];
		uint64_t ns = pp_slice_part(slice, pp_slice_ns(tally->blame, slice, tally->metric),
					    t0, t1);

		if (ns)
			add(tally, slice, ns);
	}
}

const struct pp_slice *pp_tally_take(struct pp_tally *tally, uint64_t *ns)
{
	const struct pp_slice *slice = tally->leader.largest;

	*ns = tally->leader.ns;
	tally->leader = (struct activity_time){};
	tally->round++;
	return slice;
}
