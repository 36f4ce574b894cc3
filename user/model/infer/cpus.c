// SPDX-License-Identifier: GPL-2.0-only
/*
 * A replay makes its own queue for the CPUs that the target was using. It cannot make the time in
 * which a thread waited although a CPU was idle or an outsider's. That goes to the threads that ran
 * next, one for each such CPU.
 */
#include "model/infer/rules.h"

enum node_step {
	STEP_LEAVES,
	STEP_STARTS,
	STEP_QUEUES,
};

struct cpu_step {
	uint64_t time;
	uint32_t step, node;
};

static int by_time(const void *left, const void *right)
{
	const struct cpu_step *a = left, *b = right;

	return PP_COMPARE(a->time, b->time) ?: PP_COMPARE(a->step, b->step);
}

static int by_start(const void *left, const void *right, void *unused)
{
	const struct pp_node *a = left, *b = right;

	return PP_COMPARE(a->t0 + a->queued, b->t0 + b->queued) ?: PP_COMPARE(a, b);
}

static void add_step(GArray *steps, uint64_t time, enum node_step step, uint32_t node)
{
	g_array_append_vals(steps, &(struct cpu_step){ time, step, node }, 1);
}

static bool runs(const struct pp_node *node)
{
	return node->on_cpu && pp_node_ns(node);
}

static GArray *list_steps(const struct pp_graph *graph)
{
	GArray *steps = g_array_new(FALSE, FALSE, sizeof(struct cpu_step));

	for (uint32_t i = 1; i < graph->nr_nodes; i++) {
		const struct pp_node *node = &graph->nodes[i];

		if (!node->on_cpu)
			continue;
		if (node->queued)
			add_step(steps, node->t0, STEP_QUEUES, i);
		if (node->queued || !runs(node - 1))
			add_step(steps, node->t0 + node->queued, STEP_STARTS, i);
		if (runs(node) && (!node[1].on_cpu || node[1].queued))
			add_step(steps, node->t1, STEP_LEAVES, i);
	}
	g_array_sort(steps, by_time);
	return steps;
}

/*
 * A thread that took its CPU from another was waiting for that one's work. One that was preempted
 * by an outsider loses in proportion to its own. The rest is the latency of a wake-up.
 */
static void explain(struct pp_graph *graph, uint32_t index, uint32_t left)
{
	struct pp_node *node = &graph->nodes[index];
	const struct pp_node *before = &graph->nodes[left];

	if (node->borrowed || !node->spare)
		return;
	if (left && before->t1 == node->t0 + node->queued)
		node->like = (struct pp_node_range){ pp_node_from(graph, before->thread, node->t0),
						     left };
	else if (node[-1].kind == PP_NODE_WORK)
		node->like = (struct pp_node_range){ index - 1, index };
}

void pp_find_spare_cpus(struct pp_draft *draft)
{
	struct pp_graph *graph = draft->graph;
	g_autoptr(GArray) steps = list_steps(graph);
	g_autoptr(GSequence) queue = g_sequence_new(NULL);
	uint32_t level = 0, left = 0;
	uint64_t time = 0;

	pp_for_each(const struct cpu_step, step, steps) {
		GSequenceIter *next = g_sequence_get_begin_iter(queue);
		struct pp_node *node = &graph->nodes[step->node];

		for (uint32_t cpu = level; cpu < graph->cpus && !g_sequence_iter_is_end(next);
		     cpu++) {
			((struct pp_node *)g_sequence_get(next))->spare += step->time - time;
			next = g_sequence_iter_next(next);
		}
		time = step->time;
		if (step->step == STEP_QUEUES) {
			g_sequence_insert_sorted(queue, node, by_start, NULL);
		} else if (step->step == STEP_LEAVES) {
			level--;
			left = step->node;
		} else {
			level += runs(node);
			if (node->queued)
				g_sequence_remove(g_sequence_get_begin_iter(queue));
			explain(graph, step->node, left);
		}
	}
}
