// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread has three axes: its running time, and the runnable and the blocked time of its short
 * waits. Samples and sampled waits claim stretches of them. Between two events each axis grows by
 * a known amount, and that stretch goes to whoever claims it.
 */
#include "base/clock.h"
#include "model/load/estimate.h"
#include "model/load/slices.h"

#define NR_AXES 3
/* The last claim also takes what follows it, up to so many times its usual size. */
#define TAIL_CLAIMS 4
/* Wall time is shared among so many slices, and over no longer than this. */
#define WINDOW_MIN 16
#define WINDOW_MAX 512
#define WINDOW_NS (2 * PP_SEC)
#define BALANCE_PARTS 32
#define PREFETCH_EVENTS 16

struct axis_claim {
	uint64_t end; /* it begins where the one before ends */
	const struct pp_event *event; /* or NULL */
	bool lost;
};

struct time_axis {
	GArray *claims;
	size_t next;
	uint64_t at;
};

struct slice_cutter {
	const struct pp_tables *tables;
	const struct pp_clocks *clocks;
	const uint64_t *damage;
	GArray *slices;
	const struct pp_thread *thread;
	struct time_axis axes[NR_AXES]; /* by enum pp_run_state */
};

static uint64_t claimed(const struct time_axis *axis)
{
	return axis->claims->len ?
		       g_array_index(axis->claims, struct axis_claim, axis->claims->len - 1).end :
		       0;
}

static void claim(struct time_axis *axis, uint64_t end, const struct pp_event *event, bool lost)
{
	struct axis_claim new = { end, event, lost };

	if (end > claimed(axis))
		g_array_append_val(axis->claims, new);
}

/* Whether the file has a gap that may have held records from @t0 to @t1. */
static bool damaged(const struct slice_cutter *cutter, uint64_t t0, uint64_t t1)
{
	size_t all = cutter->tables->nr_damaged;
	size_t before = t0 ? pp_count_keys_until(cutter->damage, all, sizeof(t0), 0, t0 - 1) : 0;

	return before < all && cutter->damage[before] <= t1;
}

/* The clocks are in order of arrival, so those of one thread lie too far apart for the cache. */
static const struct pp_clocks *clocks_at(const struct slice_cutter *cutter, size_t i)
{
	const struct pp_thread *thread = cutter->thread;

	if (i + PREFETCH_EVENTS < thread->nr_events)
		__builtin_prefetch(&cutter->clocks[thread->events[i + PREFETCH_EVENTS].index]);
	return &cutter->clocks[thread->events[i].index];
}

/* Where the axes are at @event. @waited is the time in long waits so far, and is kept up here. */
static void locate(const struct pp_event *event, const struct pp_clocks *clocks,
		   uint64_t waited[NR_AXES], uint64_t at[NR_AXES])
{
	if (pp_is_long_wait(event)) {
		waited[PP_STATE_RUNNABLE] += event->offcpu->runnable;
		waited[PP_STATE_BLOCKED] += event->offcpu->blocked;
	}
	at[PP_STATE_RUNNING] = clocks->running;
	at[PP_STATE_RUNNABLE] = clocks->runnable - waited[PP_STATE_RUNNABLE];
	at[PP_STATE_BLOCKED] = clocks->blocked - waited[PP_STATE_BLOCKED];
}

/* What @event stands for on an axis. The weight is 0 if it has no part in it. */
static struct pp_share share_of(const struct pp_tables *tables, const struct pp_event *event,
				enum pp_run_state state, bool lossy)
{
	uint64_t period = tables->start.period ?: PP_MSEC;

	if (state == PP_STATE_RUNNING && event->kind == PP_EVENT_SAMPLE)
		return (struct pp_share){ .weight = lossy ? period : UINT64_MAX };
	if (state == PP_STATE_RUNNING || event->kind != PP_EVENT_WAIT || pp_is_long_wait(event))
		return (struct pp_share){};
	return state == PP_STATE_BLOCKED ? event->offcpu->short_blocked :
					   event->offcpu->short_runnable;
}

static void claim_tail(struct slice_cutter *cutter, enum pp_run_state state, uint64_t end,
		       bool lossy)
{
	struct time_axis *axis = &cutter->axes[state];
	size_t nr = axis->claims->len;

	if (nr && !lossy) {
		const struct axis_claim *last =
			&g_array_index(axis->claims, struct axis_claim, nr - 1);
		uint64_t usual = MAX(last->end / nr, cutter->tables->start.period);

		claim(axis, MIN(end, last->end + TAIL_CLAIMS * usual), last->event, false);
	}
	claim(axis, end, NULL, lossy);
}

