// SPDX-License-Identifier: GPL-2.0-only
#include "model/frames.h"
#include "base/table.h"
#include "analysis/waits.h"

struct lock {
	uint64_t process, address;
	uint64_t ns;
};

static const struct {
	const char *name, *label;
} kinds[] = {
	[PP_WAKER_UNKNOWN] = { "unknown", "[unknown]" },
	[PP_WAKER_THREAD] = { "thread", "[thread]" },
	[PP_WAKER_TIMER] = { "timer", "[timer]" },
	[PP_WAKER_INTERRUPT] = { "interrupt", "[interrupt]" },
	[PP_WAKER_OUTSIDE] = { "outside", "[outside]" },
	[PP_WAKER_OUTSIDE + 1] = { "none", "[none]" },
};

static size_t kind_of(const struct pp_pause *pause)
{
	return pause->flags & PP_WAIT_CUT ? PP_WAKER_OUTSIDE + 1 :
					    MIN(pause->waker_kind, PP_WAKER_OUTSIDE);
}

const char *pp_waker_kind_name(const struct pp_pause *pause)
{
	return kinds[kind_of(pause)].name;
}

const char *pp_waker_label(const struct pp_event *wait)
{
	const struct pp_pause *pause = wait->pause;

	if (pause->waker && !pause->guessed)
		return pp_thread_who(pause->waker, wait->time - pause->runnable)->comm;
	return *pause->waker_name ? pause->waker_name : kinds[kind_of(pause)].label;
}

static int by_time(const void *left, const void *right)
{
	const struct pp_wake_sum *a = left, *b = right;

	if (a->lock_ns != b->lock_ns)
		return a->lock_ns < b->lock_ns ? 1 : -1;
	if (a->process != b->process)
		return a->process > b->process ? 1 : -1;
	if (a->lock != b->lock)
		return a->lock > b->lock ? 1 : -1;
	return (a->ns[PP_METRIC_THREAD] < b->ns[PP_METRIC_THREAD]) -
	       (a->ns[PP_METRIC_THREAD] > b->ns[PP_METRIC_THREAD]);
}

static void total_locks(GArray *sums)
{
	struct pp_table *locks = pp_table_new(sizeof(struct lock), offsetof(struct lock, ns));

	/* The second pass finds the totals complete. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < sums->len; i++) {
			struct pp_wake_sum *sum = &g_array_index(sums, struct pp_wake_sum, i);
			struct lock *lock =
				pp_table_get(locks, &(struct lock){ sum->process, sum->lock, 0 });

			lock->ns += pass ? 0 : sum->ns[PP_METRIC_THREAD];
			sum->lock_ns = lock->ns;
		}
	}
	pp_table_free(locks);
}

static void add_slice(const struct pp_profile *profile, struct pp_table *sums,
		      const struct pp_slice *slice, const uint64_t *ns, bool by_lock)
{
	const struct pp_pause *pause = slice->event->pause;
	struct pp_wake_sum *sum, key = {
		.process = by_lock ? slice->who->thread->process : 0,
		.lock = by_lock ? pause->lock : 0,
		.comm = slice->who->comm,
		.site = pp_stack_site(slice->stack)->frame,
		.class = slice->class,
		.waker = pp_waker_label(slice->event),
	};

	if (pause->waker_stack)
		key.waker_site =
			pp_stack_site(pp_profile_functions(profile, pause->waker_stack))->frame;
	sum = pp_table_get(sums, &key);
	sum->example = slice->event;
	sum->count += slice->summed ? (double)ns[PP_METRIC_THREAD] / MAX(pause->blocked, 1) : 1;
	pp_add_metrics(sum->ns, ns);
}

GArray *pp_sum_wakes(const struct pp_profile *profile, const struct pp_filter *filter, bool by_lock)
{
	struct pp_table *table =
		pp_table_new(sizeof(struct pp_wake_sum), offsetof(struct pp_wake_sum, example));
	GArray *sums;

	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];
		uint64_t ns[PP_METRICS];

		if (slice->state != PP_STATE_BLOCKED || !slice->event)
			continue;
		if (by_lock &&
		    (!slice->event->pause->lock || slice->event->pause->flags & PP_WAIT_CUT))
			continue;
		if (pp_filter_weigh(profile, filter, slice, ns))
			add_slice(profile, table, slice, ns, by_lock);
	}
	sums = pp_table_finish(table);
	total_locks(sums);
	g_array_sort(sums, by_time);
	return sums;
}
