// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts threads and events in order. Afterwards a thread's clocks never go back, its long waits do
 * not overlap, and no sum of times overflows, whatever the file said.
 */
#include "base/clock.h"
#include "model/model.h"

/* How far a thread's clocks may be from its lifetime before the user hears of it. */
#define DRIFT_NS (5 * PP_MSEC)
#define DRIFT_PARTS 100

static int by_since(const void *left, const void *right)
{
	const struct pp_identity *a = left, *b = right;

	return (a->since > b->since) - (a->since < b->since);
}

static int by_time(const void *left, const void *right)
{
	const struct pp_event *a = left, *b = right;

	if (a->time != b->time)
		return a->time > b->time ? 1 : -1;
	/* What happens at the instant when a wait ends comes after it. */
	return (b->kind == PP_EVENT_WAIT) - (a->kind == PP_EVENT_WAIT);
}

static int by_birth(const void *left, const void *right)
{
	const struct pp_thread *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->t0 != b->t0)
		return a->t0 > b->t0 ? 1 : -1;
	return (a->id > b->id) - (a->id < b->id);
}

static void name_thread(struct pp_model *model, struct pp_track *track)
{
	struct pp_identity nobody = { .thread = &track->thread,
				      .comm = model->unknown->frame->sym,
				      .cgroup = model->empty };

	if (!track->identities->len)
		g_array_append_val(track->identities, nobody);
	g_array_sort(track->identities, by_since);
	for (size_t i = 0; i < track->identities->len; i++) {
		struct pp_identity *who = &g_array_index(track->identities, struct pp_identity, i);

		who->since = CLAMP(who->since, model->profile.t0, model->profile.t1);
		track->thread.who = who;
	}
}

static bool is_open(const struct pp_event *event)
{
	return event->kind == PP_EVENT_WAIT && event->pause->flags & PP_WAIT_OPEN;
}

/* The thread's last word was that it is waiting, so it waits until @end. */
static void prolong(struct pp_event *event, uint64_t end)
{
	uint64_t more = end - event->time;
	struct pp_pause *pause = event->pause;

	if (pause->runnable || pause->class == PP_WAIT_CPU) {
		pause->runnable += more;
		event->clocks.runnable += more;
	} else {
		pause->blocked += more;
		event->clocks.blocked += more;
	}
	event->time = end;
	event->period = pp_pause_ns(pause);
	pause->flags &= ~PP_WAIT_OPEN;
}

/*
 * A wait that a checkpoint showed is normally replaced by a later record of it. One that is not
 * was either short, and is counted with those, or its end was lost.
 */
static void close_waits(struct pp_model *model, struct pp_track *track)
{
	struct pp_event *events = (struct pp_event *)track->events->data;
	size_t kept = track->events->len;
	uint64_t covered = UINT64_MAX; /* where the next wait begins */
	bool last = !track->thread.exited;

	for (size_t i = kept; i--;) {
		struct pp_event *event = &events[i];

		if (is_open(event) && last)
			prolong(event, model->profile.t1);
		last &= event->kind == PP_EVENT_SECONDARY;
		if ((is_open(event) || event->kind == PP_EVENT_CLOCKS) && event->time > covered)
			continue;
		if (is_open(event) && event->period < MAX(model->max_threshold, 1))
			event->kind = PP_EVENT_CLOCKS;
		else if (is_open(event))
			event->pause->flags &= ~(PP_WAIT_OPEN | PP_WAIT_CUT);
		if (event->kind == PP_EVENT_WAIT)
			covered = pp_less(event->time, event->period);
		events[--kept] = *event;
	}
	if (kept)
		g_array_remove_range(track->events, 0, kept);
}

static uint64_t advance(uint64_t clock, uint64_t before, uint64_t most)
{
	return MAX(before, MIN(clock, most));
}

static void fit_event(struct pp_event *event, const struct pp_clocks *before, uint64_t since,
		      uint64_t most)
{
	struct pp_clocks *clocks = &event->clocks;

	clocks->running = advance(clocks->running, before->running, most);
	clocks->runnable = advance(clocks->runnable, before->runnable, most);
	clocks->blocked = advance(clocks->blocked, before->blocked, most);
	clocks->wall = advance(clocks->wall, before->wall, clocks->running);
	clocks->lost = MAX(clocks->lost, before->lost);
	if (event->kind == PP_EVENT_WAIT) {
		struct pp_pause *pause = event->pause;
		uint64_t room = event->time - since;

		pause->runnable = MIN(pause->runnable, room);
		pause->blocked = MIN(pause->blocked, room - pause->runnable);
		pause->runnable = MIN(pause->runnable, clocks->runnable - before->runnable);
		pause->blocked = MIN(pause->blocked, clocks->blocked - before->blocked);
	}
}