static void claim_axes(struct slice_cutter *cutter)
{
	const struct pp_thread *thread = cutter->thread;
	uint64_t waited[NR_AXES] = {}, at[NR_AXES] = {}, since = thread->t0, lost = 0;
	bool lossy[NR_AXES] = {};

	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pp_event *event = &thread->events[i];
		const struct pp_clocks *clocks = clocks_at(cutter, i);
		bool loss = clocks->lost > lost || damaged(cutter, since, event->time);

		locate(event, clocks, waited, at);
		for (int state = 0; state < NR_AXES; state++) {
			struct pp_share share;
			uint64_t end;

			lossy[state] |= loss;
			share = share_of(cutter->tables, event, state, lossy[state]);
			if (!share.weight)
				continue;
			end = pp_less(at[state], share.carry);
			claim(&cutter->axes[state], pp_less(end, share.weight), NULL, lossy[state]);
			claim(&cutter->axes[state], end, event, false);
			lossy[state] = false;
		}
		since = event->time;
		lost = clocks->lost;
	}
	for (int state = 0; state < NR_AXES; state++)
		claim_tail(cutter, state, at[state], lossy[state]);
}

static unsigned int doubts_of(struct pp_functions *functions, const struct pp_stack *recorded)
{
	uint32_t gaps = pp_functions_gaps(functions, recorded);

	return !!(gaps & PP_FRAME_TRUNCATED) << PP_DOUBT_TRUNCATED |
	       !!(gaps & PP_FRAME_OMITTED) << PP_DOUBT_SHORTENED |
	       !!(recorded->frame->flags & PP_FRAME_LOST) << PP_DOUBT_LOST;
}

static void add_slice(struct slice_cutter *cutter, struct pp_slice slice, bool lost)
{
	struct pp_functions *functions = cutter->tables->functions;
	const struct pp_event *event = slice.event;

	slice.index = cutter->slices->len;
	slice.who = event ? event->who : pp_thread_who(cutter->thread, slice.t1);
	slice.stack = lost ? pp_functions_lost(functions) :
			     pp_functions_of(functions, event ? event->stack : NULL);
	if (slice.state == PP_STATE_RUNNING) {
		slice.level = event ? event->level : 0;
	} else {
		if (slice.state == PP_STATE_RUNNABLE)
			slice.class = PP_WAIT_CPU;
		else if (event && event->offcpu->class != PP_WAIT_CPU)
			slice.class = event->offcpu->class;
		slice.stack = pp_functions_wait(functions, slice.stack, slice.class);
	}
	if (lost)
		slice.doubts = 1 << PP_DOUBT_LOST;
	else if (event)
		slice.doubts = event->stack ? doubts_of(functions, event->stack) : 0;
	else if (slice.state == PP_STATE_RUNNING)
		slice.doubts = 1 << PP_DOUBT_UNSAMPLED;
	g_array_append_val(cutter->slices, slice);
}

/* Moves an axis on to @end, in slices like @span. Running ones share the span's wall time. */
static void cut_axis(struct slice_cutter *cutter, struct pp_slice span, uint64_t end)
{
	struct time_axis *axis = &cutter->axes[span.state];
	uint64_t from = axis->at;

	while (axis->at < end) {
		const struct axis_claim *next =
			&g_array_index(axis->claims, struct axis_claim, axis->next);
		uint64_t to = MIN(end, next->end);
		struct pp_slice slice = span;

		slice.ns = to - axis->at;
		slice.running_wall = pp_scale(span.running_wall, to - from, end - from) -
				     pp_scale(span.running_wall, axis->at - from, end - from);
		slice.event = next->event;
		slice.summed = span.state != PP_STATE_RUNNING;
		add_slice(cutter, slice, next->lost);
		axis->at = to;
		axis->next += to == next->end;
	}
}

static void cut_wait(struct slice_cutter *cutter, const struct pp_event *event,
		     enum pp_run_state state, uint64_t end, uint64_t ns)
{
	struct pp_slice slice = { end - ns, end, ns, .event = event, .state = state };

	if (ns)
		add_slice(cutter, slice, false);
}

