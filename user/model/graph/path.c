// SPDX-License-Identifier: GPL-2.0-only
#include "model/graph/path.h"

/* The path goes on with @thread once it is back at @time. */
struct path_detour {
	const struct pp_thread *thread;
	uint64_t time;
};

struct path_trace {
	const struct pp_tables *tables;
	const struct pp_graph *graph;
	struct pp_blamer *blamer;
	GArray *segments; /* the latest first */
	const struct pp_thread *thread; /* or NULL, to take the busiest */
	uint64_t time;
	uint32_t node; /* of @thread, that holds the moment before @time or ends then; or 0 */
	size_t hops; /* since @time last moved */
	bool inferred; /* how the path came to @thread */
	GArray *detours; /* the latest last */

	GPtrArray *unmet; /* threads that end before @time, the latest last */
	GSequence *met; /* the others, the busiest first */
	uint64_t busiest; /* the running time of the last thread taken for being busy */
};

static int by_running_time(const void *left, const void *right, void *unused)
{
	const struct pp_thread *a = left, *b = right;

	return PP_COMPARE(b->running, a->running) ?: PP_COMPARE(a->index, b->index);
}

static void list_threads(struct path_trace *trace)
{
	for (size_t i = 0; i < trace->tables->nr_threads; i++)
		if (trace->tables->threads[i]->nr_slices)
			g_ptr_array_add(trace->unmet, (void *)trace->tables->threads[i]);
	pp_sort_pointers(trace->unmet, struct pp_thread, t1);
}

static void go_to(struct path_trace *trace, const struct pp_thread *thread, bool inferred)
{
	trace->thread = thread;
	trace->inferred = inferred;
	trace->hops++;
	trace->node = thread ? pp_node_until(trace->graph, thread, trace->time) : 0;
	if (thread && trace->graph->nodes[trace->node].t1 < trace->time)
		trace->node = pp_node_from(trace->graph, thread, trace->time);
}

static struct path_detour *next_detour(const struct path_trace *trace)
{
	GArray *detours = trace->detours;

	return detours->len ? &g_array_index(detours, struct path_detour, detours->len - 1) : NULL;
}

static void plan_detour(struct path_trace *trace, const struct pp_thread *thread, uint64_t time)
{
	struct path_detour detour = { thread, time };

	if (!next_detour(trace) || time > next_detour(trace)->time)
		g_array_append_val(trace->detours, detour);
}

/*
 * Takes in the threads that are alive by now, and returns when the next one will be. Where no
 * thread's exit ends the run, a busier thread takes the path over.
 */
static uint64_t meet_threads(struct path_trace *trace)
{
	while (trace->unmet->len) {
		struct pp_thread *thread = trace->unmet->pdata[trace->unmet->len - 1];

		if (thread->t1 < trace->time)
			return thread->t1;
		g_ptr_array_set_size(trace->unmet, trace->unmet->len - 1);
		g_sequence_insert_sorted(trace->met, thread, by_running_time, NULL);
		if (!trace->graph->final && thread->running > trace->busiest) {
			trace->thread = NULL;
			g_array_set_size(trace->detours, 0);
		}
	}
	return trace->tables->t0;
}

static const struct pp_thread *take_busiest(struct path_trace *trace)
{
	while (!g_sequence_is_empty(trace->met)) {
		GSequenceIter *first = g_sequence_get_begin_iter(trace->met);
		const struct pp_thread *thread = g_sequence_get(first);

		if (thread->t0 < trace->time) {
			trace->busiest = thread->running;
			return thread;
		}
		g_sequence_remove(first);
	}
	return NULL;
}

/* Moves the path back to @t0 on @thread. */
static void pass(struct path_trace *trace, const struct pp_thread *thread, uint64_t t0,
		 uint64_t estimated)
{
	struct pp_segment new = { t0, trace->time, .thread = thread }, *segment;
	GArray *path = trace->segments;

	if (!path->len || g_array_index(path, struct pp_segment, path->len - 1).thread != thread)
		g_array_append_val(path, new);
	segment = &g_array_index(path, struct pp_segment, path->len - 1);
	segment->t0 = t0;
	segment->estimated += estimated;
	trace->time = t0;
	trace->hops = 0;
}

static void pass_gap(struct path_trace *trace, uint64_t t0)
{
	pass(trace, pp_blame_gap(trace->blamer, t0, trace->time), t0, 0);
}

