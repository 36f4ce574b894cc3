// SPDX-License-Identifier: GPL-2.0-only
/* Sleeps in a loop. Some loops poll for an event, and some keep to a fixed period. */
#include <math.h>

#include "base/dict.h"
#include "model/infer/rules.h"

/* What a loop polled for came in its last sleep, or in the last of so many parts of its sleeps. */
#define POLL_ODDS 100
/* With so many sleeps, that is too unlikely to be chance even on a strict reading. */
#define SURE_POLL 20
#define LEAST_PERIODS 4

/* Sleeps at one stack, between which the thread has nothing to do with others. */
struct sleep_loop {
	const struct pp_pause *first, *last;
	size_t nr;
	struct pp_point cause;
};

struct loop_site {
	const struct pp_frame *function, *caller;
	const struct pp_thread *counter; /* whose loop here ended without a cause */
	bool counters; /* there are several */
};

/* Some kernels hide the wake-ups of an idle CPU's timers. */
static bool is_timed(const struct pp_pause *pause)
{
	const struct pp_offcpu_wait *offcpu = pause->event ? pause->event->offcpu : NULL;

	return pause->type == PP_PAUSE_DELAY && offcpu && pause->event->stack &&
	       !(offcpu->flags & PP_WAIT_CUT) &&
	       (offcpu->waker_kind == PP_WAKER_TIMER || offcpu->class == PP_WAIT_SLEEP ||
		(offcpu->class == PP_WAIT_POLL && !offcpu->waker_kind));
}

/* The latest exit of a child from @t0 to @t1. */
static struct pp_point child_exit(const GArray *exits, uint64_t t0, uint64_t t1)
{
	const struct pp_point *all = (const struct pp_point *)exits->data;
	size_t nr = pp_count_until(all, exits->len, time, t1);

	return nr && all[nr - 1].time > t0 ? all[nr - 1] : (struct pp_point){};
}

/* Whoever tells a thread to stop next joins it, or another that it has told too. */
static struct pp_point start_of_join(const struct pp_draft *draft, const struct pp_thread *thread,
				     uint64_t t0, uint64_t t1)
{
	const struct pp_pause *join = pp_life_of(draft, thread)->farewell;

	if (!join && thread->exited && thread->parent && thread->parent->process == thread->process)
		join = pp_pause_until(draft, thread->parent, t1);
	if (!join || !join->waker || pp_life_of(draft, join->waker)->farewell != join ||
	    join->began <= t0 || join->began > t1)
		return (struct pp_point){};
	return PP_POINT(join->thread, join->began);
}

static bool is_mostly_asleep(const struct pp_draft *draft, const struct pp_pause *first,
			     const struct pp_pause *last)
{
	return pp_busy_between(draft, first->thread, first->began, last->woken) <
	       (last->woken - first->began) / 2;
}

/* With @is_whole, the loop is about all that its thread does. */
static void close_loop(const struct pp_draft *draft, GPtrArray *sleeps, const GArray *exits,
		       bool is_whole, GArray *loops)
{
	struct pp_pause **all = (struct pp_pause **)sleeps->pdata;
	size_t nr = sleeps->len;

	if (nr > 1 && is_mostly_asleep(draft, all[0], all[nr - 1])) {
		struct sleep_loop loop = { all[0], all[nr - 1], .nr = nr };
		uint64_t t0 = all[nr - 2 - nr / POLL_ODDS]->woken, t1 = loop.last->woken;

		loop.cause = child_exit(exits, t0, t1);
		if (!loop.cause.thread && is_whole)
			loop.cause = start_of_join(draft, loop.last->thread, t0, t1);
		g_array_append_val(loops, loop);
	}
	g_ptr_array_set_size(sleeps, 0);
}

static bool ends_loop(const struct pp_draft *draft, const struct pp_pause *last,
		      const struct pp_pause *next)
{
	const struct pp_wake_up *wake = pp_wake_after(draft, last->thread, last->woken);

	return next->type == PP_PAUSE_DEPENDENCY || (wake && wake->time <= next->began) ||
	       (is_timed(next) && next->stack != last->stack);
}

static void find_loops(const struct pp_draft *draft, const struct pp_thread *thread, GArray *loops)
{
	g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(struct pp_point));
	const struct pp_life *life = pp_life_of(draft, thread);
	g_autoptr(GPtrArray) sleeps = g_ptr_array_new();
	size_t total = 0;

	for (size_t i = 0; i < life->children->len; i++) {
		const struct pp_thread *child = life->children->pdata[i];

		if (child->exited)
			pp_add_point(exits, child, child->t1);
	}
	pp_sort(exits, struct pp_point, time);
	pp_for_each(struct pp_pause, pause, life->pauses) {
		/* The exit itself is a wake-up, and the thread may still be preempted after it. */
		if (pause->type == PP_PAUSE_PREEMPTED)
			continue;
		if (sleeps->len && ends_loop(draft, sleeps->pdata[sleeps->len - 1], pause))
			close_loop(draft, sleeps, exits, false, loops);
		if (is_timed(pause)) {
			g_ptr_array_add(sleeps, pause);
			total++;
		}
	}
	close_loop(draft, sleeps, exits, 2 * (size_t)sleeps->len > total, loops);
}

static struct loop_site *site_of(struct pp_dict *sites, const struct sleep_loop *loop)
{
	const struct pp_stack *site = pp_stack_site(loop->last->stack),
			      *caller = pp_site_caller(site);

