// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread and the threads and processes that it starts. It waits for so many of them to end, and
 * seldom cares which: make starts the next job when any slot is free. A wait for one that had ended
 * already left no trace, and is put where the thread next turned to something else.
 */
#include "base/dict.h"
#include "model/infer/rules.h"

struct child_job {
	uint64_t done;
	const struct pp_thread *child, *last; /* the last thread of a process, or else the same */
	struct pp_pause *join; /* that its end ended, or NULL */
};

struct join_site {
	const struct pp_stack *stack;
	uint64_t object;
	size_t joins;
};

struct job_finder {
	struct pp_draft *draft;
	GHashTable *ends; /* by process: its last thread */
	const struct pp_thread *parent;
	GArray *jobs; /* by their ends */
	struct pp_ladder ladder;
};

static void list_jobs(struct job_finder *finder)
{
	const GPtrArray *children = pp_life_of(finder->draft, finder->parent)->children;

	for (size_t i = 0; i < children->len; i++) {
		struct child_job job = { .child = children->pdata[i], .last = children->pdata[i] };

		if (job.child->process != finder->parent->process)
			job.last = g_hash_table_lookup(finder->ends,
						       GUINT_TO_POINTER(job.child->process));
		else if (job.child->killed)
			continue;
		job.join = pp_life_of(finder->draft, job.last)->farewell;
		job.done = job.join ? MIN(job.join->woken, job.last->t1) : job.last->t1;
		if (!job.last->exited || job.done > finder->parent->t1)
			continue;
		g_array_append_val(finder->jobs, job);
		pp_add_point(finder->ladder.posts, job.last, job.done);
	}
	pp_sort(finder->jobs, struct child_job, done);
}

static bool is_parents(const struct job_finder *finder, const struct pp_pause *join)
{
	return join && join->thread == finder->parent;
}

static struct join_site *site_of(struct pp_dict *sites, const struct pp_pause *join)
{
	return pp_dict_get(sites, &(struct join_site){ join->stack, .object = join->object });
}

/* The kernel wakes a futex at an exit for the one thread that it belongs to. */
static bool is_thread_join(const struct job_finder *finder, const struct pp_pause *join)
{
	const struct pp_stack *waker = join->event ? join->event->offcpu->waker_stack : NULL;

	waker = pp_functions_of(finder->draft->tables->functions, waker);
	return pp_pause_class(join) == PP_WAIT_LOCK &&
	       (pp_stack_mentions(join->stack, (const char *[]){ "join", NULL }) ||
		pp_stack_mentions(waker, (const char *[]){ "do_exit", NULL }));
}

/* Returns whether the parent waits for any of several jobs. */
static bool link_joins(struct job_finder *finder)
{
	struct pp_dict *sites = pp_dict_new(struct join_site, joins);
	const struct pp_pause *before = NULL;
	bool any = false;

	pp_for_each(const struct child_job, job, finder->jobs)
		if (is_parents(finder, job->join))
			site_of(sites, job->join)->joins++;
	pp_for_each(const struct child_job, job, finder->jobs) {
		struct pp_pause *join = job->join;
		const struct pp_wake_up *next;
		bool heeded;

		if (!is_parents(finder, join))
			continue;
		join->any_waker = site_of(sites, join)->joins > 1 && !is_thread_join(finder, join);
		any |= join->any_waker;
		/* If an end led to nothing, it may have been that of a job in the background. */
		next = before ? pp_wake_after(finder->draft, finder->parent, before->woken) : NULL;
		heeded = !before || (next && next->time <= join->began);
		pp_ladder_ends(finder->draft, &finder->ladder, join,
			       PP_LIKELY | PP_STRICT | (heeded && join->any_waker ? PP_LOOSE : 0));
		if (!heeded && join->any_waker)
			pp_ladder_await(finder->draft, &finder->ladder,
					pp_ladder_at(&finder->ladder, join->woken) - 1,
					PP_POINT(join->thread, join->woken),
					PP_LOOSE | PP_LINK_ENDS);
		before = join;
	}
	pp_dict_free(sites);
	return any;
}

/* No more jobs run at once than ever did. Returns that number. */
static size_t link_slots(struct job_finder *finder)
{
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	size_t slots = 0;

	pp_for_each(const struct child_job, job, finder->jobs)
		g_array_append_val(starts, job->child->t0);
	pp_sort_times(starts);
	for (size_t i = 0; i < starts->len; i++) {
		size_t done = pp_ladder_at(&finder->ladder, g_array_index(starts, uint64_t, i));

		slots = MAX(slots, pp_less(i + 1, done));
	}
	for (size_t i = slots; i < starts->len; i++)
		pp_ladder_await(finder->draft, &finder->ladder, i + 1 - slots,
				PP_POINT(finder->parent, g_array_index(starts, uint64_t, i) - 1),
				PP_ALWAYS);
	return slots;
}

