// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "model/graph/blame.h"

/* How far a short wait is traced through wakers, and through how many slices of each. */
#define MAX_CHAIN 16
#define MAX_SLICES 256
/* The levels and the threads' clocks are read at different moments, and may differ by this. */
#define SKEW_NS (5 * PP_MSEC)
#define SKEW_PARTS 100

struct slice_part {
	const struct pp_slice *slice;
	uint64_t ns;
};

struct path_gap {
	uint64_t t0, t1;
};

struct pp_blamer {
	const struct pp_tables *tables;
	const struct pp_graph *graph;
	struct pp_charge *charges;
	uint64_t stall; /* that no wait has had room for yet */
	GArray *waits; /* struct slice_part: what the current step has charged to waits */
	GArray *causes; /* likewise: what the wakers of the current short waits were doing */
	GArray *gaps; /* the latest first */
	struct pp_thread *unattributed;
	struct pp_slice *slices; /* of @unattributed */
};

struct pp_blamer *pp_blamer_new(const struct pp_tables *tables, const struct pp_graph *graph)
{
	struct pp_identity *who = g_memdup2(&tables->unknown, sizeof(*who));
	struct pp_thread *thread = g_new(struct pp_thread, 1);
	struct pp_blamer *blamer = g_new(struct pp_blamer, 1);

	who->thread = thread;
	*thread = (struct pp_thread){
		.index = tables->nr_threads,
		.identities = who,
		.who = who,
		.t0 = tables->t0,
		.t1 = tables->t1,
	};
	*blamer = (struct pp_blamer){
		.tables = tables,
		.graph = graph,
		.charges = g_new0(struct pp_charge, tables->nr_slices),
		.waits = g_array_new(FALSE, FALSE, sizeof(struct slice_part)),
		.causes = g_array_new(FALSE, FALSE, sizeof(struct slice_part)),
		.gaps = g_array_new(FALSE, FALSE, sizeof(struct path_gap)),
		.unattributed = thread,
	};
	return blamer;
}

static void add_part(GArray *parts, const struct pp_slice *slice, uint64_t ns)
{
	struct slice_part part = { slice, ns };

	if (ns)
		g_array_append_val(parts, part);
}

static void charge(struct pp_blamer *blamer, const struct pp_slice *slice, uint64_t ns)
{
	uint64_t *critical = &blamer->charges[slice->index].critical;

	if (slice->state != PP_STATE_RUNNING)
		add_part(blamer->waits, slice, MIN(ns, pp_less(slice->ns, *critical)));
	*critical += ns;
}

static const struct pp_thread *waker_of(const struct pp_blamer *blamer,
					const struct pp_slice *slice)
{
	if (slice->state != PP_STATE_BLOCKED || !pp_slice_own_event(slice))
		return NULL;
	return pp_dependency_of(blamer->graph, slice->event)->waker;
}

/*
 * Lists as causes what @thread did from @t0 to @t1 other than wait for another thread, and adds
 * their length to @total. Returns the thread that it waited for longest.
 */
static const struct pp_thread *add_causes(struct pp_blamer *blamer, const struct pp_thread *thread,
					  uint64_t t0, uint64_t t1, uint64_t *total)
{
	size_t first = pp_thread_slice_from(thread, t0 + 1);
	size_t end = MIN(thread->nr_slices, first + MAX_SLICES);
	const struct pp_thread *next = NULL;
	uint64_t longest = 0;

	for (size_t i = first; i < end && thread->slices[i].t0 < t1; i++) {
		const struct pp_slice *slice = &thread->slices[i];
		const struct pp_thread *waker = waker_of(blamer, slice);
		uint64_t ns = pp_slice_part(slice, slice->ns, t0, t1);

		if (!waker) {
			add_part(blamer->causes, slice, ns);
			*total += ns;
		} else if (ns > longest) {
			longest = ns;
			next = waker;
		}
	}
	return next;
}

/* Charges @ns to the causes in proportion. Returns how much they had room for. */
static uint64_t charge_causes(struct pp_blamer *blamer, uint64_t ns, uint64_t total)
{
	uint64_t part = 0, taken = 0;

	pp_for_each(const struct slice_part, cause, blamer->causes) {
		uint64_t room =
			pp_less(cause->slice->ns, blamer->charges[cause->slice->index].critical);
		uint64_t share;

		part += cause->ns;
		share = MIN(pp_scale(ns, part, total) - taken, room);
		charge(blamer, cause->slice, share);
		taken += share;
	}
	return taken;
}

/*
 * Short waits for another thread have no times of their own, so they go to what that thread did
 * over the same stretch, then to the thread that it waited for, and so on. Returns how much of
 * @ns was passed on.
 */
