// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread takes its turn at a lock behind those who came first. The replay keeps that queue. What
 * it would not explain of the recorded waits, such as a holder without a CPU, stays with each turn.
 */
#include "model/infer/rules.h"

static uint32_t lock_of(const struct pp_graph *graph, const struct pp_node *node)
{
	return node->kind == PP_NODE_TURN ? 0 : pp_mix_at(graph, node->mix)->lock;
}

/* The last of the nodes after @at that hold @lock. Brief work on the way to them does no harm. */
static uint32_t end_of_section(const struct pp_draft *draft, uint32_t at, uint32_t lock)
{
	const struct pp_graph *graph = draft->graph;
	const struct pp_node *nodes = graph->nodes;
	uint32_t last = at;

	for (; nodes[at + 1].thread == nodes[last].thread && !nodes[at].wakes; at++) {
		const struct pp_node *next = &nodes[at + 1];

		if (lock && lock_of(graph, next) == lock)
			last = at + 1;
		else if (next->kind != PP_NODE_WORK || lock_of(graph, next) ||
			 pp_node_ns(next) > (nodes[last].kind == PP_NODE_TURN ? draft->period : 0))
			break;
	}
	return last;
}

static void add_turn(struct pp_graph *graph, struct pp_turn turn)
{
	graph->nodes[turn.nodes.first].turn = graph->turns->len;
	g_array_append_val(graph->turns, turn);
}

/* Returns the last node of the turn. */
static uint32_t add_wait(struct pp_draft *draft, uint32_t first)
{
	struct pp_graph *graph = draft->graph;
	struct pp_node *node = &graph->nodes[first];
	const struct pp_pause *pause = pp_pause_until(draft, node->thread, node->t0);
	const struct pp_part *part =
		&g_array_index(graph->parts, struct pp_part, pp_mix_at(graph, node->mix)->first);
	struct pp_turn turn = { { first, first }, pause->lock, .waiting = part->activity };
	uint32_t last = first;

	while (graph->nodes[last + 1].kind == PP_NODE_TURN && graph->nodes[last].t1 < pause->woken)
		last++;
	turn.unexplained = graph->nodes[last].t1 - node->t0;
	turn.lead = graph->nodes[last].since ? pp_less(node->t0, graph->nodes[last].since) : 0;
	turn.nodes.last = end_of_section(draft, last, turn.lock);
	node->like = (struct pp_node_range){ pp_node_from(graph, pause->waker, pause->began),
					     pp_node_until(graph, pause->waker, pause->woken) };
	add_turn(graph, turn);
	return turn.nodes.last;
}

static int by_node(const void *node, const void *turn)
{
	const struct pp_node_range *range = &((const struct pp_turn *)turn)->nodes;

	return (*(const uint32_t *)node > range->last) - (*(const uint32_t *)node < range->first);
}

/* The holder may have been at it for longer than the hand-overs show. */
static void extend_lead(const struct pp_graph *graph, struct pp_turn *turn)
{
	const struct pp_node *wait = &graph->nodes[turn->nodes.first], *start;
	const struct pp_turn *holder = bsearch(&wait->like.last, graph->turns->data,
					       graph->turns->len, sizeof(*turn), by_node);

	if (wait->kind != PP_NODE_TURN || !holder || holder->lock != turn->lock)
		return;
	start = &graph->nodes[holder->nodes.first];
	turn->lead = MAX(turn->lead,
			 pp_less(wait->t0, start->kind == PP_NODE_TURN ? start->t1 : start->t0));
}

static int by_start(const void *left, const void *right, void *data)
{
	const struct pp_turn *a = *(struct pp_turn *const *)left,
			     *b = *(struct pp_turn *const *)right;
	const struct pp_node *nodes = data;

	return PP_COMPARE(nodes[a->nodes.first].t0, nodes[b->nodes.first].t0);
}

static void explain_waits(struct pp_graph *graph)
{
	uint64_t *free_at = g_new0(uint64_t, graph->nr_locks + 1);
	uint32_t *waiting = g_new0(uint32_t, graph->nr_locks + 1);
	g_autoptr(GPtrArray) order = g_ptr_array_new();

	pp_for_each(struct pp_turn, turn, graph->turns) {
		waiting[turn->lock] = turn->waiting ?: waiting[turn->lock];
		if (turn->lock)
			g_ptr_array_add(order, turn);
	}
	g_ptr_array_sort_with_data(order, by_start, graph->nodes);
	for (size_t i = 0; i < order->len; i++) {
		struct pp_turn *turn = order->pdata[i];
		uint64_t now = graph->nodes[turn->nodes.first].t0;
		uint64_t backlog = pp_less(free_at[turn->lock], now);

		extend_lead(graph, turn);
		turn->waiting = turn->waiting ?: waiting[turn->lock];
		turn->unexplained -= backlog;
		free_at[turn->lock] = now + backlog + pp_turn_hold(graph, turn, NULL);
	}
	g_free(waiting);
	g_free(free_at);
}

void pp_make_turns(struct pp_draft *draft)
{
	struct pp_graph *graph = draft->graph;

	for (uint32_t i = 1; i < graph->births[draft->tables->nr_threads]; i++) {
		uint32_t lock = lock_of(graph, &graph->nodes[i]);

		if (graph->nodes[i].kind == PP_NODE_TURN) {
			i = add_wait(draft, i);
		} else if (lock) {
			struct pp_turn turn = { { i, end_of_section(draft, i, lock) },
						.lock = lock };

			add_turn(graph, turn);
			i = turn.nodes.last;
		}
	}
	explain_waits(graph);
}
