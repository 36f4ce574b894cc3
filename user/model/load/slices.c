// SPDX-License-Identifier: GPL-2.0-only
/*
 * Divides each thread's exact clocks among its stacks.
 *
 * A thread has three axes: its running time, and the runnable and the blocked time of its short
 * waits. Samples and sampled waits claim stretches of them. Between two events each axis grows by
 * a known amount, and that stretch goes to whoever claims it.
 */
#include "base/clock.h"
#include "model/frames.h"
#include "model/model.h"

#define NR_AXES 3
/* The last claim also takes what follows it, up to so many times its usual size. */
#define TAIL_CLAIMS 4
/* Wall time is shared among so many samples, and over no longer than this. */
#define WINDOW_MIN 16
#define WINDOW_MAX 512
#define WINDOW_NS (2 * PP_SEC)
#define BALANCE_PARTS 32

struct claim {
	uint64_t end; /* it begins where the one before ends */
	const struct pp_event *event; /* or NULL */
	bool lost;
};

struct axis {
	GArray *claims;
	size_t next;
	uint64_t at;
};

struct cutter {
	struct pp_model *model;
	struct pp_thread *thread;
	struct axis axes[NR_AXES]; /* by enum pp_run_state */
};

static uint64_t claimed(const struct axis *axis)
{
	return axis->claims->len ?
		       g_array_index(axis->claims, struct claim, axis->claims->len - 1).end :
		       0;
}

static void claim(struct axis *axis, uint64_t end, const struct pp_event *event, bool lost)
{
	struct claim new = { end, event, lost };

	if (end > claimed(axis))
		g_array_append_val(axis->claims, new);
}

/* Whether the file has a gap that may have held records from @t0 to @t1. */
static bool damaged(const struct pp_model *model, uint64_t t0, uint64_t t1)
{
	const uint64_t *gaps = (const uint64_t *)model->damage->data;
	size_t nr =
		t0 ? pp_count_keys_until(gaps, model->damage->len, sizeof(*gaps), 0, t0 - 1) : 0;

	return nr < model->damage->len && gaps[nr] <= t1;
}

/* Where the axes are at @event. @waited is the time in long waits so far, and is kept up here. */
static void locate(const struct pp_event *event, uint64_t waited[NR_AXES], uint64_t at[NR_AXES])
{
	if (pp_is_long_wait(event)) {
		waited[PP_STATE_RUNNABLE] += event->pause->runnable;
		waited[PP_STATE_BLOCKED] += event->pause->blocked;
	}
	at[PP_STATE_RUNNING] = event->clocks.running;
	at[PP_STATE_RUNNABLE] = event->clocks.runnable - waited[PP_STATE_RUNNABLE];
	at[PP_STATE_BLOCKED] = event->clocks.blocked - waited[PP_STATE_BLOCKED];
}

/* What @event stands for on an axis. The weight is 0 if it has no part in it. */
static struct pp_share share_of(const struct pp_model *model, const struct pp_event *event,
				enum pp_run_state state, bool lossy)
{
	if (state == PP_STATE_RUNNING && event->kind == PP_EVENT_SAMPLE)
		return (struct pp_share){ lossy ? model->profile.start.period ?: PP_MSEC :
						  UINT64_MAX,
					  0 };
	if (state == PP_STATE_RUNNING || event->kind != PP_EVENT_WAIT || pp_is_long_wait(event))
		return (struct pp_share){};
	return state == PP_STATE_BLOCKED ? event->pause->short_blocked :
					   event->pause->short_runnable;
}

static void claim_tail(struct cutter *cutter, enum pp_run_state state, uint64_t end, bool lossy)
{
	struct axis *axis = &cutter->axes[state];
	size_t nr = axis->claims->len;

	if (nr && !lossy) {
		const struct claim *last = &g_array_index(axis->claims, struct claim, nr - 1);
		uint64_t usual = MAX(last->end / nr, cutter->model->profile.start.period);

		claim(axis, MIN(end, last->end + TAIL_CLAIMS * usual), last->event, false);
	}
	claim(axis, end, NULL, lossy);
}

