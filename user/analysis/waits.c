// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/waits.h"
#include "base/dict.h"

struct lock_sum {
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

static size_t kind_of(const struct pp_offcpu_wait *offcpu)
{
	return offcpu->flags & PP_WAIT_CUT ? PP_WAKER_OUTSIDE + 1 :
					     MIN(offcpu->waker_kind, PP_WAKER_OUTSIDE);
}

const char *pp_waker_kind_name(const struct pp_offcpu_wait *offcpu)
{
	return kinds[kind_of(offcpu)].name;
}

const struct pp_identity *pp_waker_of(const struct pp_profile *profile, const struct pp_event *wait)
{
	const struct pp_dependency *dependency = pp_dependency_of(&profile->graph, wait);

	if (!dependency->waker || dependency->inferred)
		return NULL;
	return pp_thread_who(dependency->waker, pp_wait_woken(wait));
}

const char *pp_waker_label(const struct pp_profile *profile, const struct pp_event *wait)
{
	const struct pp_identity *waker = pp_waker_of(profile, wait);

	if (waker)
		return waker->comm;
	return *wait->offcpu->waker_name ? wait->offcpu->waker_name :
					   kinds[kind_of(wait->offcpu)].label;
}

static int by_time(const void *left, const void *right)
{
	const struct pp_wake_sum *a = left, *b = right;

	return PP_COMPARE(b->lock_ns, a->lock_ns)	  ?:
		       PP_COMPARE(a->process, b->process) ?:
		       PP_COMPARE(a->lock, b->lock)	  ?:
		       PP_COMPARE(b->ns[PP_METRIC_THREAD], a->ns[PP_METRIC_THREAD]);
}

static void total_locks(GArray *sums)
{
	struct pp_dict *locks = pp_dict_new(struct lock_sum, ns);

	/* The second pass finds the totals complete. */
	for (int pass = 0; pass < 2; pass++) {
		pp_for_each(struct pp_wake_sum, sum, sums) {
			struct lock_sum *lock = pp_dict_get(
				locks, &(struct lock_sum){ sum->process, sum->lock, 0 });

			lock->ns += pass ? 0 : sum->ns[PP_METRIC_THREAD];
			sum->lock_ns = lock->ns;
		}
	}
	pp_dict_free(locks);
}

static void add_slice(const struct pp_profile *profile, struct pp_dict *sums,
		      const struct pp_slice *slice, const uint64_t *ns, bool by_lock)
{
	const struct pp_offcpu_wait *offcpu = slice->event->offcpu;
	struct pp_wake_sum *sum, key = {
		.process = by_lock ? slice->who->thread->process : 0,
		.lock = by_lock ? offcpu->lock : 0,
		.comm = slice->who->comm,
		.site = pp_stack_site(slice->stack)->frame,
		.class = slice->class,
		.waker = pp_waker_label(profile, slice->event),
	};

	if (offcpu->waker_stack) {
		const struct pp_stack *stack =
			pp_functions_of(profile->tables->functions, offcpu->waker_stack);

		key.waker_site = pp_stack_site(stack)->frame;
	}
	sum = pp_dict_get(sums, &key);
	sum->example = slice->event;
	sum->count += slice->summed ? (double)ns[PP_METRIC_THREAD] / MAX(offcpu->blocked, 1) : 1;
	pp_add_metrics(sum->ns, ns);
}

GArray *pp_sum_wakes(const struct pp_selection *selection, bool by_lock)
{
	struct pp_dict *table = pp_dict_new(struct pp_wake_sum, example);
	uint64_t ns[PP_METRICS];
	GArray *sums;

	pp_for_each_slice(slice, selection->profile) {
		if (!pp_has_wake_up(slice))
			continue;
		if (by_lock &&
		    (!slice->event->offcpu->lock || slice->event->offcpu->flags & PP_WAIT_CUT))
			continue;
		if (pp_weigh(selection, slice, ns))
			add_slice(selection->profile, table, slice, ns, by_lock);
	}
	sums = pp_dict_finish(table);
	total_locks(sums);
	g_array_sort(sums, by_time);
	return sums;
}
