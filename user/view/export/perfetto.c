// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace is a list of packets, which Perfetto sorts by time. Each thread's track has a slice for
 * each state, and inside it slices for the functions. Those of one track nest or are disjoint,
 * because they are made of the model's spans, which do not overlap.
 */
#include "analysis/timeline.h"
#include "base/progress.h"
#include "base/text.h"
#include "view/export/export.h"
#include "view/export/packets.h"
#include "view/picture.h"

#define PARALLELISM_TRACK 1
#define PATH_TRACK 2
#define THREAD_TRACK(thread) (1ULL << 32 | (thread)->index)
#define PROCESS_TRACK(thread) (2ULL << 32 | (thread)->process)

struct perfetto_trace {
	struct pp_packets packets;
	const struct pp_profile *profile;
	const struct pp_selection *selection;
	uint64_t flows;
	GHashTable *tracks; /* the threads that have one */
	GHashTable *processes; /* likewise */
};

/* Neighbouring spans that are drawn as one slice. */
struct track_slice {
	const struct pp_slice *first, *end;
	const struct pp_slice *main; /* the longest of the first span */
	uint64_t t0, t1;
	uint64_t ns[PP_METRICS];
	uint64_t runnable;
	enum pp_drawn_state state;
	bool mixed; /* with other states, in an order that was not recorded */
};

static void put_end(struct perfetto_trace *trace, uint64_t track, uint64_t time)
{
	struct pp_track_event event;

	pp_track_event_start(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_END, NULL);
	pp_packets_put_event(&trace->packets, track, time, &event);
}

static void put_process_track(struct perfetto_trace *trace, const struct pp_thread *thread)
{
	Perfetto__ProcessDescriptor process = PERFETTO__PROCESS_DESCRIPTOR__INIT;
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
	g_autofree char *name = pp_text_printable(thread->who->comm);

	if (!g_hash_table_add(trace->processes, GUINT_TO_POINTER(thread->process)))
		return;
	process.has_pid = true;
	process.pid = thread->who->pid;
	process.process_name = name;
	track.process = &process;
	pp_packets_put_track(&trace->packets, PROCESS_TRACK(thread), &track);
}

static void put_thread_track(struct perfetto_trace *trace, const struct pp_thread *thread)
{
	Perfetto__ThreadDescriptor descriptor = PERFETTO__THREAD_DESCRIPTOR__INIT;
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
	g_autofree char *name = pp_text_printable(thread->who->comm);

	g_hash_table_add(trace->tracks, (void *)thread);
	/* To Perfetto, tid 0 is the idle task. */
	if (thread->who->tid) {
		put_process_track(trace, thread);
		descriptor.has_pid = descriptor.has_tid = true;
		descriptor.pid = thread->who->pid;
		descriptor.tid = thread->who->tid;
		descriptor.thread_name = name;
		track.thread = &descriptor;
	} else {
		track.name = name;
	}
	pp_packets_put_track(&trace->packets, THREAD_TRACK(thread), &track);
}

/* Reads the span that starts at @slice. Its @main is NULL if nothing of it is selected. */
static struct track_slice read_span(const struct perfetto_trace *trace,
				    const struct pp_slice *slice, const struct pp_slice *limit)
{
	struct track_slice span = { .first = slice, .t0 = slice->t0, .t1 = slice->t1 };
	uint64_t by_state[PP_DRAWN_STATES] = {}, ns[PP_METRICS], longest = 0;

	for (; slice < limit && slice->t0 == span.t0 && slice->t1 == span.t1; slice++) {
		if (!pp_weigh(trace->selection, slice, ns))
			continue;
		pp_add_metrics(span.ns, ns);
		by_state[pp_drawn_state_of(slice)] += ns[PP_METRIC_THREAD];
		if (ns[PP_METRIC_THREAD] >= longest) {
			longest = ns[PP_METRIC_THREAD];
			span.main = slice;
		}
	}
	span.end = slice;
	span.runnable = by_state[PP_DRAWN_WAIT + PP_WAIT_CPU];
	if (span.main) {
		span.state = pp_drawn_state_of(span.main);
		span.mixed = by_state[span.state] < span.ns[PP_METRIC_THREAD];
	}
	return span;
}

