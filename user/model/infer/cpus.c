// SPDX-License-Identifier: GPL-2.0-only
/*
 * A replay makes its own queue for the CPUs that the target was using. It cannot make the time in
 * which a thread waited although a CPU was idle or an outsider's. That goes to the threads that ran
 * next, one for each such CPU.
 */
#include "model/infer/rules.h"

/* A target is confined to the CPUs that have this share of its samples... */
#define CONFINED_SHARE 0.99
/* ...if it waited for a CPU for this share of the run, and yet left the others alone. */
#define QUEUED_SHARE 0.1
/* Waits that are shorter on average may be no more than an idle CPU takes to wake. */
#define LONGEST_LATENCY (100 * PP_USEC)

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

static uint64_t usual_latency(const struct pp_graph *graph)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (const struct pp_node *node = graph->nodes + 1; node->thread; node++)
		if (node->spare && node->spare == node->queued && !node->like.first)
			g_array_append_val(all, node->spare);
	return all->len ? pp_median(all) : 0;
}

static uint32_t cpus_in_use(const struct pp_draft *draft)
{
	g_autoptr(GArray) samples = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	uint64_t seen = 0;
	uint32_t nr = 0;

	pp_for_each_thread(thread, draft)
		for (size_t i = 0; i < thread->nr_events; i++)
			if (thread->events[i].kind == PP_EVENT_SAMPLE)
				pp_grown(samples, uint64_t,
					 MIN(thread->events[i].cpu, PP_MAX_LEVEL))++;
	pp_sort_times(samples);
	while (nr < samples->len && seen < CONFINED_SHARE * draft->tables->nr_timed_samples)
		seen += g_array_index(samples, uint64_t, samples->len - ++nr);
	return nr;
}

/* A command may narrow its own affinity, as taskset does. Only where it ran shows that. */
static uint32_t count_cpus(const struct pp_draft *draft)
{
	const struct pp_tables *tables = draft->tables;
	g_autoptr(GArray) histogram = pp_histogram(tables, tables->t0, tables->t1);
	uint32_t allowed = MAX(MAX(tables->start.cpus, 1) + 1, histogram->len) - 1;
	uint32_t used = cpus_in_use(draft);
	uint64_t elapsed = tables->t1 - tables->t0, queued = 0, above = 0;

	pp_for_each_thread(thread, draft)
		queued += thread->runnable;
	for (size_t level = used + 1; level < histogram->len; level++)
		above += g_array_index(histogram, uint64_t, level);
	if (!used || queued < QUEUED_SHARE * elapsed || above > (1 - CONFINED_SHARE) * elapsed ||
	    queued < tables->totals.switches * LONGEST_LATENCY)
		return allowed;
	return MIN(used, allowed);
}

void pp_find_spare_cpus(struct pp_draft *draft)
{
	struct pp_graph *graph = draft->graph;
	g_autoptr(GArray) steps = list_steps(graph);
	g_autoptr(GSequence) queue = g_sequence_new(NULL);
	uint32_t level = 0, left = 0;
	uint64_t time = 0;

	graph->cpus = count_cpus(draft);
	pp_for_each(const struct cpu_step, step, steps) {
		GSequenceIter *next = g_sequence_get_begin_iter(queue);
		struct pp_node *node = &graph->nodes[step->node];

		for (uint32_t cpu = level; cpu < graph->cpus && !g_sequence_iter_is_end(next);
		     cpu++) {
			struct pp_node *waiting = g_sequence_get(next);

			waiting->spare += step->time - time;
			waiting->free_cpus = MAX(waiting->free_cpus, graph->cpus - level);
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
	graph->latency = usual_latency(graph);
}
