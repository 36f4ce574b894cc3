// SPDX-License-Identifier: GPL-2.0-only
/*
 * Says what each node's time is made of. A burst is a thread's work from one wait or wake-up to
 * the next. A long one has samples of its own. Short ones would be all of one function or all of
 * another by chance, so like bursts share their samples.
 */
#include <math.h>

#include "base/dict.h"
#include "model/infer/rules.h"
#include "model/infer/spans.h"

#define LONG_PERIODS 4
/* A mix of short bursts is closed at so many samples, so that it follows the program's phases. */
#define SHARED_SAMPLES 64
/* Work that runs for less of its time than this is left out of the replay's CPUs. */
#define ON_CPU_SHARE 0.9

struct activity_index {
	struct pp_activity activity;
	uint32_t index;
};

struct burst_kind {
	const struct pp_stack *before, *after;
	uint64_t magnitude;
	GArray *bursts; /* struct pp_node_range */
};

struct node_mixer {
	struct pp_draft *draft;
	struct pp_graph *graph;
	struct pp_dict *activities;
	const struct pp_thread *thread;
	GArray *spans;
	struct pp_mix mix; /* the one being made */
};

static uint32_t activity_of(struct node_mixer *mixer, const char *comm,
			    const struct pp_stack *stack, const struct pp_event *wait,
			    enum pp_activity_kind kind)
{
	struct activity_index *found, key = { .activity = { comm, stack, .kind = kind } };

	if (kind == PP_ACTIVITY_RUNS || kind == PP_ACTIVITY_DELAY)
		key.activity.lock = pp_lock_held(mixer->draft, mixer->thread, stack);
	if (wait && kind != PP_ACTIVITY_COUPLED) {
		key.activity.waker_name = wait->offcpu->waker_name;
		key.activity.address = wait->offcpu->lock;
	}
	found = pp_dict_get(mixer->activities, &key);
	if (!found->index) {
		found->index = mixer->graph->activities->len;
		g_array_append_val(mixer->graph->activities, key.activity);
	}
	return found->index;
}

static void add_part(struct node_mixer *mixer, uint32_t activity, uint32_t level, uint64_t weight)
{
	GArray *parts = mixer->graph->parts;
	struct pp_part part = { weight, activity, MAX(level, 1) };
	struct pp_part *last = &g_array_index(parts, struct pp_part, parts->len - 1);

	if (!weight)
		return;
	mixer->mix.weight += weight;
	if (mixer->mix.nr && last->activity == activity && last->level == part.level) {
		last->weight += weight;
	} else {
		mixer->mix.nr++;
		g_array_append_val(parts, part);
	}
}

/* Gives the parts so far to @nr bursts. Few mixes have two locks, so a running vote finds the main. */
static void close_mix(struct node_mixer *mixer, const struct pp_node_range *bursts, size_t nr)
{
	struct pp_graph *graph = mixer->graph;
	struct pp_mix *mix = &mixer->mix;
	uint64_t running = 0, votes = 0;

	mix->first = graph->parts->len - mix->nr;
	pp_for_each_part(part, graph, mix) {
		const struct pp_activity *activity = pp_activity_at(graph, part->activity);

		running += activity->kind == PP_ACTIVITY_RUNS ? part->weight : 0;
		if (activity->lock && activity->lock != mix->lock && votes > part->weight) {
			votes -= part->weight;
		} else if (activity->lock) {
			votes = activity->lock == mix->lock ? votes + part->weight :
							      part->weight - votes;
			mix->lock = activity->lock;
		}
	}
	for (; nr--; bursts++) {
		for (uint32_t i = bursts->first; i <= bursts->last; i++) {
			struct pp_node *node = &graph->nodes[i];

			node->mix = mix->nr ? graph->mixes->len : 0;
			node->on_cpu =
				node->kind == PP_NODE_WORK && running >= ON_CPU_SHARE * mix->weight;
		}
	}
	if (mix->nr)
		g_array_append_val(graph->mixes, *mix);
	*mix = (struct pp_mix){};
}

static void close_own_mix(struct node_mixer *mixer, uint32_t node)
{
	close_mix(mixer, &(struct pp_node_range){ node, node }, 1);
}