static void cut_spans(struct slice_cutter *cutter)
{
	const struct pp_thread *thread = cutter->thread;
	uint64_t waited[NR_AXES] = {}, at[NR_AXES], since = thread->t0, wall = 0;

	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pp_event *event = &thread->events[i];
		const struct pp_clocks *clocks = clocks_at(cutter, i);
		const struct pp_offcpu_wait *offcpu = pp_is_long_wait(event) ? event->offcpu : NULL;
		struct pp_slice span = { .t0 = since, .t1 = event->time };

		if (event->kind == PP_EVENT_SECONDARY)
			continue;
		if (offcpu)
			span.t1 -= pp_offcpu_ns(offcpu);
		locate(event, clocks, waited, at);
		/* Where the clocks were read a moment apart, wall time waits for running time. */
		span.running_wall = MIN(clocks->wall - wall,
					at[PP_STATE_RUNNING] - cutter->axes[PP_STATE_RUNNING].at);
		wall += span.running_wall;
		for (span.state = 0; span.state < NR_AXES; span.state++, span.running_wall = 0)
			cut_axis(cutter, span, at[span.state]);
		if (offcpu) {
			cut_wait(cutter, event, PP_STATE_BLOCKED, pp_wait_woken(event),
				 offcpu->blocked);
			cut_wait(cutter, event, PP_STATE_RUNNABLE, event->time, offcpu->runnable);
		}
		since = event->time;
	}
}

static uint64_t wall_by_level(const struct pp_slice *slice)
{
	return slice->level ? slice->ns / slice->level : slice->running_wall;
}

struct wall_window {
	struct pp_slice *first;
	unsigned int nr;
	uint64_t exact, guess, running;
};

/*
 * The wall time since the previous sample is that of whatever ran meanwhile, at any level, whereas
 * the sample's own level belongs to its stack. So the levels divide the window's exact total.
 */
static void share_window(const struct wall_window *window, struct pp_slice *end)
{
	uint64_t surplus = pp_less(window->exact, window->guess), part = 0, given = 0;

	for (struct pp_slice *slice = window->first; slice < end; slice++) {
		uint64_t own = wall_by_level(slice), due;

		if (slice->state != PP_STATE_RUNNING)
			continue;
		/* A surplus goes where there is room, so that wall time stays within CPU time. */
		part += surplus ? slice->ns - own : own;
		due = surplus ? pp_scale(surplus, part, window->running - window->guess) :
				pp_scale(window->exact, part, window->guess);
		slice->running_wall = (surplus ? own : 0) + due - given;
		given = due;
		if (!slice->level)
			slice->level = own ? MIN((slice->ns + own / 2) / own, PP_MAX_LEVEL) : 1;
	}
}

/*
 * A small window keeps one phase's error out of the next. It stays open while its samples are
 * lopsided, as they are when the program's cycle is in step with the sampling clock.
 */
static bool is_full(const struct wall_window *window, const struct pp_slice *next)
{
	uint64_t error = MAX(window->exact, window->guess) - MIN(window->exact, window->guess);

	return window->nr == WINDOW_MAX || next->t1 - window->first->t0 > WINDOW_NS ||
	       (window->nr >= WINDOW_MIN && error <= window->exact / BALANCE_PARTS);
}

static void share_wall(struct pp_slice *first, struct pp_slice *end)
{
	struct wall_window window = { .first = first };

	for (struct pp_slice *slice = first; slice < end; slice++) {
		if (slice->state != PP_STATE_RUNNING)
			continue;
		if (is_full(&window, slice)) {
			share_window(&window, slice);
			window = (struct wall_window){ .first = slice };
		}
		window.nr++;
		window.exact += slice->running_wall;
		window.guess += wall_by_level(slice);
		window.running += slice->ns;
	}
	share_window(&window, end);
}

static void cut_thread(struct slice_cutter *cutter)
{
	size_t first = cutter->slices->len;
	struct pp_slice *slices;

	for (int state = 0; state < NR_AXES; state++)
		cutter->axes[state] = (struct time_axis){
			.claims = g_array_new(FALSE, FALSE, sizeof(struct axis_claim)),
		};
	claim_axes(cutter);
	cut_spans(cutter);
	for (int state = 0; state < NR_AXES; state++)
		g_array_unref(cutter->axes[state].claims);
	slices = (struct pp_slice *)cutter->slices->data;
	share_wall(slices + first, slices + cutter->slices->len);
}

GArray *pp_cut_slices(const struct pp_tables *tables, const struct pp_clocks *clocks,
		      const uint64_t *damage)
{
	GArray *slices = g_array_sized_new(FALSE, FALSE, sizeof(struct pp_slice), 1);
	struct slice_cutter cutter = { tables, clocks, damage, .slices = slices };

	for (size_t i = 0; i < tables->nr_threads; i++) {
		cutter.thread = tables->threads[i];
		cut_thread(&cutter);
	}
	pp_estimate_stacks(tables, (struct pp_slice *)slices->data, slices->len);
	return slices;
}
