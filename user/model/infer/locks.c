// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the code that runs under each lock. A lock that is free leaves no trace, but a thread holds
 * it while another waits for it, and does not just before it waits or just after it lets go.
 */
#include "base/dict.h"
#include "model/infer/rules.h"

/*
 * Code that holds a lock was seen to do so for at least one part in so many of its time, or else
 * for so many sampling periods and never outside it.
 */
#define SEEN_PARTS 10
#define SEEN_PERIODS 4
#define SEVERAL_LOCKS UINT32_MAX

struct lock_use {
	uint64_t process; /* 0 for a lock between processes */
	uint64_t object;
	uint32_t id;
	const struct pp_pause *last;
	uint64_t held_since; /* without a break, up to @last */
	uint64_t inside, outside; /* the time that was looked at */
};

struct site_evidence {
	struct lock_use *lock;
	const struct pp_stack *site;
	uint64_t inside, outside;
};

struct site_total {
	uint64_t process;
	const struct pp_stack *site;
	uint64_t ns;
	uint32_t lock;
};

static void add_evidence(struct pp_dict *evidence, struct lock_use *lock,
			 const struct pp_stack *stack, uint64_t ns, bool inside)
{
	struct site_evidence *site = pp_dict_get(
		evidence, &(struct site_evidence){ lock, .site = pp_stack_site(stack) });

	*(inside ? &site->inside : &site->outside) += ns;
	*(inside ? &lock->inside : &lock->outside) += ns;
}

/* Counts the samples and the delays of @thread from @t0 to @t1. */
static void observe(const struct pp_draft *draft, struct pp_dict *evidence, struct lock_use *lock,
		    struct pp_point from, uint64_t t1, bool inside)
{
	const struct pp_thread *thread = from.thread;
	const GArray *all = pp_life_of(draft, thread)->pauses;
	const struct pp_pause *pauses = (const struct pp_pause *)all->data;

	for (size_t i = pp_count_until(thread->events, thread->nr_events, time, from.time);
	     i < thread->nr_events && thread->events[i].time <= t1; i++)
		if (thread->events[i].kind == PP_EVENT_SAMPLE)
			add_evidence(
				evidence, lock,
				pp_functions_of(draft->tables->functions, thread->events[i].stack),
				draft->period, inside);
	for (size_t i = pp_count_until(pauses, all->len, woken, from.time);
	     i < all->len && pauses[i].began < t1; i++)
		if (pauses[i].type == PP_PAUSE_DELAY)
			add_evidence(evidence, lock, pauses[i].stack,
				     MIN(t1, pauses[i].woken) - MAX(from.time, pauses[i].began),
				     inside);
}

/* The stretch around @time in which @thread waits for no lock, at most @reach to either side. */
static void find_stretch(const struct pp_draft *draft, const struct pp_thread *thread,
			 uint64_t time, uint64_t reach, uint64_t *t0, uint64_t *t1)
{
	const GArray *all = pp_life_of(draft, thread)->pauses;
	const struct pp_pause *pauses = (const struct pp_pause *)all->data;
	size_t next = pp_count_until(pauses, all->len, woken, time);

	*t0 = pp_less(time, reach);
	*t1 = time + reach;
	for (size_t i = next; i-- && pauses[i].woken > *t0;)
		if (pauses[i].type == PP_PAUSE_TURN)
			*t0 = pauses[i].woken;
	for (size_t i = next; i < all->len && pauses[i].began < *t1; i++)
		if (pauses[i].type == PP_PAUSE_TURN)
			*t1 = pauses[i].began;
}

static void study_wait(struct pp_draft *draft, struct pp_dict *evidence, struct lock_use *lock,
		       const struct pp_pause *pause)
{
	uint64_t held = lock->last ? MAX(pause->began, lock->last->woken) : pause->began, t0, t1;

	observe(draft, evidence, lock, PP_POINT(pause->waker, held), pause->woken, true);
	find_stretch(draft, pause->waker, pause->woken, pause->woken - held, &t0, &t1);
	observe(draft, evidence, lock, PP_POINT(pause->waker, pause->woken), t1, false);
	/* What a waiter did since it last let go has been counted already. */
	if (lock->last && (lock->last->waker == pause->thread || lock->last->woken > pause->began))
		return;
	find_stretch(draft, pause->thread, pause->began, pause->woken - held, &t0, &t1);
	observe(draft, evidence, lock, PP_POINT(pause->thread, t0), pause->began, false);
}

/*
 * The wait is owed to the lock's holders alone. It reaches back for as long as they have handed it
 * from one to the next, but not beyond the waiter's own last turn.
 */
static void mark_wait(struct pp_draft *draft, struct lock_use *lock, const struct pp_pause *pause,
		      uint64_t *released)
{
	struct pp_point cause = { pause->waker, MIN(pause->woken, pause->waker->t1) };
	uint64_t since = pause->began;

	if (lock) {
		const struct pp_pause *last = lock->last;

		if (!last || last->thread != pause->waker ||
		    pp_less(pause->began, last->woken) > pause->woken - pause->began)
			lock->held_since = pause->began;
		since = MAX(lock->held_since, released[pause->thread->index]);
		since = CLAMP(since, pause->thread->t0, pause->began);
		released[pause->waker->index] = pause->woken;
	}
	pp_cut(draft, PP_POINT(pause->waker, pause->began));
	pp_mark(draft, (struct pp_mark){ pause->guessed ? PP_MARK_GUESS : PP_MARK_CAUSE, PP_ALWAYS,
					 pause->thread, since, cause.time, cause });
}