/* A dispatcher that polls its jobs' pipes is woken by their output too, and waits for none of it. */
static void ignore_output(struct job_finder *finder)
{
	pp_for_each(struct pp_pause, pause, pp_life_of(finder->draft, finder->parent)->pauses)
		if (pause->type == PP_PAUSE_DEPENDENCY && pp_pause_class(pause) == PP_WAIT_POLL &&
		    pause->waker->process != finder->parent->process)
			pause->any_waker = true;
}

static const struct pp_stack *own_site(const struct pp_slice *slice)
{
	if (slice->state == PP_STATE_RUNNABLE || !slice->event)
		return NULL;
	return pp_stack_site(slice->stack);
}

/*
 * When the parent is through with what it did while @job ran, at @limit at the latest. @seen has
 * the index of its last slice at each site so far.
 */
static uint64_t find_turning_point(const struct job_finder *finder, GHashTable *seen,
				   const struct child_job *job, uint64_t limit)
{
	const struct pp_thread *parent = finder->parent;
	size_t born = pp_thread_slice_from(parent, job->child->t0 + 1);
	int64_t lead = 0, best = 0, patience = job->done - job->child->t0;
	uint64_t time = job->done;

	for (size_t i = pp_thread_slice_from(parent, job->done + 1);
	     i < parent->nr_slices && parent->slices[i].t0 < limit && best - lead <= patience;
	     i++) {
		const struct pp_slice *slice = &parent->slices[i];
		const struct pp_stack *site = own_site(slice);

		if (!site)
			continue;
		lead += GPOINTER_TO_SIZE(g_hash_table_lookup(seen, site)) > born ? slice->ns :
										   -slice->ns;
		if (lead > best) {
			best = lead;
			time = slice->t1;
		}
	}
	return MIN(time, limit);
}

static void link_unseen_joins(struct job_finder *finder)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const struct pp_thread *parent = finder->parent;
	const struct child_job *jobs = (const struct child_job *)finder->jobs->data;
	size_t next_slice = 0, next_join = 0;
	uint64_t turn = 0;

	for (size_t i = 0; i < finder->jobs->len; i++) {
		const struct pp_wake_up *wake = pp_wake_after(finder->draft, parent, jobs[i].done);
		uint64_t limit = wake && !wake->pause ? wake->time - 1 : parent->t1;

		if (jobs[i].join)
			continue;
		for (;
		     next_slice < parent->nr_slices && parent->slices[next_slice].t0 < jobs[i].done;
		     next_slice++)
			g_hash_table_insert(seen, (void *)own_site(&parent->slices[next_slice]),
					    GSIZE_TO_POINTER(next_slice + 1));
		while (next_join < finder->jobs->len &&
		       (next_join <= i || !is_parents(finder, jobs[next_join].join)))
			next_join++;
		if (next_join < finder->jobs->len)
			limit = MIN(limit, jobs[next_join].join->began);
		if (limit <= jobs[i].done && limit < parent->t1)
			continue;
		if (turn < jobs[i].done)
			turn = find_turning_point(finder, seen, &jobs[i], limit);
		pp_ladder_await(finder->draft, &finder->ladder, i + 1, PP_POINT(parent, turn),
				PP_LIKELY);
		pp_ladder_await(finder->draft, &finder->ladder, i + 1,
				PP_POINT(parent, jobs[i].done), PP_STRICT);
		finder->draft->graph->findings.unseen_joins++;
	}
	pp_ladder_await(finder->draft, &finder->ladder, finder->jobs->len,
			PP_POINT(parent, parent->t1), PP_ALWAYS);
}

static void link_children(struct pp_draft *draft, GHashTable *ends, const struct pp_thread *parent)
{
	g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(struct child_job));
	g_autoptr(GArray) posts = g_array_new(FALSE, FALSE, sizeof(struct pp_point));
	struct job_finder finder = { draft, ends, parent, jobs, { .posts = posts } };

	list_jobs(&finder);
	pp_ladder_open(draft, &finder.ladder);
	if (link_joins(&finder) && link_slots(&finder) > 1) {
		ignore_output(&finder);
		draft->graph->findings.dispatchers++;
	}
	link_unseen_joins(&finder);
}

static bool tells_parent(const struct pp_draft *draft, const struct pp_thread *thread)
{
	const struct pp_pause *farewell = pp_life_of(draft, thread)->farewell;

	return farewell && farewell->thread->process != thread->process &&
	       pp_pause_class(farewell) == PP_WAIT_CHILD;
}

void pp_infer_jobs(struct pp_draft *draft)
{
	g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);

	/* The thread that tells the parent is the last to get that far, but may not be the last to go. */
	pp_for_each_thread(thread, draft) {
		const struct pp_thread *last =
			g_hash_table_lookup(ends, GUINT_TO_POINTER(thread->process));

		if (!last || (PP_COMPARE(tells_parent(draft, thread), tells_parent(draft, last)) ?:
				      PP_COMPARE(thread->t1, last->t1)) > 0)
			g_hash_table_insert(ends, GUINT_TO_POINTER(thread->process),
					    (void *)thread);
	}
	pp_for_each_thread(thread, draft)
		if (pp_life_of(draft, thread)->children->len)
			link_children(draft, ends, thread);
}
