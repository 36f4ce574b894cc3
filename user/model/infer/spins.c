// SPDX-License-Identifier: GPL-2.0-only
/* A thread that spins in a runtime waits for the last thread of its process that was doing more. */
#include "model/infer/rules.h"

struct spin_stretch {
	const struct pp_thread *thread;
	uint64_t t0, t1;
};

static void find_spins(const struct pp_draft *draft, const struct pp_thread *thread, GArray *spins)
{
	struct spin_stretch spin = { .thread = thread };

	for (size_t i = 0; i <= thread->nr_slices; i++) {
		const struct pp_slice *slice = i < thread->nr_slices ? &thread->slices[i] : NULL;
		bool is_tail;

		if (slice && (slice->state == PP_STATE_RUNNABLE || slice->summed))
			continue;
		/* The work just before a wait has the stack of the first sample after it. */
		is_tail = slice && slice->state == PP_STATE_RUNNING && slice->event &&
			  slice->event->time > slice->t1;
		if (is_tail ? spin.t1 : slice && pp_slice_spins(slice)) {
			spin.t0 = spin.t1 ? spin.t0 : slice->t0;
			spin.t1 = slice->t1;
		} else if (spin.t1) {
			g_array_append_val(spins, spin);
			spin.t1 = 0;
		}
	}
}

static int by_process_and_time(const void *left, const void *right)
{
	const struct pp_point *a = left, *b = right;

	return PP_COMPARE(a->thread->process, b->thread->process) ?: PP_COMPARE(a->time, b->time);
}

/* Where threads were last seen at their own work: struct pp_point, by process and time. */
static GArray *list_work(const struct pp_draft *draft)
{
	GArray *work = g_array_new(FALSE, FALSE, sizeof(struct pp_point));

	for (size_t i = 0; i < draft->tables->nr_slices; i++) {
		const struct pp_slice *slice = &draft->tables->slices[i];

		if (slice->state == PP_STATE_RUNNING && !pp_slice_spins(slice))
			pp_add_point(work, slice->who->thread, slice->t1);
	}
	g_array_sort(work, by_process_and_time);
	return work;
}

/* A sample stands for the time before it, so the work may end up to a period after the spin. */
static struct pp_point find_cause(const struct pp_draft *draft, const GArray *work,
				  const struct spin_stretch *spin)
{
	const struct pp_point *all = (const struct pp_point *)work->data;
	struct pp_point end = { spin->thread, spin->t1 + draft->period }, found = {};
	size_t low = 0, high = work->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (by_process_and_time(&all[middle], &end) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && all[low].thread->process == spin->thread->process &&
	       all[low].time > spin->t0) {
		if (all[low].thread == spin->thread || all[low].thread->t0 >= spin->t1)
			continue;
		/* Once the spin is over, all may be at work. The one that was already is the cause. */
		if (all[low].time <= spin->t1)
			return found.thread == all[low].thread ? found : all[low];
		found = PP_POINT(all[low].thread, spin->t1);
	}
	return found;
}

/*
 * Where the thread gave up and slept, its waker is on record. That may be up to a period after its
 * last sample. Returns when the rest of the spin begins.
 */
static uint64_t link_sleeps(struct pp_draft *draft, const struct spin_stretch *spin)
{
	const GArray *all = pp_life_of(draft, spin->thread)->pauses;
	struct pp_pause *pauses = (struct pp_pause *)all->data;
	struct pp_point from = { spin->thread, spin->t0 };

	for (size_t i = pp_count_until(pauses, all->len, began, spin->t0);
	     i < all->len && pauses[i].began < spin->t1 + draft->period && from.time < spin->t1;
	     i++) {
		if (pauses[i].type != PP_PAUSE_DEPENDENCY)
			continue;
		pauses[i].arrived = from.time;
		pp_fill(draft, from, pauses[i].began, pauses[i].began, (struct pp_point){},
			PP_ALWAYS);
		from.time = pauses[i].resumed;
	}
	return from.time;
}

static void link_spin(struct pp_draft *draft, const GArray *work, const struct spin_stretch *spin)
{
	struct spin_stretch rest = { spin->thread, link_sleeps(draft, spin), spin->t1 };
	struct pp_point from = { spin->thread, rest.t0 }, cause = {};

	if (rest.t0 < rest.t1)
		cause = find_cause(draft, work, &rest);
	if (!cause.thread)
		return;
	pp_fill(draft, from, cause.time, cause.time, cause, PP_ALWAYS);
	pp_mark(draft, (struct pp_mark){ PP_MARK_BORROW, PP_ALWAYS, spin->thread, cause.time,
					 spin->t1, cause });
	/* Most spins are at a barrier, which the other thread cannot pass alone either. */
	pp_link(draft, from, PP_POINT(cause.thread, cause.time - 1),
		PP_LIKELY | PP_STRICT | PP_LINK_QUIET);
}

void pp_infer_spins(struct pp_draft *draft)
{
	g_autoptr(GArray) spins = g_array_new(FALSE, FALSE, sizeof(struct spin_stretch));
	struct pp_graph *graph = draft->graph;
	g_autoptr(GArray) work = NULL;

	pp_for_each_thread(thread, draft)
		find_spins(draft, thread, spins);
	if (!spins->len)
		return;
	work = list_work(draft);
	pp_for_each(const struct spin_stretch, spin, spins) {
		link_spin(draft, work, spin);
		g_array_append_val(graph->spin_starts, spin->t0);
		g_array_append_val(graph->spin_ends, spin->t1);
	}
	pp_sort_times(graph->spin_starts);
	pp_sort_times(graph->spin_ends);
	graph->findings.spins = spins->len;
}
