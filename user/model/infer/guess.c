// SPDX-License-Identifier: GPL-2.0-only
/* Where no record names a waker, goes by who else was active as the wait ended. */
#include "model/infer/rules.h"

/* Without wake-up times: how long a woken thread may have needed to reach a CPU. */
#define WAKE_LATENCY (200 * PP_USEC)
#define BUSY_LATENCY (30 * PP_MSEC)
#define MAX_LOOKS 64

struct waker_guesser {
	struct pp_draft *draft;
	/* struct pp_point: when threads were on a CPU, and when they exited. NULL until needed. */
	GArray *runs, *exits;
};

static void collect_times(struct waker_guesser *guesser)
{
	guesser->runs = g_array_new(FALSE, FALSE, sizeof(struct pp_point));
	guesser->exits = g_array_new(FALSE, FALSE, sizeof(struct pp_point));
	pp_for_each_thread(thread, guesser->draft) {
		for (size_t i = 0; i < thread->nr_events; i++) {
			const struct pp_event *event = &thread->events[i];

			pp_add_point(guesser->runs, thread,
				     event->kind == PP_EVENT_WAIT ? pp_wait_began(event) :
								    event->time);
		}
		if (thread->exited)
			pp_add_point(guesser->exits, thread, thread->t1);
	}
	pp_sort(guesser->runs, struct pp_point, time);
	pp_sort(guesser->exits, struct pp_point, time);
}

/* The last other thread seen from @t0 to @t1. With @related, only its children and siblings count. */
static const struct pp_thread *last_seen(const GArray *points, const struct pp_thread *waiter,
					 uint64_t t0, uint64_t t1, bool related)
{
	const struct pp_point *all = (const struct pp_point *)points->data;
	size_t nr = pp_count_until(all, points->len, time, t1);

	for (int looks = 0; nr-- && all[nr].time >= t0 && looks < MAX_LOOKS; looks++) {
		const struct pp_thread *seen = all[nr].thread;

		if (seen != waiter && (!related || seen->process == waiter->process ||
				       (seen->parent && seen->parent->process == waiter->process)))
			return seen;
	}
	return NULL;
}

static void set_waker(struct pp_pause *pause, const struct pp_thread *waker,
		      enum pp_pause_type type)
{
	if (!waker || waker == pause->thread || waker->t0 >= pause->woken ||
	    waker->t1 <= pause->began)
		return;
	pause->waker = waker;
	pause->type = type;
	pause->guessed = true;
}

/*
 * A wait that ends a stall ended by itself. Any other was probably ended by a thread that had
 * just exited, or else by one that had just run.
 */
static void guess(struct waker_guesser *guesser, struct pp_pause *pause)
{
	const struct pp_tables *tables = guesser->draft->tables;
	const struct pp_thread *waiter = pause->thread, *waker;
	uint64_t woken = pause->woken, blocked = woken - pause->began;
	uint64_t moment = MIN(WAKE_LATENCY, blocked / 2), latency = moment;
	enum pp_wait_class class = pp_pause_class(pause);

	if (!guesser->runs)
		collect_times(guesser);
	/*
	 * A thread that is running shows itself only at its samples, which can be long ago. A lock
	 * or a pipe almost always has a waker, even if the waiter then had to queue.
	 */
	if (pp_stall_at(tables, woken) - pp_stall_at(tables, woken - moment) < moment / 2)
		latency = blocked;
	else if (class == PP_WAIT_PIPE || class == PP_WAIT_LOCK)
		latency = MIN(BUSY_LATENCY, blocked);
	/* An exit is recorded a moment after the wake-up that it causes. */
	waker = last_seen(guesser->exits, waiter, woken - MIN(blocked, BUSY_LATENCY), woken, true) ?:
			last_seen(guesser->exits, waiter, woken, woken + moment, true);
	if (waker)
		set_waker(pause, waker, PP_PAUSE_DEPENDENCY);
	else
		set_waker(pause, last_seen(guesser->runs, waiter, woken - latency, woken, false),
			  PP_PAUSE_TURN);
}

static bool is_own_long_wait(const struct pp_pause *pause)
{
	return pause->type == PP_PAUSE_DELAY && pause->event && pp_is_long_wait(pause->event) &&
	       pause->event->who->thread == pause->thread && pause->event->time == pause->resumed;
}

static bool lacks_waker(const struct pp_tables *tables, const struct pp_offcpu_wait *offcpu)
{
	if (offcpu->waker_kind != PP_WAKER_UNKNOWN || offcpu->flags & PP_WAIT_CUT)
		return false;
	if (tables->start.features & PP_HAS_WAKERS)
		return offcpu->class == PP_WAIT_CHILD;
	return offcpu->class != PP_WAIT_SLEEP && offcpu->class != PP_WAIT_IO;
}

/* Whether the recording ended while @event waited for some other thread. */
static bool is_left_waiting(const struct pp_event *event)
{
	return pp_is_long_wait(event) && event->offcpu->flags & PP_WAIT_CUT &&
	       (event->offcpu->class == PP_WAIT_CHILD || event->offcpu->class == PP_WAIT_LOCK ||
		event->offcpu->class == PP_WAIT_PIPE);
}

/* Stands in for the waker of a wait that never ended. */
static const struct pp_thread *busiest_at_end(const struct pp_draft *draft)
{
	const struct pp_thread *busiest = NULL;

	pp_for_each_thread(thread, draft)
		if (thread->nr_slices && !thread->exited &&
		    !is_left_waiting(&thread->events[thread->nr_events - 1]) &&
		    (!busiest || thread->running > busiest->running))
			busiest = thread;
	return busiest;
}

void pp_guess_wakers(struct pp_draft *draft, struct pp_dependency *waits)
{
	const struct pp_thread *busiest = busiest_at_end(draft);
	struct waker_guesser guesser = { .draft = draft };

	pp_for_each_thread(thread, draft) {
		pp_for_each(struct pp_pause, pause, pp_life_of(draft, thread)->pauses) {
			if (!is_own_long_wait(pause))
				continue;
			if (is_left_waiting(pause->event)) {
				set_waker(pause, busiest, PP_PAUSE_TURN);
			} else if (lacks_waker(draft->tables, pause->event->offcpu)) {
				guess(&guesser, pause);
				waits[pause->event->index] =
					(struct pp_dependency){ pause->waker, pause->guessed };
			}
		}
	}
	g_clear_pointer(&guesser.runs, g_array_unref);
	g_clear_pointer(&guesser.exits, g_array_unref);
}
