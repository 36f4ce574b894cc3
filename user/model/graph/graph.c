// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "base/dict.h"
#include "model/graph/graph.h"

/* A wait is brief if the waiter had done without that waker for so many times as long. */
#define BRIEF_RATIO 10
/* With no wake-up on record: the time that a woken thread may have needed to reach a CPU. */
#define WAKE_LATENCY (200 * PP_USEC)
#define BUSY_LATENCY (30 * PP_MSEC)
/* How long after the threads that it killed a thread may still have ended their process. */
#define KILL_LATENCY (200 * PP_MSEC)
#define MAX_LOOKS 64

struct thread_time {
	uint64_t time;
	const struct pp_thread *thread;
};

struct graph_builder {
	const struct pp_tables *tables;
	GHashTable *thread_by_id;
	/* When threads were on a CPU, and when they exited; NULL until a waker must be inferred. */
	GArray *runs, *exits;
	struct thread_time *woken; /* by the waker's index: whom it woke last, and when */
	GHashTable *wait_counts; /* by stack: how often the current thread blocks there */
};

struct process_exit {
	uint64_t process;
	const struct pp_thread *last; /* to exit by itself */
	uint64_t first_kill;
	bool has_kill, leader_killed;
};

static const struct pp_thread **find_killers(const struct pp_tables *tables)
{
	const struct pp_thread **killers = g_new0(const struct pp_thread *, tables->nr_threads);
	struct pp_dict *exits = pp_dict_new(struct process_exit, last);

	for (size_t i = 0; i < tables->nr_threads; i++) {
		const struct pp_thread *thread = tables->threads[i];
		struct process_exit *end = pp_dict_get(exits, &(uint64_t){ thread->process });

		if (thread->killed) {
			end->first_kill =
				end->has_kill ? MIN(end->first_kill, thread->t1) : thread->t1;
			end->has_kill = true;
			end->leader_killed |= thread->who->pid == thread->who->tid;
		} else if (thread->exited && (!end->last || thread->t1 >= end->last->t1)) {
			end->last = thread;
		}
	}
	for (size_t i = 0; i < tables->nr_threads; i++) {
		const struct pp_thread *thread = tables->threads[i];
		const struct process_exit *end = pp_dict_get(exits, &(uint64_t){ thread->process });

		/* When a signal ends a process, the last thread to leave by itself is not the cause. */
		if (thread->killed && end->last &&
		    (!end->leader_killed || end->last->t1 + KILL_LATENCY >= end->first_kill))
			killers[i] = end->last;
	}
	pp_dict_free(exits);
	return killers;
}

static const struct pp_thread *find_final(const struct pp_tables *tables,
					  const struct pp_thread *const *killers)
{
	const struct pp_thread *root = NULL, *last;

	for (size_t i = 0; i < tables->nr_threads && !root; i++)
		if (tables->threads[i]->flags & PP_THREAD_ROOT)
			root = tables->threads[i];
	if (!root || !root->exited || root->killed)
		return root ? killers[root->index] ?: root : NULL;
	/* The first thread may leave the others to finish the work. */
	last = root;
	for (size_t i = 0; i < tables->nr_threads; i++) {
		const struct pp_thread *thread = tables->threads[i];

		if (thread->process == root->process && !thread->killed && thread->t1 > last->t1)
			last = thread;
	}
	return last;
}

static void add_time(GArray *times, const struct pp_thread *thread, uint64_t time)
{
	struct thread_time new = { time, thread };

	g_array_append_val(times, new);
}

