// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace is a list of packets, which Perfetto sorts by time. Each thread's track has a slice for
 * each state, and inside it slices for the functions. Those of one track nest or are disjoint,
 * because they are made of the model's spans, which do not overlap.
 */
#include "base/progress.h"
#include "base/text.h"
#include "model/frames.h"
#include "perfetto.pb-c.h"
#include "view/export.h"
#include "view/picture.h"

#define PARALLELISM_TRACK 1
#define PATH_TRACK 2
#define THREAD_TRACK(thread) (1ULL << 32 | (thread)->index)
#define PROCESS_TRACK(thread) (2ULL << 32 | (thread)->process)
#define MAX_ARGUMENTS 8

struct trace {
	ProtobufCBuffer buffer; /* first, for append() */
	FILE *out;
	const struct pp_profile *profile;
	const struct pp_filter *filter;
	uint64_t t0, t1;
	uint64_t flows;
	GHashTable *tracks; /* the threads that have one */
	GHashTable *processes; /* likewise */
};

/* Neighbouring spans that are drawn as one slice. */
struct stretch {
	const struct pp_slice *first, *end;
	const struct pp_slice *main; /* the longest of the first span */
	uint64_t t0, t1;
	uint64_t ns[PP_METRICS];
	uint64_t runnable;
	enum pp_doing doing;
	bool mixed; /* with other states, in an order that was not recorded */
};

struct event {
	Perfetto__TrackEvent message;
	Perfetto__DebugAnnotation arguments[MAX_ARGUMENTS], *pointers[MAX_ARGUMENTS];
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	fwrite_unlocked(data, 1, size, ((struct trace *)buffer)->out);
}

static void put_packet(struct trace *trace, Perfetto__TracePacket *packet)
{
	Perfetto__Trace part = PERFETTO__TRACE__INIT;

	packet->has_trusted_packet_sequence_id = true;
	packet->trusted_packet_sequence_id = 1;
	part.n_packet = 1;
	part.packet = &packet;
	perfetto__trace__pack_to_buffer(&part, &trace->buffer);
}

static void put_track(struct trace *trace, uint64_t uuid, Perfetto__TrackDescriptor *track)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	track->has_uuid = true;
	track->uuid = uuid;
	packet.track_descriptor = track;
	put_packet(trace, &packet);
}

static void start_event(struct event *event, Perfetto__TrackEvent__Type type, const char *name)
{
	perfetto__track_event__init(&event->message);
	event->message.has_type = true;
	event->message.type = type;
	event->message.name = name ? pp_text_printable(name) : NULL;
	event->message.debug_annotations = event->pointers;
}

static Perfetto__DebugAnnotation *add_argument(struct event *event, const char *name)
{
	size_t i = event->message.n_debug_annotations++;

	event->pointers[i] = &event->arguments[i];
	perfetto__debug_annotation__init(event->pointers[i]);
	event->arguments[i].name = (char *)name;
	return event->pointers[i];
}

static void add_number(struct event *event, const char *name, uint64_t value)
{
	Perfetto__DebugAnnotation *argument = add_argument(event, name);

	argument->has_uint_value = true;
	argument->uint_value = value;
}

static void add_text(struct event *event, const char *name, const char *text)
{
	add_argument(event, name)->string_value = pp_text_printable(text);
}

/* One frame a line, the innermost first. */
static void add_stack(struct event *event, const struct pp_stack *stack)
{
	GString *lines = g_string_new(NULL);

	for (; stack; stack = stack->caller) {
		g_autofree char *name = pp_text_printable(stack->frame->sym);

		g_string_append(lines, name);
		if (stack->caller)
			g_string_append_c(lines, '\n');
	}
	add_argument(event, "stack")->string_value = g_string_free(lines, false);
}

/* Writes the event, and frees its strings. */
static void put_event(struct trace *trace, uint64_t track, uint64_t time, struct event *event)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	event->message.has_track_uuid = true;
	event->message.track_uuid = track;
	packet.has_timestamp = true;
	packet.timestamp = CLAMP(time, trace->t0, trace->t1);
	packet.track_event = &event->message;
	put_packet(trace, &packet);
	for (size_t i = 0; i < event->message.n_debug_annotations; i++)
		g_free(event->arguments[i].string_value);
	g_free(event->message.name);
}

