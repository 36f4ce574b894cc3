// SPDX-License-Identifier: GPL-2.0-only
/* Turns a draft's pauses and cuts into nodes, and its links and marks into their edges and fields. */
#include "model/infer/rules.h"

struct node_cutter {
	GArray *nodes;
	const struct pp_thread *thread;
	const uint64_t *cut, *end; /* those still to come */
	uint64_t time;
};

/* Goes on to @t1 with nodes of @kind, in which the thread has no CPU until @resumed. */
static void cut_until(struct node_cutter *cutter, enum pp_node_kind kind, uint64_t resumed,
		      uint64_t t1)
{
	while (cutter->time < t1) {
		struct pp_node node = { cutter->time, t1, .thread = cutter->thread, .kind = kind };

		while (cutter->cut < cutter->end && *cutter->cut <= cutter->time)
			cutter->cut++;
		if (cutter->cut < cutter->end)
			node.t1 = MIN(t1, *cutter->cut);
		node.queued = pp_less(MIN(resumed, node.t1), node.t0);
		g_array_append_val(cutter->nodes, node);
		cutter->time = node.t1;
	}
}

static void cut_thread(struct pp_draft *draft, const struct pp_thread *thread, GArray *nodes)
{
	struct pp_life *life = pp_life_of(draft, thread);
	struct node_cutter cutter = { nodes, thread, .time = thread->t0 };
	struct pp_node edge = { thread->t0, thread->t0, .thread = thread, .kind = PP_NODE_GATE };
	uint64_t resumed = 0;

	pp_sort_times(life->cuts);
	if (life->cuts->len) {
		cutter.cut = (const uint64_t *)life->cuts->data;
		cutter.end = cutter.cut + life->cuts->len;
	}
	g_array_append_val(nodes, edge);
	pp_for_each(const struct pp_pause, pause, life->pauses) {
		cut_until(&cutter, PP_NODE_WORK, resumed, pause->began);
		if (pause->waker)
			cut_until(&cutter,
				  pause->type == PP_PAUSE_TURN ? PP_NODE_TURN : PP_NODE_GATE, 0,
				  MIN(pause->woken, pause->waker->t1));
		cut_until(&cutter, PP_NODE_DELAY, 0, pause->woken);
		resumed = pause->resumed;
	}
	cut_until(&cutter, PP_NODE_WORK, resumed, thread->t1);
	edge.t0 = edge.t1 = thread->t1;
	if (thread->t1 > thread->t0)
		g_array_append_val(nodes, edge);
}

static uint32_t node_at(const struct pp_graph *graph, struct pp_point point, bool ends)
{
	if (!point.thread)
		return graph->births[graph->tables->nr_threads] + point.time;
	return (ends ? pp_node_until : pp_node_from)(graph, point.thread, point.time);
}

static void make_edges(struct pp_draft *draft)
{
	struct pp_graph *graph = draft->graph;
	uint32_t *sources = g_new(uint32_t, draft->links->len);
	const struct pp_link *links = (const struct pp_link *)draft->links->data;

	for (size_t i = 0; i < draft->links->len; i++)
		graph->nodes[sources[i] = node_at(graph, links[i].from, true)].edges++;
	for (uint32_t i = 1; i <= graph->nr_nodes; i++)
		graph->nodes[i].edges += graph->nodes[i - 1].edges;
	graph->edges = g_new(struct pp_edge, draft->links->len);
	for (size_t i = draft->links->len; i--;) {
		uint32_t to = node_at(graph, links[i].to, links[i].flags & PP_LINK_ENDS);

		graph->edges[--graph->nodes[sources[i]].edges] =
			(struct pp_edge){ to, to == sources[i] ? 0 : links[i].flags & PP_ALWAYS,
					  links[i].flags & PP_LINK_QUIET };
	}
	g_free(sources);
}

static void set_cause(struct pp_graph *graph, const struct pp_mark *mark)
{
	struct pp_node *node = &graph->nodes[pp_node_until(graph, mark->thread, mark->t1)];

	node->cause = node_at(graph, mark->other, true);
	node->guessed = mark->type == PP_MARK_GUESS;
	node->since = mark->t0 ?: node->kind == PP_NODE_DELAY ? node->since : 0;
	graph->nodes[node->cause].wakes = true;
}

static void apply_mark(struct pp_graph *graph, const struct pp_mark *mark)
{
	uint32_t first = pp_node_from(graph, mark->thread, mark->t0);
	uint32_t next = pp_node_from(graph, mark->thread, mark->t1), other;
	struct pp_node *nodes = graph->nodes;

	switch (mark->type) {
	case PP_MARK_PERIOD:
		nodes[next].since = mark->t0;
		/* fall through */
	case PP_MARK_DETACH:
		nodes[next].detached |= mark->readings;
		break;
	case PP_MARK_FILLER:
		for (uint32_t i = first; i < next; i++) {
			nodes[i].filler = nodes[i].until ? nodes[i].filler : mark->readings;
			nodes[i].until = nodes[i].until ?: next;
		}
		break;
	case PP_MARK_BORROW:
		other = node_at(graph, mark->other, true);
		for (uint32_t i = first; i < next; i++) {
			nodes[i].borrowed = true;
			nodes[i].like = (struct pp_node_range){ other, other };
		}
		break;
	case PP_MARK_CAUSE:
	case PP_MARK_GUESS:
		set_cause(graph, mark);
		break;
	}
}

void pp_make_nodes(struct pp_draft *draft)
{
	GArray *nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct pp_node)), 1);
	struct pp_graph *graph = draft->graph;
	size_t nr_threads = draft->tables->nr_threads;

	graph->births = g_new(uint32_t, nr_threads + 1);
	pp_for_each_thread(thread, draft) {
		graph->births[thread->index] = nodes->len;
		cut_thread(draft, thread, nodes);
	}
	graph->births[nr_threads] = nodes->len;
	graph->nr_nodes = nodes->len + draft->nr_rungs;
	graph->nodes =
		(struct pp_node *)g_array_free(g_array_set_size(nodes, graph->nr_nodes + 1), FALSE);
	for (uint32_t i = graph->births[nr_threads]; i < graph->nr_nodes; i++)
		graph->nodes[i].kind = PP_NODE_RUNG;
	make_edges(draft);
	pp_for_each(const struct pp_mark, mark, draft->marks)
		apply_mark(graph, mark);
}
