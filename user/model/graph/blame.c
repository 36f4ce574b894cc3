// SPDX-License-Identifier: GPL-2.0-only
/* Charges each step of the critical path, and the stalls within it, to slices. */
#include "base/clock.h"
#include "model/model.h"
#include "analysis/timeline.h"

/* How far a short wait is traced through wakers, and through how many slices of each. */
#define MAX_CHAIN 16
#define MAX_SLICES 256
/* The levels and the threads' clocks are read at different moments, and may differ by this. */
#define SKEW_NS (5 * PP_MSEC)
#define SKEW_PARTS 100

struct part {
	struct pp_slice *slice;
	uint64_t ns;
};

void pp_blame_init(struct pp_blame *blame, struct pp_model *model)
{
	*blame = (struct pp_blame){
		.model = model,
		.parts = g_array_new(FALSE, FALSE, sizeof(struct part)),
		.offers = g_array_new(FALSE, FALSE, sizeof(struct part)),
	};
}

void pp_blame_clear(struct pp_blame *blame)
{
	g_array_unref(blame->offers);
	g_array_unref(blame->parts);
}

static void add_part(GArray *parts, struct pp_slice *slice, uint64_t ns)
{
	struct part part = { slice, ns };

	if (ns)
		g_array_append_val(parts, part);
}

static void charge(struct pp_blame *blame, struct pp_slice *slice, uint64_t ns)
{
	slice->critical += ns;
	if (slice->state != PP_STATE_RUNNING)
		add_part(blame->parts, slice, ns);
}

static const struct pp_thread *waits_for(const struct pp_slice *slice)
{
	return slice->state == PP_STATE_BLOCKED && slice->event ? slice->event->pause->waker : NULL;
}

/*
 * Offers what @thread did from @t0 to @t1 other than wait for another thread, and adds its length
 * to @offered. Returns the thread that it waited for longest.
 */
static const struct pp_thread *offer(struct pp_blame *blame, const struct pp_thread *thread,
				     uint64_t t0, uint64_t t1, uint64_t *offered)
{
	size_t first = pp_thread_slice_from(thread, t0 + 1);
	size_t end = MIN(thread->nr_slices, first + MAX_SLICES);
	const struct pp_thread *next = NULL;
	uint64_t longest = 0;

	for (size_t i = first; i < end && thread->slices[i].t0 < t1; i++) {
		struct pp_slice *slice = &thread->slices[i];
		uint64_t ns = pp_slice_part(slice, slice->ns, t0, t1);

		if (!waits_for(slice)) {
			add_part(blame->offers, slice, ns);
			*offered += ns;
		} else if (ns > longest) {
			longest = ns;
			next = waits_for(slice);
		}
	}
	return next;
}

/* Charges @ns to the offers in proportion. Returns how much they had room for. */
static uint64_t take_offers(struct pp_blame *blame, uint64_t ns, uint64_t offered)
{
	uint64_t part = 0, taken = 0;

	for (size_t i = 0; i < blame->offers->len; i++) {
		struct part *next = &g_array_index(blame->offers, struct part, i);
		uint64_t share;

		part += next->ns;
		share = MIN(pp_scale(ns, part, offered) - taken,
			    pp_less(next->slice->ns, next->slice->critical));
		charge(blame, next->slice, share);
		taken += share;
	}
	return taken;
}

/*
 * Short waits for another thread have no times of their own, so they go to what that thread did
 * over the same stretch, then to the thread that it waited for, and so on. Returns how much of
 * @ns was passed on.
 */
static uint64_t pass_on(struct pp_blame *blame, const struct pp_slice *wait, uint64_t ns,
			uint64_t t0, uint64_t t1)
{
	const struct pp_thread *chain[MAX_CHAIN] = { wait->who->thread }, *next = waits_for(wait);
	uint64_t offered = 0;

	g_array_set_size(blame->offers, 0);
	for (int nr = 1; next && nr < MAX_CHAIN && offered < ns; nr++) {
		chain[nr] = next;
		next = offer(blame, next, t0, t1, &offered);
		for (int i = 0; i <= nr; i++)
			if (next == chain[i])
				next = NULL;
	}
	return take_offers(blame, ns, offered);
}

/* A stall that the step's waits have no room for was a moment earlier, and is kept for the next. */
static void charge_stall(struct pp_blame *blame, uint64_t t0, uint64_t t1)
{
	const struct part *parts = (const struct part *)blame->parts->data;
	uint64_t waiting = 0, part = 0, given = 0, stall;

	for (size_t i = 0; i < blame->parts->len; i++)
		waiting += parts[i].ns;
	blame->stall += pp_stall_at(blame->model, t1) - pp_stall_at(blame->model, t0);
	stall = MIN(blame->stall, waiting);
	blame->stall -= stall;
	for (size_t i = 0; i < blame->parts->len; i++) {
		uint64_t due = pp_scale(stall, part += parts[i].ns, waiting);

		parts[i].slice->wall += due - given;
		given = due;
	}
}