static void stake_claims(struct cutter *cutter)
{
	const struct pp_thread *thread = cutter->thread;
	uint64_t waited[NR_AXES] = {}, at[NR_AXES] = {}, since = thread->t0, lost = 0;
	bool lossy[NR_AXES] = {};

	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pp_event *event = &thread->events[i];
		bool loss = event->clocks.lost > lost || damaged(cutter->model, since, event->time);

		locate(event, waited, at);
		for (int state = 0; state < NR_AXES; state++) {
			struct pp_share share;
			uint64_t end;

			lossy[state] |= loss;
			share = share_of(cutter->model, event, state, lossy[state]);
			if (!share.weight)
				continue;
			end = pp_less(at[state], share.carry);
			claim(&cutter->axes[state], pp_less(end, share.weight), NULL, lossy[state]);
			claim(&cutter->axes[state], end, event, false);
			lossy[state] = false;
		}
		since = event->time;
		lost = event->clocks.lost;
	}
	for (int state = 0; state < NR_AXES; state++)
		claim_tail(cutter, state, at[state], lossy[state]);
}

static void add_slice(struct cutter *cutter, struct pp_slice slice, bool lost)
{
	struct pp_model *model = cutter->model;
	const struct pp_event *event = slice.event;

	slice.who = event ? event->who : pp_thread_who(cutter->thread, slice.t1);
	slice.stack = lost ? model->lost :
			     pp_profile_functions(&model->profile, event ? event->stack : NULL);
	if (slice.state == PP_STATE_RUNNING) {
		slice.level = event ? event->level : 0;
	} else {
		if (slice.state == PP_STATE_RUNNABLE)
			slice.class = PP_WAIT_CPU;
		else if (event && event->pause->class != PP_WAIT_CPU)
			slice.class = event->pause->class;
		slice.stack = pp_stacks_push(model->profile.stacks, slice.stack,
					     model->wait_frames[slice.class]);
	}
	if (lost)
		slice.doubts = 1 << PP_DOUBT_LOST;
	else if (event)
		slice.doubts = pp_stack_doubts(model, event->stack);
	else if (slice.state == PP_STATE_RUNNING)
		slice.doubts = 1 << PP_DOUBT_UNSAMPLED;
	g_array_append_val(model->slices, slice);
}

/* Moves an axis on to @end, in slices like @span. Running ones share the span's wall time. */
static void cut_axis(struct cutter *cutter, struct pp_slice span, uint64_t end)
{
	struct axis *axis = &cutter->axes[span.state];
	uint64_t from = axis->at;

	while (axis->at < end) {
		const struct claim *next = &g_array_index(axis->claims, struct claim, axis->next);
		uint64_t to = MIN(end, next->end);
		struct pp_slice slice = span;

		slice.ns = to - axis->at;
		slice.wall = pp_scale(span.wall, to - from, end - from) -
			     pp_scale(span.wall, axis->at - from, end - from);
		slice.event = next->event;
		slice.summed = span.state != PP_STATE_RUNNING;
		add_slice(cutter, slice, next->lost);
		axis->at = to;
		axis->next += to == next->end;
	}
}

static void cut_wait(struct cutter *cutter, const struct pp_event *event, enum pp_run_state state,
		     uint64_t end, uint64_t ns)
{
	struct pp_slice slice = { end - ns, end, ns, .event = event, .state = state };

	if (ns)
		add_slice(cutter, slice, false);
}