static void put_end(struct trace *trace, uint64_t track, uint64_t time)
{
	struct event event;

	start_event(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_END, NULL);
	put_event(trace, track, time, &event);
}

static void put_process_track(struct trace *trace, const struct pp_thread *thread)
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
	put_track(trace, PROCESS_TRACK(thread), &track);
}

static void put_thread_track(struct trace *trace, const struct pp_thread *thread)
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
	put_track(trace, THREAD_TRACK(thread), &track);
}

/* Reads the span that starts at @slice. Its @main is NULL if nothing of it is selected. */
static struct stretch read_span(const struct trace *trace, const struct pp_slice *slice,
				const struct pp_slice *limit)
{
	struct stretch span = { .first = slice, .t0 = slice->t0, .t1 = slice->t1 };
	uint64_t by_doing[PP_DOINGS] = {}, ns[PP_METRICS], longest = 0;

	for (; slice < limit && slice->t0 == span.t0 && slice->t1 == span.t1; slice++) {
		if (!pp_filter_weigh(trace->profile, trace->filter, slice, ns))
			continue;
		pp_add_metrics(span.ns, ns);
		by_doing[pp_slice_doing(slice)] += ns[PP_METRIC_THREAD];
		if (ns[PP_METRIC_THREAD] >= longest) {
			longest = ns[PP_METRIC_THREAD];
			span.main = slice;
		}
	}
	span.end = slice;
	span.runnable = by_doing[PP_DOING_WAIT + PP_WAIT_CPU];
	if (span.main) {
		span.doing = pp_slice_doing(span.main);
		span.mixed = by_doing[span.doing] < span.ns[PP_METRIC_THREAD];
	}
	return span;
}

/* Each long wait keeps a slice of its own. */
static bool extend(struct stretch *stretch, const struct stretch *span)
{
	if (!span->main || span->t0 != stretch->t1 || span->doing != stretch->doing ||
	    span->mixed != stretch->mixed || (span->doing != PP_DOING_WORK && !span->mixed))
		return false;
	stretch->end = span->end;
	stretch->t1 = span->t1;
	stretch->runnable += span->runnable;
	pp_add_metrics(stretch->ns, span->ns);
	return true;
}

static void put_functions(struct trace *trace, uint64_t track, const struct stretch *stretch)
{
	const struct pp_stack *open = NULL;

	for (const struct pp_slice *slice = stretch->first; slice < stretch->end;) {
		struct stretch span = read_span(trace, slice, stretch->end);
		struct event event;

		slice = span.end;
		if (span.main->stack == open)
			continue;
		if (open)
			put_end(trace, track, span.t0);
		open = span.main->stack;
		start_event(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN,
			    pp_stack_symbol(open)->frame->sym);
		add_stack(&event, open);
		put_event(trace, track, span.t0, &event);
	}
	put_end(trace, track, stretch->t1);
}

static void put_stretch(struct trace *trace, uint64_t track, const struct stretch *stretch)
{
	const struct pp_event *cause = stretch->main->event;
	char name[48];
	struct event event;

	snprintf(name, sizeof(name), "%s%s", pp_doing_name(stretch->doing),
		 stretch->mixed ? " (mixed)" : "");
	start_event(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN, name);
	add_number(&event, "wall_ns", stretch->ns[PP_METRIC_WALL]);
	add_number(&event, "cpu_ns", stretch->ns[PP_METRIC_CPU]);
	add_number(&event, "thread_ns", stretch->ns[PP_METRIC_THREAD]);
	add_number(&event, "critical_ns", stretch->ns[PP_METRIC_CRITICAL]);
	add_number(&event, "runnable_ns", stretch->runnable);
	if (stretch->main->state == PP_STATE_BLOCKED && !stretch->main->summed && cause &&
	    cause->kind == PP_EVENT_WAIT && *cause->pause->waker_name)
		add_text(&event, "waker", cause->pause->waker_name);
	put_event(trace, track, stretch->t0, &event);
	put_functions(trace, track, stretch);
	put_end(trace, track, stretch->t1);
}

