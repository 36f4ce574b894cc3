// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "analysis/replay/lengths.h"

/* A quantity as it was recorded, and what the change leaves of it. */
struct shrinkage {
	double before, after;
};

/* Of a mix, as shares of its weight, or of a pace, in nanoseconds. */
struct own_time {
	struct shrinkage own, wall, cpu;
};

/* Totals over all earlier nodes. */
struct running_total {
	struct shrinkage own;
	double queued;
};

struct pp_length_sums {
	struct own_time *mixes, *paces;
	struct running_total *totals;
};

struct length_setter {
	struct pp_lengths *lengths;
	const struct pp_graph *graph;
	const struct pp_scenario *scenario;
	enum pp_reading reading;
	double crowding; /* how much of a wait for a CPU stays */
};

struct pp_lengths pp_lengths_new(const struct pp_graph *graph)
{
	struct pp_length_sums *sums = g_new(struct pp_length_sums, 1);

	sums->mixes = g_new(struct own_time, graph->mixes->len);
	sums->paces = g_new(struct own_time, graph->paces->len);
	sums->totals = g_new0(struct running_total, graph->nr_nodes + 1);
	return (struct pp_lengths){ g_new0(uint64_t, graph->nr_nodes),
				    g_new0(uint64_t, graph->nr_nodes),
				    g_new0(struct pp_turn_length, graph->turns->len),
				    .sums = sums };
}

void pp_lengths_free(const struct pp_lengths *lengths)
{
	g_free(lengths->sums->mixes);
	g_free(lengths->sums->paces);
	g_free(lengths->sums->totals);
	g_free(lengths->sums);
	g_free(lengths->turns);
	g_free(lengths->spare);
	g_free(lengths->own);
}

static double ratio(struct shrinkage time)
{
	return time.before > 0 ? time.after / time.before : 1;
}

static void add(struct shrinkage *sum, struct shrinkage more, double times)
{
	sum->before += more.before * times;
	sum->after += more.after * times;
}

/* The change applies to the parts that lie from @from to @to, as shares of the whole mix. */
static struct own_time weigh(const struct length_setter *setter, const struct pp_mix *mix,
			     double from, double to)
{
	struct own_time time = {};
	double at = 0;

	pp_for_each_part(part, setter->graph, mix) {
		enum pp_activity_kind kind = pp_activity_at(setter->graph, part->activity)->kind;
		double share = (double)part->weight / mix->weight;
		double changed = MAX(MIN(at + share, to) - MAX(at, from), 0);
		struct shrinkage own = {
			share, share - changed * (1 - setter->scenario->kept[part->activity])
		};

		at += share;
		if (kind == PP_ACTIVITY_COUPLED)
			continue;
		add(&time.own, own, 1);
		add(&time.wall, own, 1.0 / part->level);
		add(&time.cpu, own, kind == PP_ACTIVITY_RUNS);
	}
	return time;
}

static struct own_time time_of(const struct length_setter *setter, const struct pp_node *node)
{
	const struct pp_scenario *scenario = setter->scenario;
	double t0 = node->t0 + node->queued, ns = MAX(pp_node_ns(node), 1);

	if (!node->mix)
		return (struct own_time){ .own = { 1, 1 } };
	if (scenario->t0 <= node->t0 && node->t1 <= scenario->t1)
		return setter->lengths->sums->mixes[node->mix];
	return weigh(setter, pp_mix_at(setter->graph, node->mix), (scenario->t0 - t0) / ns,
		     (scenario->t1 - t0) / ns);
}

static bool has_length(const struct pp_node *node)
{
	return node->kind == PP_NODE_WORK || node->kind == PP_NODE_DELAY;
}

static void sum_up(const struct length_setter *setter)
{
	struct pp_length_sums *sums = setter->lengths->sums;
	const struct pp_graph *graph = setter->graph;

	for (uint32_t i = 1; i < graph->mixes->len; i++)
		sums->mixes[i] = weigh(setter, pp_mix_at(graph, i), -INFINITY, INFINITY);
	memset(sums->paces, 0, graph->paces->len * sizeof(*sums->paces));
	for (uint32_t i = 1; i < graph->nr_nodes; i++) {
		const struct pp_node *node = &graph->nodes[i];
		struct running_total *total = &sums->totals[i + 1];
		struct own_time time, *pace = &sums->paces[node->pace];

		*total = total[-1];
		if (!has_length(node))
			continue;
		time = time_of(setter, node);
		total->queued += node->queued;
		add(&total->own, time.own, pp_node_ns(node));
		add(&pace->own, time.own, pp_node_ns(node));
		add(&pace->wall, time.wall, pp_node_ns(node));
		add(&pace->cpu, time.cpu, pp_node_ns(node));
	}
}

static struct running_total total_of(const struct length_setter *setter, struct pp_node_range range)
{
	const struct running_total *totals = setter->lengths->sums->totals;
	struct running_total total = totals[MAX(range.first, range.last + 1)];