static void fit_clocks(struct pp_model *model, struct pp_track *track, uint64_t most)
{
	bool switches = model->profile.start.features & PP_HAS_SWITCHES;
	struct pp_thread *thread = &track->thread;
	struct pp_clocks clocks = {};
	uint64_t since = thread->t0, sum, life;

	for (size_t i = 0; i < thread->nr_events; i++) {
		struct pp_event *event = &thread->events[i];

		event->time = MAX(event->time, thread->t0);
		event->who = pp_thread_who(thread, event->time);
		thread->t1 = event->time;
		if (event->kind == PP_EVENT_SECONDARY) {
			event->clocks = clocks;
			continue;
		}
		if (!switches)
			event->clocks.wall = event->clocks.running;
		fit_event(event, &clocks, since, most);
		clocks = event->clocks;
		since = event->time;
	}
	thread->running = clocks.running;
	thread->runnable = clocks.runnable;
	thread->blocked = clocks.blocked;
	sum = clocks.running + clocks.runnable + clocks.blocked;
	life = since - thread->t0;
	if (switches && MAX(sum, life) - MIN(sum, life) > DRIFT_NS + life / DRIFT_PARTS)
		model->inconsistent++;
}

/* For a thread whose THREAD record was lost. Its clocks add up to its age at any @event. */
static uint64_t birth_by_clocks(const struct pp_profile *profile, const struct pp_event *event)
{
	const struct pp_clocks *clocks = &event->clocks;
	uint64_t born = pp_less(pp_less(event->time, clocks->running), clocks->runnable);

	return MAX(pp_less(born, clocks->blocked), profile->t0);
}

/* Returns how much of @budget, the room left in a sum over all threads, it has used. */
static uint64_t tidy_track(struct pp_model *model, struct pp_track *track, uint64_t budget)
{
	const struct pp_profile *profile = &model->profile;
	struct pp_thread *thread = &track->thread;
	struct pp_event *events = (struct pp_event *)track->events->data;
	uint64_t most = budget / 4;
	bool sorted = true;

	name_thread(model, track);
	thread->t0 = CLAMP(thread->t0, profile->t0, profile->t1);
	thread->t1 = thread->t0;
	for (size_t i = 0; i < track->events->len; i++) {
		events[i].time = CLAMP(events[i].time, profile->t0, profile->t1);
		sorted &= !i || by_time(&events[i - 1], &events[i]) <= 0;
	}
	if (!sorted)
		g_array_sort(track->events, by_time);
	if (!track->named && track->events->len)
		thread->t0 = thread->t1 = birth_by_clocks(profile, events);
	close_waits(model, track);
	thread->events = events;
	thread->nr_events = track->events->len;
	/* Without switches, running time is a sum of periods, and need not fit the recording. */
	if (profile->start.features & PP_HAS_SWITCHES)
		most = MIN(most, profile->t1 - profile->t0 + DRIFT_NS);
	fit_clocks(model, track, most);
	return thread->running + thread->runnable + thread->blocked;
}

void pp_tidy(struct pp_model *model)
{
	struct pp_profile *profile = &model->profile;
	uint64_t budget = PP_MAX_TOTAL;
	struct pp_track *nobody;

	for (size_t i = 0; i < model->tracks->len; i++)
		budget -= tidy_track(model, model->tracks->pdata[i], budget);
	g_ptr_array_sort(model->tracks, by_birth);

	nobody = pp_track_new(model, 0);
	name_thread(model, nobody);
	nobody->thread.t0 = profile->t0;
	nobody->thread.t1 = profile->t1;

	profile->threads = (struct pp_thread **)model->tracks->pdata;
	profile->nr_threads = model->tracks->len;
	for (size_t i = 0; i < profile->nr_threads; i++)
		profile->threads[i]->index = i;
	for (size_t i = 0; i < profile->nr_threads; i++) {
		struct pp_track *track = model->tracks->pdata[i];
		const struct pp_thread *parent =
			g_hash_table_lookup(model->track_by_id, GUINT_TO_POINTER(track->parent_id));

		/* A parent is older, which rules out circles. */
		if (parent && parent->index < i)
			track->thread.parent = parent;
	}
}