static void put_thread(struct trace *trace, const struct pp_thread *thread)
{
	const struct pp_slice *slice = thread->slices, *limit = slice + thread->nr_slices;

	while (slice < limit) {
		struct stretch stretch = read_span(trace, slice, limit);

		while (stretch.main && stretch.end < limit) {
			struct stretch next = read_span(trace, stretch.end, limit);

			if (!extend(&stretch, &next))
				break;
		}
		slice = stretch.end;
		if (!stretch.main)
			continue;
		if (!g_hash_table_contains(trace->tracks, thread))
			put_thread_track(trace, thread);
		put_stretch(trace, THREAD_TRACK(thread), &stretch);
		pp_progress("exporting", slice - trace->profile->slices, trace->profile->nr_slices);
	}
}

/* An arrow from the waker, at the wake-up, to where @thread is on a CPU again. */
static void put_wake_up(struct trace *trace, const struct pp_thread *thread,
			const struct pp_event *wait)
{
	const struct pp_pause *pause = wait->pause;
	uint64_t woken = wait->time - pause->runnable, flow;
	struct event event;

	if (!g_hash_table_contains(trace->tracks, pause->waker) || woken < trace->t0 ||
	    wait->time > trace->t1)
		return;
	flow = ++trace->flows;
	start_event(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT,
		    pause->guessed ? "wake-up (inferred)" : "wake-up");
	if (pause->waker_stack)
		add_stack(&event, pause->waker_stack);
	event.message.n_flow_ids = 1;
	event.message.flow_ids = &flow;
	put_event(trace, THREAD_TRACK(pause->waker), woken, &event);

	start_event(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT, "woken");
	event.message.n_terminating_flow_ids = 1;
	event.message.terminating_flow_ids = &flow;
	put_event(trace, THREAD_TRACK(thread), wait->time, &event);
}

static void put_level(struct trace *trace, uint64_t time, double level)
{
	struct event event;

	start_event(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_COUNTER, NULL);
	event.message.has_double_counter_value = true;
	event.message.double_counter_value = level;
	put_event(trace, PARALLELISM_TRACK, time, &event);
}

static void put_parallelism(struct trace *trace)
{
	Perfetto__CounterDescriptor counter = PERFETTO__COUNTER_DESCRIPTOR__INIT;
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;

	track.name = (char *)"parallelism";
	track.counter = &counter;
	put_track(trace, PARALLELISM_TRACK, &track);
	for (size_t i = 0; i < trace->profile->nr_intervals; i++) {
		const struct pp_interval *interval = &trace->profile->intervals[i];

		if (interval->t1 > MAX(interval->t0, trace->t0) && interval->t0 < trace->t1)
			put_level(trace, interval->t0,
				  (double)pp_interval_busy(interval) /
					  (interval->t1 - interval->t0));
	}
	put_level(trace, trace->t1, 0);
}

static void put_path(struct trace *trace)
{
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;

	track.name = (char *)"critical path";
	put_track(trace, PATH_TRACK, &track);
	for (size_t i = 0; i < trace->profile->nr_segments; i++) {
		const struct pp_segment *segment = &trace->profile->path[i];
		const struct pp_identity *who = pp_thread_who(segment->thread, segment->t0);
		struct event event;

		if (segment->t1 <= trace->t0 || segment->t0 >= trace->t1)
			continue;
		start_event(&event, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN, who->comm);
		add_number(&event, "tid", who->tid);
		put_event(trace, PATH_TRACK, segment->t0, &event);
		put_end(trace, PATH_TRACK, segment->t1);
	}
}

void pp_write_perfetto(FILE *out, const struct pp_profile *profile, const struct pp_filter *filter,
		       enum pp_metric metric)
{
	g_autoptr(GHashTable) tracks = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	struct trace trace = {
		.buffer.append = append,
		.out = out,
		.profile = profile,
		.filter = filter,
		.tracks = tracks,
		.processes = processes,
	};

	pp_filter_window(profile, filter, &trace.t0, &trace.t1);
	if (profile->nr_intervals)
		put_parallelism(&trace);
	if (profile->nr_segments)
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
}
