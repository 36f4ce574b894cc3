// SPDX-License-Identifier: GPL-2.0-only
/* Works out what each wait depended on, and how much. */
#include "base/clock.h"
#include "model/model.h"

/* A wait is brief if the waiter had done without that waker for so many times as long. */
#define BRIEF_RATIO 10
/* With no wake-up on record: the time that a woken thread may have needed to reach a CPU. */
#define WAKE_LATENCY (200 * PP_USEC)
#define BUSY_LATENCY (30 * PP_MSEC)
/* How long after the threads that it killed a thread may still have ended their process. */
#define KILL_LATENCY (200 * PP_MSEC)
#define MAX_LOOKS 64

/* A moment at which a thread is known to have been on a CPU. */
struct sighting {
	uint64_t time;
	const struct pp_thread *thread;
};

struct linker {
	struct pp_model *model;
	GArray *runs, *exits; /* struct sighting by time, or NULL until a guess needs them */
	struct sighting *woken; /* by the waker's index: whom it woke last, and when */
	GHashTable *habits; /* by stack: how often the current thread blocks there */
};

struct process {
	const struct pp_thread *ender;
	uint64_t first_kill;
	bool leader_killed;
};

static void find_enders(struct pp_profile *profile)
{
	g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];
		void *key = GUINT_TO_POINTER(thread->process);
		struct process *process = g_hash_table_lookup(processes, key);

		if (!process) {
			process = g_new0(struct process, 1);
			process->first_kill = UINT64_MAX;
			g_hash_table_insert(processes, key, process);
		}
		if (thread->killed) {
			process->first_kill = MIN(process->first_kill, thread->t1);
			process->leader_killed |= thread->who->pid == thread->who->tid;
		} else if (thread->exited &&
			   (!process->ender || thread->t1 >= process->ender->t1)) {
			process->ender = thread;
		}
	}
	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];
		const struct process *process =
			g_hash_table_lookup(processes, GUINT_TO_POINTER(thread->process));

		/* When a signal ends a process, the last thread to leave by itself is not the cause. */
		if (thread->killed && process->ender &&
		    (!process->leader_killed ||
		     process->ender->t1 + KILL_LATENCY >= process->first_kill))
			pp_track_of(thread)->ender = process->ender;
	}
}

static int by_time(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

static void sight(GArray *sightings, const struct pp_thread *thread, uint64_t time)
{
	struct sighting sighting = { time, thread };

	g_array_append_val(sightings, sighting);
}

static void collect_sightings(struct linker *linker)
{
	const struct pp_profile *profile = &linker->model->profile;

	linker->runs = g_array_new(FALSE, FALSE, sizeof(struct sighting));
	linker->exits = g_array_new(FALSE, FALSE, sizeof(struct sighting));
	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];

		for (size_t j = 0; j < thread->nr_events; j++) {
			const struct pp_event *event = &thread->events[j];

			if (event->kind == PP_EVENT_WAIT)
				sight(linker->runs, thread,
				      event->time - pp_pause_ns(event->pause));
			else
				sight(linker->runs, thread, event->time);
		}
		if (thread->exited)
			sight(linker->exits, thread, thread->t1);
	}
	g_array_sort(linker->runs, by_time);
	g_array_sort(linker->exits, by_time);
}

/* The last other thread seen from @t0 to @t1. With @kin, only its children and siblings count. */
static const struct pp_thread *last_seen(const GArray *sightings, const struct pp_thread *waiter,
					 uint64_t t0, uint64_t t1, bool kin)
{
	const struct sighting *all = (const struct sighting *)sightings->data;
	size_t nr = pp_count_until(all, sightings->len, time, t1);

	for (int looks = 0; nr-- && all[nr].time >= t0 && looks < MAX_LOOKS; looks++) {
		const struct pp_thread *seen = all[nr].thread;

		if (seen != waiter && (!kin || seen->process == waiter->process ||
				       (seen->parent && seen->parent->process == waiter->process)))
			return seen;
	}
	return NULL;
}

/*
 * A wait that ends a stall ended by itself. Any other was probably ended by a thread that had
 * just exited, or else by one that had just run.
 */
static void guess_waker(struct linker *linker, const struct pp_thread *waiter,
			struct pp_event *event)
{
	struct pp_pause *pause = event->pause;
	uint64_t woken = event->time - pause->runnable, began = woken - pause->blocked;
	uint64_t moment = MIN(WAKE_LATENCY, pause->blocked / 2), latency = moment;
	uint64_t stalled =
		pp_stall_at(linker->model, woken) - pp_stall_at(linker->model, woken - moment);