/* Goes back through the thread's span, to @limit at most. It was in @state, if that is known. */
static void pass_span(struct path_trace *trace, uint64_t limit, int state)
{
	const struct pp_thread *thread = trace->thread;
	size_t first = pp_thread_slice_from(thread, trace->time);
	const struct pp_slice *slice = thread->slices + first;
	uint64_t estimated;

	if (first == thread->nr_slices || slice->t0 >= trace->time) {
		pass_gap(trace, MAX(limit, first ? slice[-1].t1 : thread->t0));
		return;
	}
	limit = MAX(limit, slice->t0);
	estimated = pp_blame_span(trace->blamer, slice, pp_span_length(thread, first), limit,
				  trace->time, state);
	pass(trace, thread, limit, trace->inferred ? trace->time - limit : estimated);
}

/* Records can contradict each other, and send the path in circles at one instant. */
static bool follow_cause(struct path_trace *trace, const struct pp_node *node)
{
	const struct pp_node *cause = &trace->graph->nodes[node->cause];

	if (!node->cause || node->t1 != trace->time || cause->t1 != trace->time ||
	    trace->hops > 2 * trace->tables->nr_threads)
		return false;
	if (node->kind == PP_NODE_TURN || (node->since && node->t0 == node->t1))
		plan_detour(trace, node->thread, node->since);
	go_to(trace, cause->thread,
	      node->guessed || (node->t1 == node->thread->t0 && trace->inferred));
	return true;
}

static void step(struct path_trace *trace, uint64_t limit)
{
	const struct pp_node *node = &trace->graph->nodes[trace->node];
	uint64_t resumed = node->t0 + node->queued;
	int state = PP_STATE_BLOCKED;

	if (follow_cause(trace, node))
		return;
	if (trace->time <= node->t0) {
		if (trace->node-- == trace->graph->births[trace->thread->index])
			trace->thread = NULL;
		return;
	}
	if (node->kind == PP_NODE_WORK)
		state = trace->time > resumed ? PP_STATE_RUNNING : PP_STATE_RUNNABLE;
	pass_span(trace, MAX(limit, trace->time > resumed ? resumed : node->t0),
		  node->blurred ? PP_ANY_STATE : state);
}

static void trace_back(struct path_trace *trace)
{
	while (trace->time > trace->tables->t0) {
		uint64_t limit = meet_threads(trace);
		const struct path_detour *detour = next_detour(trace);

		if (detour && detour->time >= trace->time) {
			go_to(trace, detour->thread, false);
			g_array_set_size(trace->detours, trace->detours->len - 1);
			continue;
		}
		if (detour)
			limit = MAX(limit, detour->time);
		if (!trace->thread)
			go_to(trace, take_busiest(trace), false);
		if (trace->thread)
			step(trace, limit);
		else
			pass_gap(trace, limit);
	}
}

struct pp_critical_path pp_find_critical_path(const struct pp_tables *tables,
					      const struct pp_graph *graph, struct pp_blame *blame)
{
	g_autoptr(GArray) detours = g_array_new(FALSE, FALSE, sizeof(struct path_detour));
	g_autoptr(GPtrArray) unmet = g_ptr_array_new();
	g_autoptr(GSequence) met = g_sequence_new(NULL);
	struct path_trace trace = {
		.tables = tables,
		.graph = graph,
		.blamer = pp_blamer_new(tables, graph),
		.segments = g_array_new(FALSE, FALSE, sizeof(struct pp_segment)),
		.time = tables->t1,
		.detours = detours,
		.unmet = unmet,
		.met = met,
	};
	struct pp_critical_path path = {};
	struct pp_segment *segments;

	list_threads(&trace);
	if (graph->final)
		plan_detour(&trace, graph->final, graph->final->t1);
	if (pp_has_switches(tables))
		trace_back(&trace);
	*blame = pp_blamer_finish(trace.blamer);

	path.nr_segments = trace.segments->len;
	path.segments = segments = (struct pp_segment *)g_array_free(trace.segments, FALSE);
	for (size_t i = 0, j = path.nr_segments; i + 1 < j--; i++) {
		struct pp_segment segment = segments[i];

		segments[i] = segments[j];
		segments[j] = segment;
	}
	for (size_t i = 0; i < path.nr_segments; i++)
		path.estimated += segments[i].estimated;
	return path;
}