uint64_t pp_blame_span(struct pp_blame *blame, struct pp_slice *slices, size_t nr, uint64_t t0,
		       uint64_t t1)
{
	bool wakers = blame->model->profile.start.features & PP_HAS_WAKERS;
	uint64_t sum = 0, part = 0, given = 0, estimated = 0;

	g_array_set_size(blame->parts, 0);
	for (size_t i = 0; i < nr; i++)
		sum += slices[i].ns;
	for (struct pp_slice *slice = slices; slice < slices + nr; slice++) {
		uint64_t due = pp_scale(t1 - t0, part += slice->ns, sum), ns = due - given;

		given = due;
		if (slice->summed || (!wakers && slice->state == PP_STATE_BLOCKED))
			estimated += ns;
		if (slice->summed && waits_for(slice))
			ns -= pass_on(blame, slice, ns, t0, t1);
		charge(blame, slice, ns);
	}
	charge_stall(blame, t0, t1);
	return estimated;
}

/* What no thread has, and is not placed yet. */
struct missing {
	uint64_t wall;
	uint64_t running_wall; /* the part of @wall in which something ran */
	uint64_t cpu;
};

static struct missing find_missing(const struct pp_model *model)
{
	const struct pp_profile *profile = &model->profile;
	g_autoptr(GArray) histogram = pp_timeline_histogram(profile, profile->t0, profile->t1);
	struct missing missing = { .wall = profile->t1 - profile->t0 };
	unsigned __int128 busy = 0;

	for (size_t level = 1; level < histogram->len; level++) {
		missing.running_wall += g_array_index(histogram, uint64_t, level);
		busy += (unsigned __int128)level * g_array_index(histogram, uint64_t, level);
	}
	missing.cpu = MIN(busy, PP_MAX_TOTAL);
	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];

		missing.wall = pp_less(missing.wall, slice->wall);
		if (slice->state == PP_STATE_RUNNING) {
			missing.running_wall = pp_less(missing.running_wall, slice->wall);
			missing.cpu = pp_less(missing.cpu, slice->ns);
		}
	}
	if (!profile->totals.lost && !model->damage->len &&
	    missing.cpu <= SKEW_NS + busy / SKEW_PARTS)
		missing.cpu = 0;
	missing.running_wall = MIN(missing.running_wall, MIN(missing.wall, missing.cpu));
	return missing;
}

/* Adds a span of the stand-in. Its part of the running time is in proportion to its @wall. */
static void add_unexplained(struct pp_model *model, struct missing *missing, uint64_t t0,
			    uint64_t t1, uint64_t wall, uint64_t critical)
{
	const struct pp_profile *profile = &model->profile;
	bool lost = model->damage->len || profile->totals.lost || !model->ended;
	struct pp_slice ran = {
		.t0 = t0,
		.t1 = t1,
		.ns = wall ? pp_scale(missing->cpu, wall, missing->wall) : 0,
		.wall = wall ? pp_scale(missing->running_wall, wall, missing->wall) : 0,
		.who = profile->threads[profile->nr_threads - 1]->who,
		.stack = model->lost,
		.state = PP_STATE_RUNNING,
		.doubts = 1 << PP_DOUBT_LOST,
	};
	struct pp_slice rest = {
		.t0 = t0,
		.t1 = t1,
		.wall = wall - ran.wall,
		.critical = critical,
		.who = ran.who,
		.stack = lost || ran.ns ? model->lost : model->unknown,
		.state = PP_STATE_BLOCKED,
		.doubts = lost || ran.ns ? ran.doubts : 0,
	};

	missing->wall -= wall;
	missing->running_wall -= ran.wall;
	missing->cpu -= ran.ns;
	model->unaccounted += ran.ns;
	ran.level = ran.wall ? CLAMP((ran.ns + ran.wall / 2) / ran.wall, 1, PP_MAX_LEVEL) : 1;
	if (ran.ns || ran.wall)
		g_array_append_val(model->slices, ran);
	if (rest.wall || rest.critical)
		g_array_append_val(model->slices, rest);
}

/*
 * The gaps in the path keep their place in time, and take the missing wall time first. Nothing
 * says when the rest of it went missing, so it is spread over the time between them.
 */
void pp_blame_nobody(struct pp_model *model)
{
	const struct pp_profile *profile = &model->profile;
	const struct pp_gap *gaps = (const struct pp_gap *)model->gaps->data;
	uint64_t in_gaps = 0, between, wall, rest, time = profile->t0;
	struct missing missing;

	if (!(profile->start.features & PP_HAS_SWITCHES))
		return;
	missing = find_missing(model);
	for (size_t i = 0; i < model->gaps->len; i++)
		in_gaps += gaps[i].t1 - gaps[i].t0;
	between = profile->t1 - profile->t0 - in_gaps;
	wall = MIN(missing.wall, in_gaps);
	rest = missing.wall - wall;
	for (size_t i = model->gaps->len; i--; time = gaps[i].t1) {
		uint64_t length = gaps[i].t1 - gaps[i].t0;
		uint64_t before = pp_scale(rest, gaps[i].t0 - time, between);
		uint64_t within = pp_scale(wall, length, in_gaps);

		add_unexplained(model, &missing, time, gaps[i].t0, before, 0);
		add_unexplained(model, &missing, gaps[i].t0, gaps[i].t1, within, length);
		rest -= before;
		between -= gaps[i].t0 - time;
		wall -= within;
		in_gaps -= length;
	}
	add_unexplained(model, &missing, time, profile->t1, rest, 0);
	pp_place_slices(model);
}