	return pp_dict_get(
		sites, &(struct loop_site){ site->frame, .caller = caller ? caller->frame : NULL });
}

/* Threads that count the same rounds end together, so one whose loop had no cause speaks for all. */
static void link_polls(struct pp_draft *draft, const GArray *loops)
{
	struct pp_dict *sites = pp_dict_new(struct loop_site, counter);

	pp_for_each(const struct sleep_loop, loop, loops) {
		struct loop_site *site = site_of(sites, loop);

		if (loop->cause.thread || loop->last->thread->killed)
			continue;
		site->counters |= site->counter && site->counter != loop->last->thread;
		site->counter = loop->last->thread;
	}
	pp_for_each(const struct sleep_loop, loop, loops) {
		const struct loop_site *site = site_of(sites, loop);
		const struct pp_thread *thread = loop->last->thread;

		if (!loop->cause.thread || site->counters ||
		    (site->counter && site->counter != thread))
			continue;
		pp_fill(draft, PP_POINT(thread, loop->first->woken), loop->cause.time,
			loop->last->woken, loop->cause,
			loop->nr < SURE_POLL ? PP_LIKELY | PP_LOOSE : PP_ALWAYS);
		draft->graph->findings.polls++;
	}
	pp_dict_free(sites);
}

/* The median distance from the median, of how far @totals grow in @lag steps. */
static uint64_t scatter(const uint64_t *totals, size_t nr, size_t lag)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	uint64_t usual;

	for (size_t i = lag; i < nr; i++)
		g_array_append_vals(steps, &(uint64_t){ totals[i] - totals[i - lag] }, 1);
	usual = pp_median(steps);
	pp_for_each(uint64_t, step, steps)
		*step = MAX(*step, usual) - MIN(*step, usual);
	return pp_median(steps);
}

/* Whether the thread mostly waits for others between its sleeps, so that its pace may be theirs. */
static bool follows_others(const GPtrArray *sleeps)
{
	size_t rounds = 0;

	for (size_t i = 1; i < sleeps->len; i++) {
		const struct pp_pause *pause = sleeps->pdata[i - 1];

		while (pause != sleeps->pdata[i] && !pause->waker)
			pause++;
		rounds += !!pause->waker;
	}
	return rounds > sleeps->len / 4;
}

/*
 * Most runtimes turn a length into a deadline, so the system call does not tell which was meant.
 * But sleeps of a fixed length pass on every disturbance, and those up to a deadline make up for it.
 */
static bool keeps_period(const GPtrArray *sleeps)
{
	size_t nr = sleeps->len, lag = sqrt(nr);
	uint64_t *times, *slept;
	bool steady;

	if (nr <= LEAST_PERIODS || follows_others(sleeps))
		return false;
	times = g_new(uint64_t, nr);
	slept = g_new(uint64_t, nr);
	for (size_t i = 0; i < nr; i++) {
		const struct pp_pause *pause = sleeps->pdata[i];

		times[i] = pause->woken;
		slept[i] = (i ? slept[i - 1] : 0) + pause->woken - pause->began;
	}
	steady = 2 * scatter(times, nr, lag) < scatter(slept, nr, lag);
	g_free(slept);
	g_free(times);
	return steady;
}

/* The timer runs beside the thread's work, and the thread goes on when both are through. */
static void link_periods(struct pp_draft *draft, const GPtrArray *sleeps)
{
	for (size_t i = 1; i < sleeps->len; i++) {
		const struct pp_pause *before = sleeps->pdata[i - 1], *pause = sleeps->pdata[i];
		const struct pp_thread *thread = pause->thread;
		struct pp_point began = { thread, pause->began };

		pp_mark(draft, (struct pp_mark){ PP_MARK_PERIOD, PP_ALWAYS, thread, before->woken,
						 .t1 = pause->began });
		pp_link(draft, PP_POINT(thread, before->woken), began, PP_ALWAYS);
		pp_link(draft, began, PP_POINT(thread, pause->woken), PP_ALWAYS | PP_LINK_QUIET);
	}
	draft->graph->findings.periods++;
}

struct sleep_site {
	const struct pp_stack *stack;
	GPtrArray *sleeps;
};

static void find_periods(struct pp_draft *draft, const struct pp_thread *thread)
{
	struct pp_dict *dict = pp_dict_new(struct sleep_site, sleeps);
	g_autoptr(GArray) sites = NULL;

	pp_for_each(struct pp_pause, pause, pp_life_of(draft, thread)->pauses) {
		struct sleep_site *site = is_timed(pause) ? pp_dict_get(dict, &pause->stack) : NULL;

		if (site) {
			site->sleeps = site->sleeps ?: g_ptr_array_new();
			g_ptr_array_add(site->sleeps, pause);
		}
	}
	sites = pp_dict_finish(dict);
	pp_for_each(struct sleep_site, site, sites) {
		if (keeps_period(site->sleeps))
			link_periods(draft, site->sleeps);
		g_ptr_array_unref(site->sleeps);
	}
}

void pp_infer_loops(struct pp_draft *draft)
{
	g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(struct sleep_loop));

	pp_for_each_thread(thread, draft) {
		find_loops(draft, thread, loops);
		if (pp_life_of(draft, thread)->pauses->len > LEAST_PERIODS)
			find_periods(draft, thread);
	}
	link_polls(draft, loops);
}
