// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads that take their jobs from one queue. Which of them had a job was chance, so the jobs are
 * detached from each other: they start in their recorded order, whenever a worker is free.
 *
 * A job begins when a worker is woken from outside the pool. While no worker is idle nothing shows
 * where one job ends, and work that several of them do is taken to be divisible.
 */
#include "base/dict.h"
#include "model/infer/pools.h"
#include "model/infer/rules.h"

/* Divisible work is cut into no more pieces than this for each worker. */
#define MAX_PIECES 256
/* Code is shared if its second user spends at least one part in so many of what its first does. */
#define SHARED_PARTS 10
/*
 * Workers differ if one has some code for this share of its life more than they have on average,
 * or a quarter of that if the code is its alone.
 */
#define UNEVEN_SHARE 0.1

struct site_use {
	const struct pp_stack *site;
	const struct pp_thread *thread, *first_user;
	uint64_t ns, first, second; /* by @thread so far, and by the two that use it most */
	uint64_t total;
};

struct pool_job {
	uint64_t time;
	const struct pp_thread *thread;
	uint64_t from; /* where it is detached, or 0 for a worker's first */
};

struct pool_finder {
	struct pp_draft *draft;
	const GArray *workers;
	GHashTable *members;
	struct pp_dict *uses;
	GArray *idle_starts, *idle_ends; /* uint64_t, in order */
	GArray *jobs;
	struct pp_ladder ladder;
	GPtrArray *sites; /* the same uses */
	bool uneven;
};

static bool is_member(const struct pool_finder *finder, const struct pp_thread *thread)
{
	return g_hash_table_contains(finder->members, thread);
}

static bool is_idle(const struct pool_finder *finder, const struct pp_pause *pause)
{
	return pause->type == PP_PAUSE_DEPENDENCY && !is_member(finder, pause->waker) &&
	       pause->waker->parent != pause->thread;
}

static bool is_within(const struct pp_worker *worker, const struct pp_pause *pause)
{
	return pause->began >= worker->t0 && pause->woken <= worker->t1;
}

static bool is_own_time(const struct pool_finder *finder, const struct pp_slice *slice)
{
	if (slice->state != PP_STATE_BLOCKED)
		return slice->state == PP_STATE_RUNNING;
	return slice->event && !pp_dependency_of(finder->draft->graph, slice->event)->waker;
}

static bool is_shared(const struct pool_finder *finder, const struct site_use *use)
{
	return use->second > finder->draft->period && use->second >= use->first / SHARED_PARTS;
}

/* Returns whether some of the worker's code is shared with an earlier one. */
static bool count_uses(struct pool_finder *finder, const struct pp_worker *worker)
{
	const struct pp_thread *thread = worker->thread;
	bool shared = false;

	for (size_t i = pp_thread_slice_from(thread, worker->t0);
	     i < thread->nr_slices && thread->slices[i].t0 < worker->t1; i++) {
		const struct pp_stack *site = pp_stack_site(thread->slices[i].stack);
		struct site_use *use;

		if (!is_own_time(finder, &thread->slices[i]))
			continue;
		use = pp_dict_get(finder->uses, &site);
		if (!use->thread)
			g_ptr_array_add(finder->sites, use);
		use->total += thread->slices[i].ns;
		use->ns = (use->thread == thread ? use->ns : 0) + thread->slices[i].ns;
		use->thread = thread;
		if (use->ns <= use->first) {
			use->second = MAX(use->second, use->ns);
		} else {
			use->second = use->first_user == thread ? use->second : use->first;
			use->first = use->ns;
			use->first_user = thread;
		}
		shared |= is_shared(finder, use);
	}
	return shared;
}

/*
 * Workers live at the same time, and share a queue or some code. Threads that keep waiting for
 * each other are the stages of a pipeline, or meet at a barrier.
 */