static uint64_t pass_on(struct pp_blamer *blamer, const struct pp_slice *wait, uint64_t ns,
			uint64_t t0, uint64_t t1)
{
	const struct pp_thread *chain[MAX_CHAIN] = { wait->who->thread },
			       *next = waker_of(blamer, wait);
	uint64_t total = 0;

	g_array_set_size(blamer->causes, 0);
	for (int nr = 1; next && nr < MAX_CHAIN && total < ns; nr++) {
		chain[nr] = next;
		next = add_causes(blamer, next, t0, t1, &total);
		for (int i = 0; i <= nr; i++)
			if (next == chain[i])
				next = NULL;
	}
	return charge_causes(blamer, ns, total);
}

/* A stall that the step's waits have no room for was a moment earlier, and is kept for the next. */
static void charge_stall(struct pp_blamer *blamer, uint64_t t0, uint64_t t1)
{
	uint64_t waiting = 0, part = 0, given = 0, stall;

	pp_for_each(const struct slice_part, wait, blamer->waits)
		waiting += wait->ns;
	blamer->stall += pp_stall_at(blamer->tables, t1) - pp_stall_at(blamer->tables, t0);
	stall = MIN(blamer->stall, waiting);
	blamer->stall -= stall;
	pp_for_each(const struct slice_part, wait, blamer->waits) {
		uint64_t due = pp_scale(stall, part += wait->ns, waiting);

		blamer->charges[wait->slice->index].stall += due - given;
		given = due;
	}
}

/* The path has left at any logged wait for a thread, so a wait that it stays in is for none. */
static int fit(const struct pp_blamer *blamer, const struct pp_slice *slice, int state)
{
	return slice->state != state ? 0 : waker_of(blamer, slice) ? 1 : 2;
}

uint64_t pp_blame_span(struct pp_blamer *blamer, const struct pp_slice *slices, size_t nr,
		       uint64_t t0, uint64_t t1, int state)
{
	bool wakers = blamer->tables->start.features & PP_HAS_WAKERS;
	uint64_t sum = 0, part = 0, given = 0, estimated = 0;
	int best = 0;

	g_array_set_size(blamer->waits, 0);
	for (size_t i = 0; i < nr; i++)
		best = MAX(best, fit(blamer, &slices[i], state));
	for (size_t i = 0; i < nr; i++)
		sum += fit(blamer, &slices[i], state) == best ? slices[i].ns : 0;
	for (const struct pp_slice *slice = slices; slice < slices + nr; slice++) {
		uint64_t due, ns;

		if (fit(blamer, slice, state) != best)
			continue;
		due = pp_scale(t1 - t0, part += slice->ns, sum);
		ns = due - given;
		given = due;
		if (slice->summed || (!wakers && slice->state == PP_STATE_BLOCKED))
			estimated += ns;
		if (!best && slice->summed && waker_of(blamer, slice))
			ns -= pass_on(blamer, slice, ns, t0, t1);
		charge(blamer, slice, ns);
	}
	charge_stall(blamer, t0, t1);
	return estimated;
}

const struct pp_thread *pp_blame_gap(struct pp_blamer *blamer, uint64_t t0, uint64_t t1)
{
	struct path_gap gap = { t0, t1 };

	g_array_append_val(blamer->gaps, gap);
	return blamer->unattributed;
}

/* What no thread has, and is not placed yet. */
struct missing_time {
	uint64_t wall;
	uint64_t running_wall; /* the part of @wall in which something ran */
	uint64_t cpu;
};

static struct missing_time find_missing(const struct pp_blamer *blamer)
{
	const struct pp_tables *tables = blamer->tables;
	g_autoptr(GArray) histogram = pp_histogram(tables, tables->t0, tables->t1);
	struct missing_time missing = { .wall = tables->t1 - tables->t0 };
	unsigned __int128 busy = 0;

	for (size_t level = 1; level < histogram->len; level++) {
		missing.running_wall += g_array_index(histogram, uint64_t, level);
		busy += (unsigned __int128)level * g_array_index(histogram, uint64_t, level);
	}
	missing.cpu = MIN(busy, PP_MAX_TOTAL);
	for (size_t i = 0; i < tables->nr_slices; i++) {
		const struct pp_slice *slice = &tables->slices[i];

		missing.wall =
			pp_less(missing.wall, slice->running_wall + blamer->charges[i].stall);
		missing.running_wall = pp_less(missing.running_wall, slice->running_wall);
		if (slice->state == PP_STATE_RUNNING)
			missing.cpu = pp_less(missing.cpu, slice->ns);
	}
	if (!tables->totals.lost && !tables->nr_damaged &&
	    missing.cpu <= SKEW_NS + busy / SKEW_PARTS)
		missing.cpu = 0;
	missing.running_wall = MIN(missing.running_wall, MIN(missing.wall, missing.cpu));
	return missing;
}