/* Each long wait keeps a slice of its own. */
static bool extend(struct track_slice *stretch, const struct track_slice *span)
{
	if (!span->main || span->t0 != stretch->t1 || span->state != stretch->state ||
	    span->mixed != stretch->mixed || (span->state != PP_DRAWN_RUNNING && !span->mixed))
		return false;
	stretch->end = span->end;
	stretch->t1 = span->t1;
	stretch->runnable += span->runnable;
	pp_add_metrics(stretch->ns, span->ns);
	return true;
}

static void put_functions(struct perfetto_trace *trace, uint64_t track,
			  const struct track_slice *stretch)
{
	const struct pp_stack *open = NULL;

	for (const struct pp_slice *slice = stretch->first; slice < stretch->end;) {
		struct track_slice span = read_span(trace, slice, stretch->end);
		struct pp_track_event event;

		slice = span.end;
		if (span.main->stack == open)
			continue;
		if (open)
			put_end(trace, track, span.t0);
		open = span.main->stack;
		pp_track_event_start(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN,
				     pp_stack_symbol(open)->frame->sym);
		pp_track_event_stack(&event, open);
		pp_packets_put_event(&trace->packets, track, span.t0, &event);
	}
	put_end(trace, track, stretch->t1);
}

static void put_stretch(struct perfetto_trace *trace, uint64_t track,
			const struct track_slice *stretch)
{
	const struct pp_event *cause = stretch->main->event;
	char name[48];
	struct pp_track_event event;

	snprintf(name, sizeof(name), "%s%s", pp_drawn_state_name(stretch->state),
		 stretch->mixed ? " (mixed)" : "");
	pp_track_event_start(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN, name);
	pp_track_event_number(&event, "wall_ns", stretch->ns[PP_METRIC_WALL]);
	pp_track_event_number(&event, "cpu_ns", stretch->ns[PP_METRIC_CPU]);
	pp_track_event_number(&event, "thread_ns", stretch->ns[PP_METRIC_THREAD]);
	pp_track_event_number(&event, "critical_ns", stretch->ns[PP_METRIC_CRITICAL]);
	pp_track_event_number(&event, "runnable_ns", stretch->runnable);
	if (stretch->main->state == PP_STATE_BLOCKED && !stretch->main->summed && cause &&
	    cause->kind == PP_EVENT_WAIT && *cause->offcpu->waker_name)
		pp_track_event_text(&event, "waker", cause->offcpu->waker_name);
	pp_packets_put_event(&trace->packets, track, stretch->t0, &event);
	put_functions(trace, track, stretch);
	put_end(trace, track, stretch->t1);
}

static void put_thread(struct perfetto_trace *trace, const struct pp_thread *thread)
{
	const struct pp_slice *slice = thread->slices, *limit = slice + thread->nr_slices;

	while (slice < limit) {
		struct track_slice stretch = read_span(trace, slice, limit);

		while (stretch.main && stretch.end < limit) {
			struct track_slice next = read_span(trace, stretch.end, limit);

			if (!extend(&stretch, &next))
				break;
		}
		slice = stretch.end;
		if (!stretch.main)
			continue;
		if (!g_hash_table_contains(trace->tracks, thread))
			put_thread_track(trace, thread);
		put_stretch(trace, THREAD_TRACK(thread), &stretch);
		pp_progress("exporting", slice[-1].index, trace->profile->nr_slices);
	}
}