static bool is_pool(struct pool_finder *finder)
{
	g_autoptr(GHashTable) queues = g_hash_table_new(NULL, NULL);
	uint64_t all_born = 0, first_end = UINT64_MAX;
	size_t idle = 0, mutual = 0;
	bool shared = false;

	pp_for_each(const struct pp_worker, worker, finder->workers) {
		all_born = MAX(all_born, worker->t0);
		first_end = MIN(first_end, worker->t1);
		g_hash_table_add(finder->members, (void *)worker->thread);
		if (pp_life_of(finder->draft, worker->thread)->pool || all_born >= first_end)
			return false;
	}
	pp_for_each(const struct pp_worker, worker, finder->workers) {
		shared |= count_uses(finder, worker);
		pp_for_each(const struct pp_pause, pause,
			    pp_life_of(finder->draft, worker->thread)->pauses) {
			void *queue = GUINT_TO_POINTER(pause->object);

			if (pause->type != PP_PAUSE_DEPENDENCY || !is_within(worker, pause))
				continue;
			mutual += is_member(finder, pause->waker);
			if (!is_idle(finder, pause))
				continue;
			idle++;
			shared |= queue && (g_hash_table_lookup(queues, queue) ?: worker) != worker;
			g_hash_table_insert(queues, queue, (void *)worker);
			g_array_append_val(finder->idle_starts, pause->began);
			g_array_append_val(finder->idle_ends, pause->woken);
		}
		g_array_append_val(finder->idle_starts, worker->t1);
	}
	pp_sort_times(finder->idle_starts);
	pp_sort_times(finder->idle_ends);
	return shared && mutual < MAX(idle, finder->workers->len);
}

/* Otherwise any change speeds all workers up alike, and none has anything to take over. */
static bool is_uneven(const struct pool_finder *finder)
{
	const struct pp_worker *worker = (const struct pp_worker *)finder->workers->data;

	for (size_t i = 0; i < finder->sites->len; i++) {
		const struct site_use *use = finder->sites->pdata[i];
		double excess = use->first - (double)use->total / finder->workers->len;

		if (excess >
		    UNEVEN_SHARE * (worker->t1 - worker->t0) / (is_shared(finder, use) ? 1 : 4))
			return true;
	}
	return false;
}

static bool are_all_busy(const struct pool_finder *finder, uint64_t time)
{
	return pp_count_times_until(finder->idle_starts, time) ==
	       pp_count_times_until(finder->idle_ends, time);
}

/* Whether a job may end between @slice and the next. */
static bool may_divide(struct pool_finder *finder, const struct pp_slice *slice)
{
	bool shared = false;

	for (const struct pp_slice *at = slice; at <= slice + 1; at++) {
		const struct pp_stack *site = pp_stack_site(at->stack);

		if (pp_lock_held(finder->draft, at->who->thread, at->stack))
			return false;
		shared |= is_own_time(finder, at) &&
			  is_shared(finder, pp_dict_get(finder->uses, &site));
	}
	return shared && slice->t1 <= slice[1].t0 && is_own_time(finder, slice + 1) &&
	       are_all_busy(finder, slice->t1);
}

static void add_job(struct pool_finder *finder, const struct pp_thread *thread, uint64_t from,
		    uint64_t time)
{
	struct pool_job job = { time, thread, .from = from };

	g_array_append_val(finder->jobs, job);
}

/* Cuts a worker's busy stretch into jobs. The first has begun at @t0. */
static void divide(struct pool_finder *finder, const struct pp_worker *worker, uint64_t t0,
		   uint64_t t1)
{
	const struct pp_thread *thread = worker->thread;
	const GArray *all = pp_life_of(finder->draft, thread)->wakes;
	const struct pp_wake_up *wakes = (const struct pp_wake_up *)all->data;
	size_t nr = pp_count_until(wakes, all->len, time, t1);
	uint64_t least = (worker->t1 - worker->t0) / MAX_PIECES, done = t1;

	/* A job is done when it says so. What follows is the way back to the queue. */
	if (nr && wakes[nr - 1].pause && wakes[nr - 1].time > t0 &&
	    pp_busy_between(finder->draft, thread, wakes[nr - 1].time, t1) <
		    MIN(finder->draft->period, wakes[nr - 1].time - t0))
		done = wakes[nr - 1].time;
	for (size_t i = pp_thread_slice_from(thread, t0 + 1);
	     finder->uneven && i + 1 < thread->nr_slices; i++) {
		const struct pp_slice *slice = &thread->slices[i];

		if (slice->t1 + least >= done)
			break;
		if (slice->t1 <= t0 + least || !may_divide(finder, slice))
			continue;
		t0 = slice->t1;
		pp_add_point(finder->ladder.posts, thread, t0);
		add_job(finder, thread, t0, t0);
	}
	pp_add_point(finder->ladder.posts, thread, done);
}

