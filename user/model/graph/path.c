// SPDX-License-Identifier: GPL-2.0-only
/* Walks the critical path back from the end, through wake-ups, forks and exits. */
#include "model/model.h"

/* Records can contradict each other, and send the walk in circles at one instant. */
#define MAX_HOPS 64

/* The walk goes on with @thread once it is back at @time. */
struct detour {
	const struct pp_thread *thread;
	uint64_t time;
};

struct walk {
	struct pp_model *model;
	struct pp_blame blame;
	const struct pp_thread *thread; /* or NULL, to take the busiest */
	uint64_t time;
	unsigned int hops; /* since @time last moved */
	bool guessed; /* how the walk came to @thread */
	GArray *detours; /* the latest last */

	GPtrArray *unmet; /* threads that end before @time, the latest last */
	GSequence *met; /* the others, the busiest first */
	bool service; /* no thread's exit ends the run */
	uint64_t busiest; /* the running time of the last thread taken for being busy */
	const struct pp_thread *active; /* stands in for the waker of a wait that never ended */
};

static const struct pp_thread *stand_in(const struct pp_profile *profile)
{
	return profile->threads[profile->nr_threads - 1];
}

const struct pp_thread *pp_final_thread(const struct pp_profile *profile)
{
	const struct pp_thread *root = NULL, *last;

	for (size_t i = 0; i < profile->nr_threads && !root; i++)
		if (profile->threads[i]->flags & PP_THREAD_ROOT)
			root = profile->threads[i];
	if (!root || !root->exited || root->killed)
		return root ? pp_track_of(root)->ender ?: root : NULL;
	/* The first thread may leave the others to finish the work. */
	last = root;
	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];

		if (thread->process == root->process && !thread->killed && thread->t1 > last->t1)
			last = thread;
	}
	return last;
}

/* Whether the recording ended while @event waited for some other thread. */
static bool is_left_waiting(const struct pp_event *event)
{
	return pp_is_long_wait(event) && event->pause->flags & PP_WAIT_CUT &&
	       (event->pause->class == PP_WAIT_CHILD || event->pause->class == PP_WAIT_LOCK ||
		event->pause->class == PP_WAIT_PIPE);
}

static int by_end(const void *left, const void *right)
{
	const struct pp_thread *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->t1 > b->t1) - (a->t1 < b->t1);
}

static int by_business(const void *left, const void *right, void *unused)
{
	const struct pp_thread *a = left, *b = right;

	if (a->running != b->running)
		return a->running < b->running ? 1 : -1;
	return (a->index > b->index) - (a->index < b->index);
}

static void survey(struct walk *walk)
{
	const struct pp_profile *profile = &walk->model->profile;

	for (size_t i = 0; i < profile->nr_threads; i++) {
		struct pp_thread *thread = profile->threads[i];

		if (!thread->nr_slices)
			continue;
		g_ptr_array_add(walk->unmet, thread);
		if (!thread->exited && !is_left_waiting(&thread->events[thread->nr_events - 1]) &&
		    (!walk->active || by_business(thread, walk->active, NULL) < 0))
			walk->active = thread;
	}
	g_ptr_array_sort(walk->unmet, by_end);
}

static void go_to(struct walk *walk, const struct pp_thread *thread, bool guessed)
{
	walk->thread = thread;
	walk->guessed = guessed;
	walk->hops++;
}

static struct detour *next_detour(const struct walk *walk)
{
	GArray *detours = walk->detours;

	return detours->len ? &g_array_index(detours, struct detour, detours->len - 1) : NULL;
}

static void plan_detour(struct walk *walk, const struct pp_thread *thread, uint64_t time)
{
	struct detour detour = { thread, time };

	if (!next_detour(walk) || time > next_detour(walk)->time)
		g_array_append_val(walk->detours, detour);
}

/* Takes in the threads that are alive by now. Returns when the next one will be. */
static uint64_t meet_threads(struct walk *walk)
{
	while (walk->unmet->len) {
		struct pp_thread *thread = walk->unmet->pdata[walk->unmet->len - 1];

		if (thread->t1 < walk->time)
			return thread->t1;
		g_ptr_array_set_size(walk->unmet, walk->unmet->len - 1);
		g_sequence_insert_sorted(walk->met, thread, by_business, NULL);
		if (walk->service && thread->running > walk->busiest) {
			walk->thread = NULL;
			g_array_set_size(walk->detours, 0);
		}
	}
	return walk->model->profile.t0;
}

static const struct pp_thread *take_busiest(struct walk *walk)
{
	while (!g_sequence_is_empty(walk->met)) {
		GSequenceIter *first = g_sequence_get_begin_iter(walk->met);
		const struct pp_thread *thread = g_sequence_get(first);

		if (thread->t0 < walk->time) {
			walk->busiest = thread->running;
			return thread;
		}
		g_sequence_remove(first);
	}
	return NULL;
}

/* Moves the walk back to @t0 on @thread. */
static void pass(struct walk *walk, const struct pp_thread *thread, uint64_t t0, uint64_t estimated)
{
	struct pp_segment new = { t0, walk->time, .thread = thread }, *segment;
	GArray *path = walk->model->path;

	if (!path->len || g_array_index(path, struct pp_segment, path->len - 1).thread != thread)
		g_array_append_val(path, new);
	segment = &g_array_index(path, struct pp_segment, path->len - 1);
	segment->t0 = t0;
	segment->estimated += estimated;
	walk->model->profile.path_estimated += estimated;
	walk->time = t0;
	walk->hops = 0;
}