static void add_slice(struct pp_blamer *blamer, struct pp_slice slice, struct pp_charge charge)
{
	struct pp_thread *thread = blamer->unattributed;

	slice.index = blamer->tables->nr_slices + thread->nr_slices;
	slice.who = thread->who;
	blamer->slices[thread->nr_slices++] = slice;
	blamer->charges[slice.index] = charge;
	thread->running += slice.ns;
}

/* Its part of the missing running time is in proportion to its @wall. */
static void add_span(struct pp_blamer *blamer, struct missing_time *missing, uint64_t t0,
		     uint64_t t1, uint64_t wall, uint64_t critical)
{
	const struct pp_tables *tables = blamer->tables;
	struct pp_slice span = {
		.t0 = t0,
		.t1 = t1,
		.stack = pp_functions_lost(tables->functions),
		.doubts = 1 << PP_DOUBT_LOST,
		.state = PP_STATE_BLOCKED,
	};
	struct pp_slice ran = span;
	uint64_t shared = wall ? pp_scale(missing->running_wall, wall, missing->wall) : 0;

	ran.state = PP_STATE_RUNNING;
	ran.ns = wall ? pp_scale(missing->cpu, wall, missing->wall) : 0;
	ran.running_wall = shared;
	ran.level = shared ? CLAMP((ran.ns + shared / 2) / shared, 1, PP_MAX_LEVEL) : 1;
	if (ran.ns || shared)
		add_slice(blamer, ran, (struct pp_charge){});
	if (!ran.ns && pp_is_complete(tables) && !tables->totals.lost) {
		span.stack = pp_functions_of(tables->functions, NULL);
		span.doubts = 0;
	}
	if (wall > shared || critical)
		add_slice(blamer, span, (struct pp_charge){ critical, wall - shared });
	missing->wall -= wall;
	missing->running_wall -= shared;
	missing->cpu -= ran.ns;
}

/*
 * The gaps in the path keep their place in time, and take the missing wall time first. Nothing
 * says when the rest of it went missing, so it is spread over the time between them.
 */
static void place_missing(struct pp_blamer *blamer)
{
	const struct pp_tables *tables = blamer->tables;
	const struct path_gap *gaps = (const struct path_gap *)blamer->gaps->data;
	uint64_t in_gaps = 0, between, wall, rest, time = tables->t0;
	struct missing_time missing = find_missing(blamer);

	for (size_t i = 0; i < blamer->gaps->len; i++)
		in_gaps += gaps[i].t1 - gaps[i].t0;
	between = tables->t1 - tables->t0 - in_gaps;
	wall = MIN(missing.wall, in_gaps);
	rest = missing.wall - wall;
	for (size_t i = blamer->gaps->len; i--; time = gaps[i].t1) {
		uint64_t length = gaps[i].t1 - gaps[i].t0;
		uint64_t before = pp_scale(rest, gaps[i].t0 - time, between);
		uint64_t within = pp_scale(wall, length, in_gaps);

		add_span(blamer, &missing, time, gaps[i].t0, before, 0);
		add_span(blamer, &missing, gaps[i].t0, gaps[i].t1, within, length);
		rest -= before;
		between -= gaps[i].t0 - time;
		wall -= within;
		in_gaps -= length;
	}
	add_span(blamer, &missing, time, tables->t1, rest, 0);
}

struct pp_blame pp_blamer_finish(struct pp_blamer *blamer)
{
	/* Each gap is a span, as is the time before, between and after them. A span has two slices. */
	size_t room = 2 * (2 * (size_t)blamer->gaps->len + 1);
	struct pp_blame blame;

	blamer->charges =
		g_renew(struct pp_charge, blamer->charges, blamer->tables->nr_slices + room);
	blamer->unattributed->slices = blamer->slices = g_new(struct pp_slice, room);
	if (pp_has_switches(blamer->tables))
		place_missing(blamer);
	blame = (struct pp_blame){ blamer->charges, blamer->unattributed };
	g_array_unref(blamer->gaps);
	g_array_unref(blamer->causes);
	g_array_unref(blamer->waits);
	g_free(blamer);
	return blame;
}

void pp_blame_free(const struct pp_blame *blame)
{
	g_free((void *)blame->unattributed->slices);
	g_free((void *)blame->unattributed->identities);
	g_free((void *)blame->unattributed);
	g_free((void *)blame->charges);
}