static void list_jobs(struct pool_finder *finder, const struct pp_worker *worker)
{
	uint64_t busy = worker->t0;

	add_job(finder, worker->thread, 0, busy);
	pp_for_each(const struct pp_pause, pause,
		    pp_life_of(finder->draft, worker->thread)->pauses) {
		if (!is_idle(finder, pause) || !is_within(worker, pause) ||
		    pause->woken == worker->t1)
			continue;
		divide(finder, worker, busy, pause->began);
		add_job(finder, worker->thread, pause->began, busy = pause->woken);
	}
	divide(finder, worker, busy, worker->t1);
}

static void link_jobs(struct pool_finder *finder)
{
	const unsigned int readings = PP_LIKELY | PP_LOOSE;
	const struct pool_job *jobs = (const struct pool_job *)finder->jobs->data;
	struct pp_draft *draft = finder->draft;

	for (size_t i = 1; i < finder->jobs->len; i++) {
		struct pp_point start = { jobs[i].thread, jobs[i].time };

		if (!jobs[i].from)
			continue;
		pp_mark(draft, (struct pp_mark){ PP_MARK_DETACH, readings, jobs[i].thread,
						 .t1 = jobs[i].from });
		pp_ladder_await(draft, &finder->ladder, pp_less(i + 1, finder->workers->len), start,
				readings | PP_LINK_QUIET);
		/* Work that was cut from a longer stretch has no wake-up of its own to wait for. */
		if (jobs[i].from == jobs[i].time)
			pp_link(draft,
				PP_POINT(jobs[i - 1].thread, MIN(jobs[i - 1].time + 1, start.time)),
				start, readings | PP_LINK_QUIET);
	}
}

/* Whoever waits for a worker waits for as many jobs as had ended. So does a worker, to exit. */
static void link_results(struct pool_finder *finder, const struct pp_worker *worker)
{
	struct pp_life *life = pp_life_of(finder->draft, worker->thread);

	pp_for_each(const struct pp_wake_up, wake, life->wakes)
		if (wake->pause && wake->time > worker->t0 && wake->time <= worker->t1 &&
		    !is_member(finder, wake->pause->thread) &&
		    wake->pause->thread->parent != worker->thread)
			pp_ladder_ends(finder->draft, &finder->ladder, wake->pause, PP_ALWAYS);
	pp_ladder_await(finder->draft, &finder->ladder,
			pp_ladder_at(&finder->ladder, worker->t1 - 1),
			PP_POINT(worker->thread, worker->t1), PP_ALWAYS | PP_LINK_QUIET);
	life->pool = worker->t0 == worker->thread->t0 ? finder->draft->graph->findings.pools : 0;
}

void pp_link_pool(struct pp_draft *draft, const GArray *workers)
{
	g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(struct pool_job));
	g_autoptr(GArray) posts = g_array_new(FALSE, FALSE, sizeof(struct pp_point));
	g_autoptr(GPtrArray) sites = g_ptr_array_new();
	struct pool_finder finder = { draft,	     workers,
				      members,	     pp_dict_new(struct site_use, thread),
				      starts,	     ends,
				      jobs,	     { .posts = posts },
				      .sites = sites };

	if (is_pool(&finder)) {
		draft->graph->findings.pools++;
		finder.uneven = is_uneven(&finder);
		pp_for_each(const struct pp_worker, worker, workers)
			list_jobs(&finder, worker);
		pp_sort(jobs, struct pool_job, time);
		pp_ladder_open(draft, &finder.ladder);
		link_jobs(&finder);
		pp_for_each(const struct pp_worker, worker, workers)
			link_results(&finder, worker);
	}
	pp_dict_free(finder.uses);
}