static void collect_times(struct graph_builder *builder)
{
	builder->runs = g_array_new(FALSE, FALSE, sizeof(struct thread_time));
	builder->exits = g_array_new(FALSE, FALSE, sizeof(struct thread_time));
	for (size_t i = 0; i < builder->tables->nr_threads; i++) {
		const struct pp_thread *thread = builder->tables->threads[i];

		for (size_t j = 0; j < thread->nr_events; j++) {
			const struct pp_event *event = &thread->events[j];

			add_time(builder->runs, thread,
				 event->kind == PP_EVENT_WAIT ? pp_wait_began(event) : event->time);
		}
		if (thread->exited)
			add_time(builder->exits, thread, thread->t1);
	}
	pp_sort(builder->runs, struct thread_time, time);
	pp_sort(builder->exits, struct thread_time, time);
}

/* The last other thread seen from @t0 to @t1. With @related, only its children and siblings count. */
static const struct pp_thread *last_seen(const GArray *times, const struct pp_thread *waiter,
					 uint64_t t0, uint64_t t1, bool related)
{
	const struct thread_time *all = (const struct thread_time *)times->data;
	size_t nr = pp_count_until(all, times->len, time, t1);

	for (int looks = 0; nr-- && all[nr].time >= t0 && looks < MAX_LOOKS; looks++) {
		const struct pp_thread *seen = all[nr].thread;

		if (seen != waiter && (!related || seen->process == waiter->process ||
				       (seen->parent && seen->parent->process == waiter->process)))
			return seen;
	}
	return NULL;
}

/*
 * A wait that ends a stall ended by itself. Any other was probably ended by a thread that had
 * just exited, or else by one that had just run.
 */
static struct pp_dependency infer_waker(struct graph_builder *builder,
					const struct pp_thread *waiter,
					const struct pp_event *event)
{
	const struct pp_offcpu_wait *offcpu = event->offcpu;
	const struct pp_thread *waker;
	uint64_t woken = pp_wait_woken(event), began = pp_wait_began(event);
	uint64_t moment = MIN(WAKE_LATENCY, offcpu->blocked / 2), latency = moment;
	uint64_t stalled =
		pp_stall_at(builder->tables, woken) - pp_stall_at(builder->tables, woken - moment);

	if (!builder->runs)
		collect_times(builder);
	/*
	 * A thread that is running shows itself only at its samples, which can be long ago. A lock
	 * or a pipe almost always has a waker, even if the waiter then had to queue.
	 */
	if (stalled < moment / 2)
		latency = offcpu->blocked;
	else if (offcpu->class == PP_WAIT_PIPE || offcpu->class == PP_WAIT_LOCK)
		latency = MIN(BUSY_LATENCY, offcpu->blocked);
	/* An exit is recorded a moment after the wake-up that it causes. */
	waker = last_seen(builder->exits, waiter, MAX(began, pp_less(woken, BUSY_LATENCY)), woken,
			  true);
	if (!waker)
		waker = last_seen(builder->exits, waiter, woken, woken + moment, true);
	if (waker)
		return (struct pp_dependency){ waker, .inferred = true };
	waker = last_seen(builder->runs, waiter, woken - latency, woken, false);
	return (struct pp_dependency){ waker, .inferred = waker, .brief = true };
}

static bool lacks_waker(const struct pp_tables *tables, const struct pp_event *event)
{
	const struct pp_offcpu_wait *offcpu = event->offcpu;

	if (offcpu->waker_kind != PP_WAKER_UNKNOWN || offcpu->flags & (PP_WAIT_SHORT | PP_WAIT_CUT))
		return false;
	if (tables->start.features & PP_HAS_WAKERS)
		return offcpu->class == PP_WAIT_CHILD;
	return offcpu->class != PP_WAIT_SLEEP && offcpu->class != PP_WAIT_IO;
}

static bool is_timed(const struct pp_event *event)
{
	return event->offcpu->waker_kind == PP_WAKER_TIMER || event->offcpu->class == PP_WAIT_SLEEP;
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

		if (!pp_is_long_wait(event) || !event->offcpu->blocked)
			continue;
		if (!is_timed(event))
			return false;
		if (last)
			return event->stack == last->stack && event->time <= began;
		last = event;
	}
	return false;
}