	if (!linker->runs)
		collect_sightings(linker);
	/*
	 * A thread that is running shows itself only at its samples, which can be long ago. A lock
	 * or a pipe almost always has a waker, even if the waiter then had to queue.
	 */
	if (stalled < moment / 2)
		latency = pause->blocked;
	else if (pause->class == PP_WAIT_PIPE || pause->class == PP_WAIT_LOCK)
		latency = MIN(BUSY_LATENCY, pause->blocked);
	/* An exit is recorded a moment after the wake-up that it causes. */
	pause->waker =
		last_seen(linker->exits, waiter, MAX(began, pp_less(woken, BUSY_LATENCY)), woken, true) ?:
			last_seen(linker->exits, waiter, woken, woken + moment, true);
	if (!pause->waker) {
		pause->waker = last_seen(linker->runs, waiter, woken - latency, woken, false);
		pause->brief = true;
	}
	pause->guessed = pause->waker;
}

static bool needs_guess(const struct pp_profile *profile, const struct pp_event *event)
{
	const struct pp_pause *pause = event->pause;

	if (pause->waker_kind != PP_WAKER_UNKNOWN || pause->flags & (PP_WAIT_SHORT | PP_WAIT_CUT))
		return false;
	if (profile->start.features & PP_HAS_WAKERS)
		return pause->class == PP_WAIT_CHILD;
	return pause->class != PP_WAIT_SLEEP && pause->class != PP_WAIT_IO;
}

static bool is_timed(const struct pp_event *event)
{
	return event->pause->waker_kind == PP_WAKER_TIMER || event->pause->class == PP_WAIT_SLEEP;
}

/*
 * Whether @waker sleeps in a loop, and came round only once from @began to @woken. It was then
 * polling for something that the waiter had done.
 */
static bool was_polling(const struct pp_thread *waker, uint64_t began, uint64_t woken)
{
	const struct pp_event *last = NULL;
	size_t nr = pp_count_until(waker->events, waker->nr_events, time, woken);

	for (int looks = 0; nr-- && looks < MAX_LOOKS; looks++) {
		const struct pp_event *event = &waker->events[nr];

		if (!pp_is_long_wait(event) || !event->pause->blocked)
			continue;
		if (!is_timed(event))
			return false;
		if (last)
			return event->stack == last->stack && event->time <= began;
		last = event;
	}
	return false;
}

static void count_habits(struct linker *linker, const struct pp_thread *thread)
{
	g_hash_table_remove_all(linker->habits);
	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pp_event *event = &thread->events[i];
		void *count = g_hash_table_lookup(linker->habits, event->stack);

		if (event->kind == PP_EVENT_WAIT && event->pause->blocked)
			g_hash_table_insert(linker->habits, (void *)event->stack,
					    GSIZE_TO_POINTER(GPOINTER_TO_SIZE(count) + 1));
	}
}

/*
 * Whether the wait is small beside the @time for which the waiter did without this waker. A thread
 * that waits at one place for many others in turn, as make does, is not doing without them.
 */
static bool is_brief(const struct linker *linker, const struct pp_thread *waiter,
		     const struct pp_event *event, uint64_t time)
{
	const struct pp_pause *pause = event->pause;
	uint64_t weight = MAX(pause->blocked, MIN(pause->short_blocked.weight, waiter->blocked));
	size_t habit = GPOINTER_TO_SIZE(g_hash_table_lookup(linker->habits, event->stack));

	if (event->stack)
		time = MIN(time, (waiter->t1 - waiter->t0) / habit);
	return weight < time / BRIEF_RATIO;
}

static void link_wait(struct linker *linker, const struct pp_thread *waiter, struct pp_event *event)
{
	struct pp_pause *pause = event->pause;
	uint64_t woken = event->time - pause->runnable, began = woken - pause->blocked;
	struct sighting *before;

	if (pause->waker_kind == PP_WAKER_THREAD)
		pause->waker = g_hash_table_lookup(linker->model->track_by_id,
						   GUINT_TO_POINTER(pause->waker_id));
	else if (pause->blocked && needs_guess(&linker->model->profile, event))
		guess_waker(linker, waiter, event);
	if (pause->waker == waiter)
		pause->waker = NULL;
	if (!pause->waker || !pause->blocked)
		return;

	before = &linker->woken[pause->waker->index];
	if (before->thread != waiter) {
		*before = (struct sighting){ MAX(waiter->t0, pause->waker->t0), waiter };
		pause->brief |= was_polling(pause->waker, began, woken);
	}
	pause->brief |= is_brief(linker, waiter, event, pp_less(began, before->time));
	before->time = woken;
}

void pp_link_wakers(struct pp_model *model)
{
	struct pp_profile *profile = &model->profile;
	struct linker linker = { model, .woken = g_new0(struct sighting, profile->nr_threads) };

	linker.habits = g_hash_table_new(NULL, NULL);
	find_enders(profile);
	for (size_t i = 0; i < profile->nr_threads; i++) {
		struct pp_thread *thread = profile->threads[i];

		count_habits(&linker, thread);
		for (size_t j = 0; j < thread->nr_events; j++)
			if (thread->events[j].kind == PP_EVENT_WAIT)
				link_wait(&linker, thread, &thread->events[j]);
	}
	g_clear_pointer(&linker.runs, g_array_unref);
	g_clear_pointer(&linker.exits, g_array_unref);
	g_hash_table_unref(linker.habits);
	g_free(linker.woken);
}
