// SPDX-License-Identifier: GPL-2.0-only
#include "model/graph/path.h"

/* Records can contradict each other, and send the walk in circles at one instant. */
#define MAX_HOPS 64

/* The walk goes on with @thread once it is back at @time. */
struct path_detour {
	const struct pp_thread *thread;
	uint64_t time;
};

struct back_walk {
	const struct pp_tables *tables;
	const struct pp_graph *graph;
	struct pp_blamer *blamer;
	GArray *segments; /* the latest first */
	const struct pp_thread *thread; /* or NULL, to take the busiest */
	uint64_t time;
	unsigned int hops; /* since @time last moved */
	bool inferred; /* how the walk came to @thread */
	GArray *detours; /* the latest last */

	GPtrArray *unmet; /* threads that end before @time, the latest last */
	GSequence *met; /* the others, the busiest first */
	uint64_t busiest; /* the running time of the last thread taken for being busy */
	const struct pp_thread *active; /* stands in for the waker of a wait that never ended */
};

/* Whether the recording ended while @event waited for some other thread. */
static bool is_left_waiting(const struct pp_event *event)
{
	return pp_is_long_wait(event) && event->offcpu->flags & PP_WAIT_CUT &&
	       (event->offcpu->class == PP_WAIT_CHILD || event->offcpu->class == PP_WAIT_LOCK ||
		event->offcpu->class == PP_WAIT_PIPE);
}

static int by_running_time(const void *left, const void *right, void *unused)
{
	const struct pp_thread *a = left, *b = right;

	return PP_COMPARE(b->running, a->running) ?: PP_COMPARE(a->index, b->index);
}

static void list_threads(struct back_walk *walk)
{
	for (size_t i = 0; i < walk->tables->nr_threads; i++) {
		const struct pp_thread *thread = walk->tables->threads[i];

		if (!thread->nr_slices)
			continue;
		g_ptr_array_add(walk->unmet, (void *)thread);
		if (!thread->exited && !is_left_waiting(&thread->events[thread->nr_events - 1]) &&
		    (!walk->active || by_running_time(thread, walk->active, NULL) < 0))
			walk->active = thread;
	}
	pp_sort_pointers(walk->unmet, struct pp_thread, t1);
}

static void go_to(struct back_walk *walk, const struct pp_thread *thread, bool inferred)
{
	walk->thread = thread;
	walk->inferred = inferred;
	walk->hops++;
}

static struct path_detour *next_detour(const struct back_walk *walk)
{
	GArray *detours = walk->detours;

	return detours->len ? &g_array_index(detours, struct path_detour, detours->len - 1) : NULL;
}

static void plan_detour(struct back_walk *walk, const struct pp_thread *thread, uint64_t time)
{
	struct path_detour detour = { thread, time };

	if (!next_detour(walk) || time > next_detour(walk)->time)
		g_array_append_val(walk->detours, detour);
}

/*
 * Takes in the threads that are alive by now, and returns when the next one will be. Where no
 * thread's exit ends the run, a busier thread takes the path over.
 */
static uint64_t meet_threads(struct back_walk *walk)
{
	while (walk->unmet->len) {
		struct pp_thread *thread = walk->unmet->pdata[walk->unmet->len - 1];

		if (thread->t1 < walk->time)
			return thread->t1;
		g_ptr_array_set_size(walk->unmet, walk->unmet->len - 1);
		g_sequence_insert_sorted(walk->met, thread, by_running_time, NULL);
		if (!walk->graph->final && thread->running > walk->busiest) {
			walk->thread = NULL;
			g_array_set_size(walk->detours, 0);
		}
	}
	return walk->tables->t0;
}

static const struct pp_thread *take_busiest(struct back_walk *walk)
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
static void pass(struct back_walk *walk, const struct pp_thread *thread, uint64_t t0,
		 uint64_t estimated)
{
	struct pp_segment new = { t0, walk->time, .thread = thread }, *segment;
	GArray *path = walk->segments;

	if (!path->len || g_array_index(path, struct pp_segment, path->len - 1).thread != thread)
		g_array_append_val(path, new);
	segment = &g_array_index(path, struct pp_segment, path->len - 1);
	segment->t0 = t0;
	segment->estimated += estimated;
	walk->time = t0;
	walk->hops = 0;
}