static uint32_t activity_of_slice(struct node_mixer *mixer, const struct pp_slice *slice)
{
	const struct pp_event *wait = slice->state == PP_STATE_RUNNING ? NULL : slice->event;
	enum pp_activity_kind kind = PP_ACTIVITY_DELAY;

	if (slice->state == PP_STATE_RUNNING)
		kind = PP_ACTIVITY_RUNS;
	else if (slice->state == PP_STATE_RUNNABLE || !wait ||
		 wait->offcpu->waker_kind == PP_WAKER_THREAD ||
		 (!wait->offcpu->waker_kind && slice->class != PP_WAIT_SLEEP &&
		  slice->class != PP_WAIT_IO && slice->class != PP_WAIT_POLL))
		kind = PP_ACTIVITY_COUPLED;
	return activity_of(mixer, slice->who->comm, slice->stack, wait, kind);
}

/*
 * Adds the slices that overlap the work of @node. A slice's time goes to the next sample, which may
 * be of the next burst. So from @end on, the @latest sample stands in, if there is one.
 */
static void add_slices(struct node_mixer *mixer, const struct pp_node *node, uint64_t end,
		       const struct pp_slice **latest)
{
	uint64_t t0 = node->t0 + node->queued;
	const struct pp_span *last, *span = pp_spans_between(mixer->spans, t0, node->t1, &last);

	for (; span != last; span++) {
		double share =
			(double)pp_overlap(t0, node->t1, span->t0, span->t1) / MAX(span->busy, 1);

		for (const struct pp_slice *slice = span->slices; slice < span->slices + span->nr;
		     slice++) {
			const struct pp_event *own = pp_slice_own_event(slice);
			const struct pp_slice *like = slice;
			uint64_t weight = llround(slice->ns * span->kept[slice->state] * share);

			if (slice->state == PP_STATE_RUNNING && own && own->time <= end)
				*latest = slice;
			else if (slice->state == PP_STATE_RUNNING && own && *latest)
				like = *latest;
			if (weight)
				add_part(mixer, activity_of_slice(mixer, like), like->level,
					 weight);
		}
	}
}

/* Adds what a short burst gives to a shared mix. Returns about how many samples that is. */
static double add_burst(struct node_mixer *mixer, struct pp_node_range burst, bool by_slices)
{
	const struct pp_thread *thread = mixer->thread;
	const struct pp_node *nodes = mixer->graph->nodes;
	uint64_t before = mixer->mix.weight, period = mixer->draft->period;
	const struct pp_slice *latest = NULL;

	for (uint32_t i = burst.first; by_slices && i <= burst.last; i++)
		add_slices(mixer, &nodes[i], UINT64_MAX, &latest);
	for (size_t i =
		     pp_count_until(thread->events, thread->nr_events, time, nodes[burst.first].t0);
	     !by_slices && i < thread->nr_events && thread->events[i].time <= nodes[burst.last].t1;
	     i++) {
		const struct pp_event *event = &thread->events[i];

		if (event->kind == PP_EVENT_SAMPLE)
			add_part(mixer,
				 activity_of(mixer, event->who->comm,
					     pp_functions_of(mixer->draft->tables->functions,
							     event->stack),
					     NULL, PP_ACTIVITY_RUNS),
				 event->level, period);
	}
	return (double)(mixer->mix.weight - before) / period;
}

/* Blurred bursts have a magnitude of 0. They go by their slices, as do those without any sample. */
static void share_mixes(struct node_mixer *mixer, const struct burst_kind *kind)
{
	const struct pp_node_range *bursts = (const struct pp_node_range *)kind->bursts->data;
	size_t first = 0, nr = kind->bursts->len;
	double samples = 0;

	for (size_t i = 0; i < nr; i++) {
		samples += add_burst(mixer, bursts[i], !kind->magnitude);
		/* What is left at the end joins the last mix, unless it is about as large. */
		if (samples >= SHARED_SAMPLES && nr - i > (i - first) / 2 + 1) {
			close_mix(mixer, bursts + first, i + 1 - first);
			first = i + 1;
			samples = 0;
		}
	}
	for (size_t i = first; !samples && i < nr; i++)
		add_burst(mixer, bursts[i], true);
	close_mix(mixer, bursts + first, nr - first);
}

