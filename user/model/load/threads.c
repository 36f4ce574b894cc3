// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "model/load/threads.h"

/* How far a thread's clocks may be from its lifetime before the user hears of it. */
#define DRIFT_NS (5 * PP_MSEC)
#define DRIFT_PARTS 100

static int by_time(const void *left, const void *right)
{
	const struct pp_event *a = left, *b = right;

	if (a->time != b->time)
		return a->time > b->time ? 1 : -1;
	/* What happens at the instant when a wait ends comes after it. */
	return (b->kind == PP_EVENT_WAIT) - (a->kind == PP_EVENT_WAIT);
}

static void order_identities(const struct pp_tables *tables, struct pp_raw_thread *raw)
{
	if (!raw->identities->len)
		g_array_append_val(raw->identities, tables->unknown);
	pp_sort(raw->identities, struct pp_identity, since);
	pp_for_each(struct pp_identity, who, raw->identities) {
		who->thread = raw->thread;
		who->since = CLAMP(who->since, tables->t0, tables->t1);
		raw->thread->who = who;
	}
	raw->thread->identities = (const struct pp_identity *)raw->identities->data;
}

static bool is_open(const struct pp_event *event)
{
	return event->kind == PP_EVENT_WAIT && event->offcpu->flags & PP_WAIT_OPEN;
}

/* The thread's last record shows it waiting, so it waits until @end. */
static void prolong(struct pp_event *event, struct pp_clocks *clocks, uint64_t end)
{
	uint64_t more = end - event->time;
	struct pp_offcpu_wait *offcpu = pp_raw_offcpu(event);

	if (offcpu->runnable || offcpu->class == PP_WAIT_CPU) {
		offcpu->runnable += more;
		clocks->runnable += more;
	} else {
		offcpu->blocked += more;
		clocks->blocked += more;
	}
	event->time = end;
	event->period = pp_offcpu_ns(offcpu);
	offcpu->flags &= ~PP_WAIT_OPEN;
}

/*
 * A wait that a checkpoint showed is normally replaced by a later record of it. One that is not
 * was either short, and is counted with those, or its end was lost.
 */
static void close_waits(struct pp_raw_thread *raw, struct pp_clocks *clocks, uint64_t end,
			uint64_t threshold)
{
	struct pp_event *events = (struct pp_event *)raw->events->data;
	size_t kept = raw->events->len;
	uint64_t covered = UINT64_MAX; /* where the next wait begins */
	bool last = !raw->thread->exited;

	for (size_t i = kept; i--;) {
		struct pp_event *event = &events[i];

		if (is_open(event) && last)
			prolong(event, &clocks[event->index], end);
		last &= event->kind == PP_EVENT_SECONDARY;
		if ((is_open(event) || event->kind == PP_EVENT_CLOCKS) && event->time > covered)
			continue;
		if (is_open(event) && event->period < MAX(threshold, 1))
			event->kind = PP_EVENT_CLOCKS;
		else if (is_open(event))
			pp_raw_offcpu(event)->flags &= ~(PP_WAIT_OPEN | PP_WAIT_CUT);
		if (event->kind == PP_EVENT_WAIT)
			covered = pp_less(event->time, event->period);
		events[--kept] = *event;
	}
	if (kept)
		g_array_remove_range(raw->events, 0, kept);
}

static uint64_t advance(uint64_t clock, uint64_t before, uint64_t limit)
{
	return MAX(before, MIN(clock, limit));
}

static void fit_event(struct pp_event *event, struct pp_clocks *clocks,
		      const struct pp_clocks *before, uint64_t since, uint64_t limit)
{
	clocks->running = advance(clocks->running, before->running, limit);
	clocks->runnable = advance(clocks->runnable, before->runnable, limit);
	clocks->blocked = advance(clocks->blocked, before->blocked, limit);
	clocks->wall = advance(clocks->wall, before->wall, clocks->running);
	clocks->lost = MAX(clocks->lost, before->lost);
	if (event->kind == PP_EVENT_WAIT) {
		struct pp_offcpu_wait *offcpu = pp_raw_offcpu(event);
		uint64_t room = event->time - since;

		offcpu->runnable = MIN(offcpu->runnable, room);
		offcpu->blocked = MIN(offcpu->blocked, room - offcpu->runnable);
		offcpu->runnable = MIN(offcpu->runnable, clocks->runnable - before->runnable);
		offcpu->blocked = MIN(offcpu->blocked, clocks->blocked - before->blocked);
	}
}

static bool fit_clocks(const struct pp_tables *tables, struct pp_raw_thread *raw,
		       struct pp_clocks *all, uint64_t limit)
{
	struct pp_thread *thread = raw->thread;
	struct pp_clocks last = {};
	uint64_t since = thread->t0, sum, life;

	thread->t1 = thread->t0;
	pp_for_each(struct pp_event, event, raw->events) {
		struct pp_clocks *clocks = &all[event->index];

		event->time = MAX(event->time, thread->t0);
		event->who = pp_thread_who(thread, event->time);
		thread->t1 = event->time;
		if (event->kind == PP_EVENT_SECONDARY) {
			*clocks = last;
			continue;
		}
		if (!pp_has_switches(tables))
			clocks->wall = clocks->running;
		fit_event(event, clocks, &last, since, limit);
		last = *clocks;
		since = event->time;
	}
	thread->running = last.running;
	thread->runnable = last.runnable;
	thread->blocked = last.blocked;
	sum = last.running + last.runnable + last.blocked;
	life = since - thread->t0;
	return !pp_has_switches(tables) ||
	       MAX(sum, life) - MIN(sum, life) <= DRIFT_NS + life / DRIFT_PARTS;
}

/* A thread's clocks add up to its age at any @time. */
static uint64_t birth_by_clocks(const struct pp_clocks *clocks, uint64_t time)
{
	return pp_less(pp_less(pp_less(time, clocks->running), clocks->runnable), clocks->blocked);
}

bool pp_complete_thread(const struct pp_tables *tables, struct pp_raw_thread *raw,
			struct pp_clocks *clocks, uint64_t threshold, uint64_t limit)
{
	struct pp_event *events = (struct pp_event *)raw->events->data;
	struct pp_thread *thread = raw->thread;
	bool sorted = true;

	for (size_t i = 0; i < raw->events->len; i++) {
		events[i].time = CLAMP(events[i].time, tables->t0, tables->t1);
		sorted &= !i || by_time(&events[i - 1], &events[i]) <= 0;
	}
	if (!sorted)
		g_array_sort(raw->events, by_time);
	/* Its THREAD record was lost. */
	if (!raw->identities->len && raw->events->len)
		thread->t0 = birth_by_clocks(&clocks[events->index], events->time);
	thread->t0 = CLAMP(thread->t0, tables->t0, tables->t1);
	order_identities(tables, raw);
	close_waits(raw, clocks, tables->t1, threshold);
	thread->events = events;
	thread->nr_events = raw->events->len;
	/* Without switches, running time is a sum of periods, and need not fit the recording. */
	if (pp_has_switches(tables))
		limit = MIN(limit, tables->t1 - tables->t0 + DRIFT_NS);
	return fit_clocks(tables, raw, clocks, limit);
}