static void cut_spans(struct cutter *cutter)
{
	const struct pp_thread *thread = cutter->thread;
	uint64_t waited[NR_AXES] = {}, at[NR_AXES], since = thread->t0, wall = 0;

	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pp_event *event = &thread->events[i];
		const struct pp_pause *pause = pp_is_long_wait(event) ? event->pause : NULL;
		struct pp_slice span = { .t0 = since, .t1 = event->time };

		if (event->kind == PP_EVENT_SECONDARY)
			continue;
		if (pause)
			span.t1 -= pp_pause_ns(pause);
		locate(event, waited, at);
		/* Where the clocks were read a moment apart, wall time waits for running time. */
		span.wall = MIN(event->clocks.wall - wall,
				at[PP_STATE_RUNNING] - cutter->axes[PP_STATE_RUNNING].at);
		wall += span.wall;
		for (span.state = 0; span.state < NR_AXES; span.state++, span.wall = 0)
			cut_axis(cutter, span, at[span.state]);
		if (pause) {
			cut_wait(cutter, event, PP_STATE_BLOCKED, event->time - pause->runnable,
				 pause->blocked);
			cut_wait(cutter, event, PP_STATE_RUNNABLE, event->time, pause->runnable);
		}
		since = event->time;
	}
}

static uint64_t wall_by_level(const struct pp_slice *slice)
{
	return slice->level ? slice->ns / slice->level : slice->wall;
}

struct window {
	struct pp_slice *first;
	unsigned int nr;
	uint64_t exact, guess, running;
};

/*
 * The wall time since the previous sample is that of whatever ran meanwhile, at any level, whereas
 * the sample's own level belongs to its stack. So the levels divide the window's exact total.
 */
static void share_window(const struct window *window, struct pp_slice *end)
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
		slice->wall = (surplus ? own : 0) + due - given;
		given = due;
		if (!slice->level)
			slice->level = own ? MIN((slice->ns + own / 2) / own, PP_MAX_LEVEL) : 1;
	}
}

/*
 * A small window keeps one phase's error out of the next. It stays open while its samples are
 * lopsided, as they are when the program's cycle is in step with the sampling clock.
 */
static bool is_full(const struct window *window, const struct pp_slice *next)
{
	uint64_t error = MAX(window->exact, window->guess) - MIN(window->exact, window->guess);

	return window->nr == WINDOW_MAX || next->t1 - window->first->t0 > WINDOW_NS ||
	       (window->nr >= WINDOW_MIN && error <= window->exact / BALANCE_PARTS);
}

static void share_wall(struct pp_slice *first, struct pp_slice *end)
{
	struct window window = { .first = first };

	for (struct pp_slice *slice = first; slice < end; slice++) {
		if (slice->state != PP_STATE_RUNNING)
			continue;
		if (is_full(&window, slice)) {
			share_window(&window, slice);
			window = (struct window){ .first = slice };
		}
		window.nr++;
		window.exact += slice->wall;
		window.guess += wall_by_level(slice);
		window.running += slice->ns;
	}
	share_window(&window, end);
}

/* Points the profile and its threads at the slices, which move while they are being added. */
void pp_place_slices(struct pp_model *model)
{
	struct pp_profile *profile = &model->profile;
	size_t end = model->slices->len;

	profile->slices = (struct pp_slice *)model->slices->data;
	profile->nr_slices = end;
	for (size_t i = profile->nr_threads; i--;) {
		struct pp_track *track = pp_track_of(profile->threads[i]);

		track->thread.slices = profile->slices + track->first_slice;
		track->thread.nr_slices = end - track->first_slice;
		end = track->first_slice;
	}
}

void pp_cut_slices(struct pp_model *model)
{
	struct pp_profile *profile = &model->profile;
	struct cutter cutter = { .model = model };

	for (size_t i = 0; i < profile->nr_threads; i++) {
		cutter.thread = profile->threads[i];
		pp_track_of(cutter.thread)->first_slice = model->slices->len;
		for (int state = 0; state < NR_AXES; state++)
			cutter.axes[state] = (struct axis){
				.claims = g_array_new(FALSE, FALSE, sizeof(struct claim)),
			};
		stake_claims(&cutter);
		cut_spans(&cutter);
		for (int state = 0; state < NR_AXES; state++)
			g_array_unref(cutter.axes[state].claims);
	}
	pp_place_slices(model);
	for (size_t i = 0; i < profile->nr_threads; i++) {
		struct pp_thread *thread = profile->threads[i];

		share_wall(thread->slices, thread->slices + thread->nr_slices);
	}
}