/* The stack of the wait at @node, or NULL if it is work. */
static const struct pp_stack *wait_at(const struct node_mixer *mixer, const struct pp_node *node)
{
	const struct pp_pause *pause = pp_pause_until(mixer->draft, node->thread, node->t0);

	return node->kind != PP_NODE_WORK && pause ? pause->stack : NULL;
}

static void mix_burst(struct node_mixer *mixer, struct pp_dict *kinds, struct pp_node_range burst)
{
	const struct pp_node *nodes = mixer->graph->nodes;
	const struct pp_slice *latest = NULL;
	struct burst_kind *kind, key = {};
	bool blurred = false;
	uint64_t ns = 0;

	for (uint32_t i = burst.first; i <= burst.last; i++) {
		ns += pp_node_ns(&nodes[i]);
		blurred |= nodes[i].blurred;
	}
	if (ns >= LONG_PERIODS * mixer->draft->period) {
		for (uint32_t i = burst.first; i <= burst.last; i++) {
			add_slices(mixer, &nodes[i], nodes[burst.last].t1, &latest);
			close_own_mix(mixer, i);
		}
		return;
	}
	if (!blurred)
		key = (struct burst_kind){ wait_at(mixer, &nodes[burst.first - 1]),
					   wait_at(mixer, &nodes[burst.last + 1]),
					   .magnitude = g_bit_storage(ns) };
	kind = pp_dict_get(kinds, &key);
	kind->bursts = kind->bursts ?: g_array_new(FALSE, FALSE, sizeof(burst));
	g_array_append_val(kind->bursts, burst);
}

static void mix_wait(struct node_mixer *mixer, uint32_t index)
{
	const struct pp_node *node = &mixer->graph->nodes[index];
	const struct pp_pause *pause = pp_pause_until(mixer->draft, node->thread, node->t0);
	const struct pp_stack *stack = pp_functions_wait(mixer->draft->tables->functions,
							 pause->stack, pp_pause_class(pause));

	add_part(mixer,
		 activity_of(mixer, pp_thread_who(node->thread, node->t1)->comm, stack,
			     pause->event,
			     node->kind == PP_NODE_TURN ? PP_ACTIVITY_TURN : PP_ACTIVITY_DELAY),
		 1, pp_node_ns(node));
	close_own_mix(mixer, index);
}

static bool is_blurred(const struct node_mixer *mixer, const struct pp_node *node)
{
	const struct pp_span *last,
		*span = pp_spans_between(mixer->spans, node->t0, node->t1, &last);

	while (span != last && !span->kept[PP_STATE_RUNNABLE] && !span->kept[PP_STATE_BLOCKED])
		span++;
	return span != last;
}

static void mix_thread(struct node_mixer *mixer)
{
	struct pp_dict *dict = pp_dict_new(struct burst_kind, bursts);
	const uint32_t *births = &mixer->graph->births[mixer->thread->index];
	struct pp_node *nodes = mixer->graph->nodes;
	g_autoptr(GArray) kinds = NULL;

	for (uint32_t i = births[0], first = i; i < births[1]; i++) {
		nodes[i].blurred = is_blurred(mixer, &nodes[i]);
		if (nodes[i].kind == PP_NODE_DELAY || nodes[i].kind == PP_NODE_TURN)
			mix_wait(mixer, i);
		if (nodes[i].kind == PP_NODE_WORK) {
			if (!nodes[i].wakes && nodes[i + 1].kind == PP_NODE_WORK)
				continue;
			mix_burst(mixer, dict, (struct pp_node_range){ first, i });
		}
		first = i + 1;
	}
	kinds = pp_dict_finish(dict);
	pp_for_each(struct burst_kind, kind, kinds) {
		share_mixes(mixer, kind);
		g_array_unref(kind->bursts);
	}
}

void pp_make_mixes(struct pp_draft *draft)
{
	struct node_mixer mixer = { draft, draft->graph,
				    .activities = pp_dict_new(struct activity_index, index) };

	pp_for_each_thread(thread, draft) {
		mixer.thread = thread;
		mixer.spans = pp_list_spans(draft, thread);
		mix_thread(&mixer);
		g_array_unref(mixer.spans);
	}
	pp_dict_free(mixer.activities);
}