static void pass_gap(struct back_walk *walk, uint64_t t0)
{
	pass(walk, pp_blame_gap(walk->blamer, t0, walk->time), t0, 0);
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
static bool follow(struct back_walk *walk, const struct pp_event *event, uint64_t *limit)
{
	const struct pp_dependency *dependency = pp_dependency_of(walk->graph, event);
	const struct pp_thread *waiter = walk->thread, *waker = dependency->waker, *killer;
	uint64_t began = pp_wait_began(event);
	bool cut = is_left_waiting(event);

	if (cut)
		waker = walk->active;
	if (!waker || walk->hops >= MAX_HOPS || waker->t0 >= walk->time || waker->t1 <= began)
		return false;
	if (waker->t1 < walk->time) {
		*limit = MAX(*limit, waker->t1);
		return false;
	}
	if (dependency->brief || cut)
		plan_detour(walk, waiter, began);
	/* The last thread of a process wakes its parent, but may only have been told to go. */
	killer = walk->graph->killers[waker->index];
	if (killer && waker->process != waiter->process && is_leaving(waker, walk->time) &&
	    is_leaving(killer, walk->time))
		plan_detour(walk, killer, MIN(walk->time, killer->t1));
	go_to(walk, waker, dependency->inferred || cut);
	return true;
}

/* The sampled short wait that ends the span of @slice, if the path should follow it. */
static const struct pp_event *short_wait_at_end(const struct pp_graph *graph,
						const struct pp_slice *slice, size_t nr)
{
	for (; nr--; slice++) {
		const struct pp_event *event = pp_slice_own_event(slice);
		const struct pp_dependency *dependency;

		if (!slice->summed || !event || event->time != slice->t1)
			continue;
		dependency = pp_dependency_of(graph, event);
		if (dependency->waker && event->offcpu->blocked && !dependency->brief)
			return event;
	}
	return NULL;
}

/* Goes back through the current thread's span, to @limit at most, or on to another thread. */
static void step(struct back_walk *walk, uint64_t limit)
{
	const struct pp_thread *thread = walk->thread;
	size_t first = pp_thread_slice_from(thread, walk->time), nr = 1;
	const struct pp_slice *slice = thread->slices + first;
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
		wait = short_wait_at_end(walk->graph, slice, nr);
	if (wait) {
		uint64_t woken = pp_wait_woken(wait);

		if (walk->time > woken)
			limit = MAX(limit, woken);
		else if (walk->time > pp_wait_began(wait) && follow(walk, wait, &limit))
			return;
	}
	estimated = pp_blame_span(walk->blamer, slice, nr, limit, walk->time);
	pass(walk, thread, limit, walk->inferred ? walk->time - limit : estimated);
}

static void walk_back(struct back_walk *walk)
{
	while (walk->time > walk->tables->t0) {
		uint64_t limit = meet_threads(walk);
		const struct path_detour *detour = next_detour(walk);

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
			      walk->inferred);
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

struct pp_critical_path pp_find_critical_path(const struct pp_tables *tables,
					      const struct pp_graph *graph, struct pp_blame *blame)
{
	g_autoptr(GArray) detours = g_array_new(FALSE, FALSE, sizeof(struct path_detour));
	g_autoptr(GPtrArray) unmet = g_ptr_array_new();
	g_autoptr(GSequence) met = g_sequence_new(NULL);
	struct back_walk walk = {
		.tables = tables,
		.graph = graph,
		.blamer = pp_blamer_new(tables, graph),
		.segments = g_array_new(FALSE, FALSE, sizeof(struct pp_segment)),
		.time = tables->t1,
		.detours = detours,
		.unmet = unmet,
		.met = met,
	};
	struct pp_critical_path path = {};
	struct pp_segment *segments;

	list_threads(&walk);
	if (graph->final)
		plan_detour(&walk, graph->final, graph->final->t1);
	if (pp_has_switches(tables))
		walk_back(&walk);
	*blame = pp_blamer_finish(walk.blamer);

	path.nr_segments = walk.segments->len;
	path.segments = segments = (struct pp_segment *)g_array_free(walk.segments, FALSE);
	for (size_t i = 0, j = path.nr_segments; i + 1 < j--; i++) {
		struct pp_segment segment = segments[i];

		segments[i] = segments[j];
		segments[j] = segment;
	}
	for (size_t i = 0; i < path.nr_segments; i++)
		path.estimated += segments[i].estimated;
	return path;
}