/* An arrow from the waker, at the wake-up, to where @thread is on a CPU again. */
static void put_wake_up(struct perfetto_trace *trace, const struct pp_thread *thread,
			const struct pp_event *wait)
{
	const struct pp_offcpu_wait *offcpu = wait->offcpu;
	const struct pp_dependency *dependency = pp_dependency_of(&trace->profile->graph, wait);
	uint64_t woken = pp_wait_woken(wait), flow;
	struct pp_track_event event;

	if (!g_hash_table_contains(trace->tracks, dependency->waker) ||
	    woken < trace->selection->t0 || wait->time > trace->selection->t1)
		return;
	flow = ++trace->flows;
	pp_track_event_start(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT,
			     dependency->inferred ? "wake-up (inferred)" : "wake-up");
	if (offcpu->waker_stack)
		pp_track_event_stack(&event, pp_functions_of(trace->profile->tables->functions,
							     offcpu->waker_stack));
	event.message.n_flow_ids = 1;
	event.message.flow_ids = &flow;
	pp_packets_put_event(&trace->packets, THREAD_TRACK(dependency->waker), woken, &event);

	pp_track_event_start(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT, "woken");
	event.message.n_terminating_flow_ids = 1;
	event.message.terminating_flow_ids = &flow;
	pp_packets_put_event(&trace->packets, THREAD_TRACK(thread), wait->time, &event);
}

static void put_level(struct perfetto_trace *trace, uint64_t time, double level)
{
	struct pp_track_event event;

	pp_track_event_start(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_COUNTER, NULL);
	event.message.has_double_counter_value = true;
	event.message.double_counter_value = level;
	pp_packets_put_event(&trace->packets, PARALLELISM_TRACK, time, &event);
}

static void put_parallelism(struct perfetto_trace *trace)
{
	Perfetto__CounterDescriptor counter = PERFETTO__COUNTER_DESCRIPTOR__INIT;
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;

	track.name = (char *)"parallelism";
	track.counter = &counter;
	pp_packets_put_track(&trace->packets, PARALLELISM_TRACK, &track);
	for (size_t i = 0; i < trace->profile->tables->nr_intervals; i++) {
		const struct pp_interval *interval = &trace->profile->tables->intervals[i];

		if (interval->t1 > MAX(interval->t0, trace->selection->t0) &&
		    interval->t0 < trace->selection->t1)
			put_level(trace, interval->t0,
				  (double)pp_interval_busy(interval) /
					  (interval->t1 - interval->t0));
	}
	put_level(trace, trace->selection->t1, 0);
}

static void put_path(struct perfetto_trace *trace)
{
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;

	track.name = (char *)"critical path";
	pp_packets_put_track(&trace->packets, PATH_TRACK, &track);
	for (size_t i = 0; i < trace->profile->path.nr_segments; i++) {
		const struct pp_segment *segment = &trace->profile->path.segments[i];
		const struct pp_identity *who = pp_thread_who(segment->thread, segment->t0);
		struct pp_track_event event;

		if (segment->t1 <= trace->selection->t0 || segment->t0 >= trace->selection->t1)
			continue;
		pp_track_event_start(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN,
				     who->comm);
		pp_track_event_number(&event, "tid", who->tid);
		pp_packets_put_event(&trace->packets, PATH_TRACK, segment->t0, &event);
		put_end(trace, PATH_TRACK, segment->t1);
	}
}

void pp_write_perfetto(FILE *out, const struct pp_selection *selection, enum pp_metric metric)
{
	const struct pp_profile *profile = selection->profile;
	g_autoptr(GHashTable) tracks = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	struct perfetto_trace trace = {
		.profile = profile,
		.selection = selection,
		.tracks = tracks,
		.processes = processes,
	};

	pp_packets_start(&trace.packets, out, selection->t0, selection->t1);
	if (profile->tables->nr_intervals)
		put_parallelism(&trace);
	if (profile->path.nr_segments)
		put_path(&trace);
	for (size_t i = 0; i < profile->nr_threads; i++)
		put_thread(&trace, profile->threads[i]);
	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];

		if (!g_hash_table_contains(tracks, thread))
			continue;
		for (size_t j = 0; j < thread->nr_events; j++)
			if (thread->events[j].kind == PP_EVENT_WAIT)
				put_wake_up(&trace, thread, &thread->events[j]);
	}
	pp_packets_end(&trace.packets);
}