static void pass_gap(struct walk *walk, uint64_t t0)
{
	struct pp_gap gap = { t0, walk->time };

	g_array_append_val(walk->model->gaps, gap);
	pass(walk, stand_in(&walk->model->profile), t0, 0);
}

/* Whether the thread never blocks again after @time. */
static bool is_leaving(const struct pp_thread *thread, uint64_t time)
{
	for (size_t i = thread->nr_slices, looks = 0; i-- && thread->slices[i].t1 > time; looks++)
		if (looks == MAX_HOPS ||
		    (thread->slices[i].state == PP_STATE_BLOCKED && !thread->slices[i].summed))
			return false;
	return true;
}

/*
 * Follows the wait of @event, in which the walk now is, to its waker. Returns false if the walk
 * has to stay, after raising @limit to when it can go.
 */
static bool follow(struct walk *walk, const struct pp_event *event, uint64_t *limit)
{
	const struct pp_pause *pause = event->pause;
	const struct pp_thread *waiter = walk->thread, *waker = pause->waker, *ender;
	uint64_t began = event->time - pp_pause_ns(pause);
	bool cut = is_left_waiting(event);

	if (cut)
		waker = walk->active;
	if (!waker || walk->hops >= MAX_HOPS || waker->t0 >= walk->time || waker->t1 <= began)
		return false;
	if (waker->t1 < walk->time) {
		*limit = MAX(*limit, waker->t1);
		return false;
	}
	if (pause->brief || cut)
		plan_detour(walk, waiter, began);
	/* The last thread of a process wakes its parent, but may only have been told to go. */
	ender = pp_track_of(waker)->ender;
	if (ender && waker->process != waiter->process && is_leaving(waker, walk->time) &&
	    is_leaving(ender, walk->time))
		plan_detour(walk, ender, MIN(walk->time, ender->t1));
	go_to(walk, waker, pause->guessed || cut);
	return true;
}

/* The sampled short wait that ends the span of @slice, if the path should follow it. */
static const struct pp_event *short_wait_at_end(const struct pp_slice *slice, size_t nr)
{
	for (; nr--; slice++) {
		const struct pp_event *event = slice->event;

		if (slice->summed && event && event->time == slice->t1 && event->pause->waker &&
		    event->pause->blocked && !event->pause->brief)
			return event;
	}
	return NULL;
}

/* Goes back through the current thread's span, to @limit at most, or on to another thread. */
static void step(struct walk *walk, uint64_t limit)
{
	const struct pp_thread *thread = walk->thread;
	size_t first = pp_thread_slice_from(thread, walk->time), nr = 1;
	struct pp_slice *slice = thread->slices + first;
	const struct pp_event *wait;
	uint64_t estimated;

	if (first == thread->nr_slices || slice->t0 >= walk->time) {
		pass_gap(walk, MAX(limit, first ? slice[-1].t1 : thread->t0));
		return;
	}
	while (first + nr < thread->nr_slices && slice[nr].t0 == slice->t0 &&
	       slice[nr].t1 == slice->t1)
		nr++;
	limit = MAX(limit, slice->t0);
	if (slice->state == PP_STATE_BLOCKED && !slice->summed)
		wait = slice->event;
	else
		wait = short_wait_at_end(slice, nr);
	if (wait) {
		uint64_t woken = wait->time - wait->pause->runnable;

		if (walk->time > woken)
			limit = MAX(limit, woken);
		else if (walk->time > woken - wait->pause->blocked && follow(walk, wait, &limit))
			return;
	}
	estimated = pp_blame_span(&walk->blame, slice, nr, limit, walk->time);
	pass(walk, thread, limit, walk->guessed ? walk->time - limit : estimated);
}

static void walk_back(struct walk *walk)
{
	while (walk->time > walk->model->profile.t0) {
		uint64_t limit = meet_threads(walk);
		const struct detour *detour = next_detour(walk);

		if (detour && detour->time >= walk->time) {
			go_to(walk, detour->thread, false);
			g_array_set_size(walk->detours, walk->detours->len - 1);
			continue;
		}
		if (detour)
			limit = MAX(limit, detour->time);
		if (walk->thread && walk->thread->t0 >= walk->time) {
			const struct pp_thread *parent = walk->thread->parent;

			go_to(walk, parent && parent->t1 >= walk->time ? parent : NULL,
			      walk->guessed);
			continue;
		}
		if (!walk->thread)
			go_to(walk, take_busiest(walk), false);
		if (walk->thread)
			step(walk, limit);
		else
			pass_gap(walk, limit);
	}
}

void pp_walk_path(struct pp_model *model)
{
	struct pp_profile *profile = &model->profile;
	const struct pp_thread *final = pp_final_thread(profile);
	g_autoptr(GArray) detours = g_array_new(FALSE, FALSE, sizeof(struct detour));
	g_autoptr(GPtrArray) unmet = g_ptr_array_new();
	g_autoptr(GSequence) met = g_sequence_new(NULL);
	struct walk walk = {
		.model = model,
		.time = profile->t1,
		.detours = detours,
		.unmet = unmet,
		.met = met,
		.service = !final,
	};

	if (!(profile->start.features & PP_HAS_SWITCHES))
		return;
	pp_blame_init(&walk.blame, model);
	survey(&walk);
	if (final)
		plan_detour(&walk, final, final->t1);
	walk_back(&walk);
	pp_blame_clear(&walk.blame);

	profile->path = (struct pp_segment *)model->path->data;
	profile->nr_segments = model->path->len;
	for (size_t i = 0, j = profile->nr_segments; i + 1 < j--; i++) {
		struct pp_segment segment = profile->path[i];

		profile->path[i] = profile->path[j];
		profile->path[j] = segment;
	}
}