static void count_waits(struct graph_builder *builder, const struct pp_thread *thread)
{
	g_hash_table_remove_all(builder->wait_counts);
	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pp_event *event = &thread->events[i];
		void *count = g_hash_table_lookup(builder->wait_counts, event->stack);

		if (event->kind == PP_EVENT_WAIT && event->offcpu->blocked)
			g_hash_table_insert(builder->wait_counts, (void *)event->stack,
					    GSIZE_TO_POINTER(GPOINTER_TO_SIZE(count) + 1));
	}
}

/*
 * Whether the wait is small beside the @time for which the waiter did without this waker. A thread
 * that waits at one place for many others in turn, as make does, is not doing without them.
 */
static bool is_brief(const struct graph_builder *builder, const struct pp_thread *waiter,
		     const struct pp_event *event, uint64_t time)
{
	const struct pp_offcpu_wait *offcpu = event->offcpu;
	uint64_t weight = MAX(offcpu->blocked, MIN(offcpu->short_blocked.weight, waiter->blocked));
	size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->wait_counts, event->stack));

	if (event->stack)
		time = MIN(time, (waiter->t1 - waiter->t0) / count);
	return weight < time / BRIEF_RATIO;
}

static struct pp_dependency dependency_of(struct graph_builder *builder,
					  const struct pp_thread *waiter,
					  const struct pp_event *event)
{
	const struct pp_offcpu_wait *offcpu = event->offcpu;
	uint64_t woken = pp_wait_woken(event), began = pp_wait_began(event);
	struct pp_dependency found = {};
	struct thread_time *before;

	if (offcpu->waker_kind == PP_WAKER_THREAD)
		found.waker = g_hash_table_lookup(builder->thread_by_id,
						  GUINT_TO_POINTER(offcpu->waker_id));
	else if (offcpu->blocked && lacks_waker(builder->tables, event))
		found = infer_waker(builder, waiter, event);
	if (found.waker == waiter)
		found.waker = NULL;
	if (!found.waker || !offcpu->blocked)
		return found;

	before = &builder->woken[found.waker->index];
	if (before->thread != waiter) {
		*before = (struct thread_time){ MAX(waiter->t0, found.waker->t0), waiter };
		found.brief |= was_polling(found.waker, began, woken);
	}
	found.brief |= is_brief(builder, waiter, event, pp_less(began, before->time));
	before->time = woken;
	return found;
}

static const struct pp_dependency *find_dependencies(const struct pp_tables *tables)
{
	struct pp_dependency *waits = g_new0(struct pp_dependency, tables->nr_events);
	struct thread_time *woken = g_new0(struct thread_time, tables->nr_threads);
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	struct graph_builder builder = { tables, by_id, .woken = woken, .wait_counts = counts };

	for (size_t i = 0; i < tables->nr_threads; i++)
		g_hash_table_insert(by_id, GUINT_TO_POINTER(tables->threads[i]->id),
				    (void *)tables->threads[i]);
	for (size_t i = 0; i < tables->nr_threads; i++) {
		const struct pp_thread *thread = tables->threads[i];

		count_waits(&builder, thread);
		for (size_t j = 0; j < thread->nr_events; j++) {
			const struct pp_event *event = &thread->events[j];

			if (event->kind == PP_EVENT_WAIT)
				waits[event->index] = dependency_of(&builder, thread, event);
		}
	}
	g_clear_pointer(&builder.runs, g_array_unref);
	g_clear_pointer(&builder.exits, g_array_unref);
	g_free(woken);
	return waits;
}

struct pp_graph pp_graph_make(const struct pp_tables *tables)
{
	const struct pp_thread **killers = find_killers(tables);

	return (struct pp_graph){ find_dependencies(tables), killers, find_final(tables, killers) };
}

void pp_graph_free(const struct pp_graph *graph)
{
	g_free((void *)graph->waits);
	g_free((void *)graph->killers);
}