static void study_waits(struct pp_draft *draft, struct pp_dict *locks, struct pp_dict *evidence)
{
	uint64_t *released = g_new0(uint64_t, draft->tables->nr_threads);
	g_autoptr(GPtrArray) waits = g_ptr_array_new();

	pp_for_each_thread(thread, draft)
		pp_for_each(struct pp_pause, pause, pp_life_of(draft, thread)->pauses)
			if (pause->type == PP_PAUSE_TURN)
				g_ptr_array_add(waits, pause);
	pp_sort_pointers(waits, struct pp_pause, woken);
	for (size_t i = 0; i < waits->len; i++) {
		struct pp_pause *pause = waits->pdata[i];
		uint32_t process = pause->thread->process;
		struct lock_use *lock, key = { pause->waker->process == process ? process : 0,
					       .object = pause->object };

		lock = pause->guessed ? NULL : pp_dict_get(locks, &key);
		mark_wait(draft, lock, pause, released);
		if (!lock)
			continue;
		pause->lock = lock->id = lock->id ?: ++draft->graph->nr_locks;
		study_wait(draft, evidence, lock, pause);
		lock->last = pause;
	}
	g_free(released);
}

static struct site_total *total_of(struct pp_dict *totals, uint64_t process,
				   const struct pp_stack *site)
{
	return pp_dict_get(totals, &(struct site_total){ process, .site = site });
}

/* Whether the site has a larger share of the time under the lock than of the time outside it. */
static bool is_inside(const struct site_evidence *site)
{
	return site->inside && (double)site->inside * MAX(site->lock->outside, 1) >
				       (double)site->outside * site->lock->inside;
}

static void decide(struct pp_draft *draft, const GArray *evidence)
{
	g_autoptr(GHashTable) suspects = g_hash_table_new(NULL, NULL);

	pp_for_each(const struct site_evidence, site, evidence)
		if (is_inside(site))
			g_hash_table_add(suspects, (void *)site->site);
	if (!g_hash_table_size(suspects))
		return;
	draft->locked_sites = pp_dict_new(struct site_total, ns);
	for (size_t i = 0; i < draft->tables->nr_slices; i++) {
		const struct pp_slice *slice = &draft->tables->slices[i];
		const struct pp_stack *site = pp_stack_site(slice->stack);

		if (slice->state == PP_STATE_RUNNABLE || !g_hash_table_contains(suspects, site) ||
		    (slice->state == PP_STATE_BLOCKED && slice->class == PP_WAIT_LOCK))
			continue;
		total_of(draft->locked_sites, slice->who->thread->process, site)->ns += slice->ns;
		total_of(draft->locked_sites, 0, site)->ns += slice->ns;
	}
	pp_for_each(const struct site_evidence, site, evidence) {
		struct site_total *total =
			total_of(draft->locked_sites, site->lock->process, site->site);

		if (is_inside(site) &&
		    (site->inside >= total->ns / SEEN_PARTS ||
		     (!site->outside && site->inside >= SEEN_PERIODS * draft->period)))
			total->lock = total->lock ? SEVERAL_LOCKS : site->lock->id;
	}
}

uint32_t pp_lock_held(const struct pp_draft *draft, const struct pp_thread *thread,
		      const struct pp_stack *stack)
{
	uint32_t lock;

	if (!draft->locked_sites)
		return 0;
	stack = pp_stack_site(stack);
	lock = total_of(draft->locked_sites, thread->process, stack)->lock ?:
		       total_of(draft->locked_sites, 0, stack)->lock;
	return lock == SEVERAL_LOCKS ? 0 : lock;
}

static void cut_at_locks(struct pp_draft *draft, const struct pp_thread *thread)
{
	uint32_t before = 0;

	for (size_t i = 0; i < thread->nr_slices; i++) {
		const struct pp_slice *slice = &thread->slices[i];
		uint32_t lock;

		if (slice->state != PP_STATE_RUNNING)
			continue;
		lock = pp_lock_held(draft, thread, slice->stack);
		if (lock != before)
			pp_cut(draft, PP_POINT(thread, slice->t0));
		before = lock;
	}
}

void pp_infer_locks(struct pp_draft *draft)
{
	struct pp_dict *locks = pp_dict_new(struct lock_use, id);
	struct pp_dict *dict = pp_dict_new(struct site_evidence, inside);
	g_autoptr(GArray) evidence = NULL;

	study_waits(draft, locks, dict);
	evidence = pp_dict_finish(dict);
	decide(draft, evidence);
	pp_dict_free(locks);
	pp_for_each_thread(thread, draft)
		if (draft->locked_sites)
			cut_at_locks(draft, thread);
}