	add(&total.own, totals[range.first].own, -1);
	total.queued -= totals[range.first].queued;
	return total;
}

static double ratio_of(const struct length_setter *setter, struct pp_node_range range)
{
	double kept = range.first ? ratio(total_of(setter, range).own) : 1;

	return CLAMP(kept, 0, 1);
}

/*
 * The length of work whose waits are known only by their sum. A team speeds up as its wall time
 * does, but no member beats its own work. Loosely read, whatever the team saves comes off the waits.
 * Strictly, none of it does.
 */
static double paced_length(const struct length_setter *setter, const struct pp_node *node,
			   struct shrinkage own)
{
	const struct pp_pace *pace =
		&g_array_index(setter->graph->paces, struct pp_pace, node->pace);
	const struct own_time *time = &setter->lengths->sums->paces[node->pace];
	double ns = node->on_cpu ? pp_node_ns(node) : node->t1 - node->t0, waits = ns - own.before;
	double length = ns * ratio(pace->team ? time->wall : own), relief;

	if (pace->team && setter->reading == PP_LOOSE)
		length = fmin(length, ns * (1 - (time->own.before - time->own.after) /
							fmax(time->wall.before, 1)));
	length = setter->reading == PP_STRICT ? own.after + waits : fmin(length, own.after + waits);
	if (node->on_cpu)
		return fmax(length, own.after);
	/* More CPUs help as far as these were all in use and threads were queueing. */
	relief = fmax(setter->crowding,
		      (double)pace->running / MAX(pace->running + pace->queued, 1));
	if (setter->reading == PP_LOOSE)
		length *= relief;
	else if (setter->reading == PP_LIKELY)
		length *= 1 - (1 - relief) * pace->level / setter->graph->cpus;
	return fmax(fmax(length, own.after),
		    ns * pace->level * ratio(time->cpu) / setter->scenario->cpus);
}

/* A single CPU is idle only during delays, and more CPUs may have room for the outsiders. */
static bool keeps_spare(const struct length_setter *setter, const struct pp_node *node)
{
	uint32_t cpus = setter->scenario->cpus;

	if (cpus == setter->graph->cpus)
		return true;
	if (cpus == PP_ENOUGH_CPUS || setter->reading == PP_LOOSE)
		return false;
	return cpus > 1 || setter->reading == PP_STRICT ||
	       (node[-1].kind == PP_NODE_DELAY && !node->like.first);
}

static uint64_t nearest(double ns)
{
	return ns > 0 ? llrint(ns) : 0;
}

static void set_node(const struct length_setter *setter, uint32_t index)
{
	const struct pp_node *node = &setter->graph->nodes[index];
	double like = ratio_of(setter, node->like), ns = pp_node_ns(node), length;
	struct shrinkage own = {};

	add(&own, time_of(setter, node).own, ns);
	if (node->borrowed)
		length = (node->on_cpu ? ns : ns + node->queued) * like;
	else
		length = node->pace ? paced_length(setter, node, own) : own.after;
	if (node->kind == PP_NODE_DELAY && node->since)
		length += node->t0 - node->since;
	setter->lengths->own[index] = nearest(length);
	setter->lengths->spare[index] = keeps_spare(setter, node) ? nearest(node->spare * like) : 0;
}

/*
 * What the queue does not explain shrinks as the holders' work does. They also save time on what
 * they did before the wait began.
 */
static void set_turn(const struct length_setter *setter, uint32_t index)
{
	const struct pp_turn *turn = pp_turn_at(setter->graph, index);
	const struct pp_node *node = &setter->graph->nodes[turn->nodes.first];
	struct pp_node_range like = node->kind == PP_NODE_TURN ? node->like : turn->nodes;
	struct running_total total = total_of(setter, like);
	bool changed = setter->scenario->t0 <= node->t0 && node->t0 < setter->scenario->t1;
	double kept = ratio_of(setter, like), unexplained = turn->unexplained * kept;

	setter->lengths->turns[index] = (struct pp_turn_length){
		pp_turn_hold(setter->graph, turn, changed ? setter->scenario->kept : NULL),
		unexplained - fmin(fmax(unexplained, 0), (1 - kept) * turn->lead),
		total.queued / fmax(total.queued + total.own.before, 1),
		changed ? setter->scenario->kept[turn->waiting] : 1,
	};
}

void pp_lengths_set(struct pp_lengths *lengths, const struct pp_graph *graph,
		    const struct pp_scenario *scenario, enum pp_reading reading)
{
	struct length_setter setter = { lengths, graph, scenario, reading,
					fmin((double)graph->cpus / scenario->cpus, 1) };
	const struct running_total *all = &lengths->sums->totals[graph->nr_nodes];

	sum_up(&setter);
	lengths->removed = fmax(all->own.before - all->own.after, 0);
	for (uint32_t i = 1; i < graph->nr_nodes; i++)
		if (has_length(&graph->nodes[i]))
			set_node(&setter, i);
	for (uint32_t i = 1; i < graph->turns->len; i++)
		set_turn(&setter, i);
}
