// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "analysis/replay/replay.h"
#include "analysis/replay/scheduler.h"

/* Linux's base slice, on a machine with eight CPUs or more. It grows so as to end this seldom. */
#define TIME_SLICE (3 * PP_MSEC)
#define MAX_SLICES 1000000

struct replayed_thread {
	struct pp_work *work; /* of its latest node, or NULL */
	uint64_t slice_began, left_cpu;
};

struct replay_run {
	struct pp_replay *replay;
	const struct pp_node *nodes;
	struct pp_passage *passages;
	enum pp_reading reading;
	struct pp_scheduler cpus;
	uint32_t nr_ready; /* those of the order that have not begun are to begin now */
	struct pp_work *unused;
	struct replayed_thread *threads;
	uint64_t *free_at; /* by lock */
	uint64_t queued, queued_before; /* for a CPU so far, and the same nodes in the recording */
};

static void satisfy(struct replay_run *run, uint32_t node, uint32_t from, bool wakes)
{
	struct pp_passage *passage = &run->passages[node];

	/* A ladder counts its posts in its first rung. */
	if (run->nodes[node].kind == PP_NODE_RUNG)
		passage += passage->needs++;
	else if (--passage->needs)
		return;
	passage->binding = from;
	passage->slept = wakes;
	run->replay->order[run->nr_ready++] = passage - run->passages;
}

static void end_node(struct replay_run *run, uint32_t index)
{
	const struct pp_edge *edges = run->replay->graph->edges;
	const struct pp_node *node = &run->nodes[index];

	run->passages[index].ended = run->cpus.now;
	if (node->on_cpu && !node->turn) {
		run->queued += pp_less(run->cpus.now - run->passages[index].began,
				       run->replay->lengths.own[index]);
		run->queued_before += node->queued;
	}
	for (uint32_t i = node->edges; i < node[1].edges; i++)
		if (edges[i].readings & run->reading)
			satisfy(run, edges[i].to, index, !edges[i].quiet);
	if (pp_follows(node + 1, run->reading))
		satisfy(run, index + 1, index,
			node[1].kind == PP_NODE_WORK && run->passages[index].slept);
}

static struct replayed_thread *thread_of(const struct replay_run *run, uint32_t node)
{
	return &run->threads[run->nodes[node].thread->index];
}

static void add_work(struct replay_run *run, uint32_t node, struct pp_work work, uint64_t time)
{
	struct pp_work *new = run->unused ?: g_new0(struct pp_work, 1);

	run->unused = new->next;
	*new = work;
	new->entry.tie = node;
	thread_of(run, node)->work = new;
	pp_scheduler_add(&run->cpus, new, time);
}

static void add_timer(struct replay_run *run, uint32_t node, enum pp_work_state state, uint64_t ns)
{
	add_work(run, node, (struct pp_work){ .state = state }, run->cpus.now + ns);
}

/* Returns its node. */
static uint32_t drop_work(struct replay_run *run, struct pp_work *work)
{
	struct replayed_thread *thread = thread_of(run, work->entry.tie);

	pp_scheduler_remove(&run->cpus, work);
	if (thread->work == work)
		thread->work = NULL;
	if (work->state == PP_WORK_ON_CPU) {
		thread->slice_began = work->slice_began;
		thread->left_cpu = run->cpus.now;
	}
	work->next = run->unused;
	run->unused = work;
	return work->entry.tie;
}

static void start_work(struct replay_run *run, uint32_t index)
{
	const struct pp_lengths *lengths = &run->replay->lengths;
	const struct pp_node *node = &run->nodes[index];
	struct pp_work work = { .state = PP_WORK_QUEUED,
				.left = lengths->own[index],
				.due = run->cpus.now };
	/* A thread that has not had to sleep still has its CPU. */
	bool queues = node->on_cpu && node->queued &&
		      (node[-1].kind == PP_NODE_WORK || run->passages[index].slept);

	if (node->kind == PP_NODE_DELAY)
		run->passages[index].slept = work.left;
	if (queues) {
		work.due += node->queued;
		work.spare = lengths->spare[index];
		work.free_cpus = run->reading == PP_STRICT ? UINT32_MAX : node->free_cpus;
	} else if (!work.left) {
		end_node(run, index);
		return;
	} else if (thread_of(run, index)->left_cpu == run->cpus.now) {
		work.due = 0;
		work.slice_began = thread_of(run, index)->slice_began;
	}
	if (node->on_cpu)
		add_work(run, index, work, work.due);
	else
		add_timer(run, index, PP_WORK_DELAYED, work.left);
}

/* Joins the lock's queue. Returns how long the wait is. */
static uint64_t take_turn(struct replay_run *run, uint32_t turn)
{
	const struct pp_turn_length *length = &run->replay->lengths.turns[turn];
	uint32_t lock = pp_turn_at(run->replay->graph, turn)->lock;
	uint64_t backlog = lock ? pp_less(run->free_at[lock], run->cpus.now) : 0;
	double crowding =
		run->queued_before ? fmin((double)run->queued / run->queued_before, 1) : 1;

	run->free_at[lock] = run->cpus.now + backlog + length->hold;
	return fmax(backlog + length->unexplained * (1 - length->queued * (1 - crowding)), 0) *
	       length->kept;
}

static bool is_over(const struct replay_run *run, const struct pp_node *node)
{
	return node->filler & run->reading && run->passages[node->until].has_begun;
}

static void begin_node(struct replay_run *run, uint32_t index)
{
	const struct pp_node *node = &run->nodes[index];
	struct pp_work *filler = node->thread ? thread_of(run, index)->work : NULL;
	uint64_t wait = node->turn && !is_over(run, node) ? take_turn(run, node->turn) : 0;

	run->passages[index].began = run->cpus.now;
	run->passages[index].has_begun = true;
	if (filler && is_over(run, &run->nodes[filler->entry.tie]))
		end_node(run, drop_work(run, filler));
	if (node->kind == PP_NODE_TURN)
		run->passages[index].slept =
			wait || (!node->turn && run->passages[index - 1].slept);
	if (!node->thread || is_over(run, node))
		end_node(run, index);
	else if (wait)
		add_timer(run, index, PP_WORK_LOCKED_OUT, wait);
	else
		start_work(run, index);
}

static void expire(struct replay_run *run, struct pp_work *work)
{
	enum pp_work_state state = work->state;
	uint32_t node = drop_work(run, work);

	if (state == PP_WORK_UNBORN)
		run->replay->order[run->nr_ready++] = node;
	else if (state == PP_WORK_LOCKED_OUT)
		start_work(run, node);
	else
		end_node(run, node);
}

/* Does all that happens now. The CPUs are given out last, once it is known who wants them. */
static void settle(struct replay_run *run)
{
	struct pp_work *work;

	do {
		while (run->replay->nr_begun < run->nr_ready)
			begin_node(run, run->replay->order[run->replay->nr_begun++]);
		work = pp_scheduler_expired(&run->cpus);
		if (work)
			expire(run, work);
	} while (work || pp_scheduler_dispatch(&run->cpus));
}

/* A thread that no other started comes when it came. The wait for a pool's job has no start. */
static uint64_t unprompted_start(const struct pp_graph *graph, const struct pp_node *node)
{
	return node->detached && node->kind == PP_NODE_GATE ? 0 : node->t0 - graph->tables->t0;
}

static void prepare(struct replay_run *run)
{
	const struct pp_graph *graph = run->replay->graph;

	memset(run->passages, 0, graph->nr_nodes * sizeof(*run->passages));
	run->replay->nr_begun = 0;
	for (uint32_t i = 0; i < graph->nodes[graph->nr_nodes].edges; i++)
		if (graph->edges[i].readings & run->reading &&
		    run->nodes[graph->edges[i].to].thread)
			run->passages[graph->edges[i].to].needs++;
	for (uint32_t i = 1; run->nodes[i].thread; i++) {
		run->passages[i].needs += pp_follows(&run->nodes[i], run->reading);
		run->passages[i].slept = true;
		run->cpus.slice +=
			run->nodes[i].on_cpu ? run->replay->lengths.own[i] / MAX_SLICES : 0;
		if (!run->passages[i].needs)
			add_timer(run, i, PP_WORK_UNBORN, unprompted_start(graph, &run->nodes[i]));
	}
	run->cpus.slice = MAX(run->cpus.slice, TIME_SLICE);
}

uint64_t pp_replay_run(struct pp_replay *replay, const struct pp_scenario *scenario,
		       enum pp_reading reading)
{
	const struct pp_graph *graph = replay->graph;
	struct replay_run run = {
		.replay = replay,
		.nodes = graph->nodes,
		.passages = replay->passages,
		.reading = reading,
		.cpus = { 0, scenario->cpus, graph->latency, .patient = reading == PP_STRICT,
			  .cpus = replay->running },
		.threads = g_new0(struct replayed_thread, graph->tables->nr_threads),
		.free_at = g_new0(uint64_t, graph->nr_locks + 1),
	};
	uint64_t end = 0;

	pp_lengths_set(&replay->lengths, graph, scenario, reading);
	prepare(&run);
	while (pp_scheduler_advance(&run.cpus))
		settle(&run);
	for (struct pp_work *next; run.unused; run.unused = next) {
		next = run.unused->next;
		g_free(run.unused);
	}
	g_free(run.cpus.timers.entries);
	g_free(run.cpus.queue.entries);
	g_free(run.threads);
	g_free(run.free_at);

	/* Contradictory records can leave an end waiting in a circle. */
	replay->last = 0;
	pp_for_each(const uint32_t, node, graph->ends) {
		uint64_t ended =
			run.passages[*node].has_begun ? run.passages[*node].ended : run.cpus.now;

		replay->last = ended >= end ? *node : replay->last;
		end = MAX(end, ended);
	}
	return end + graph->tail;
}

struct pp_scenario pp_scenario_new(const struct pp_graph *graph)
{
	double *kept = g_new(double, graph->activities->len);

	for (size_t i = 0; i < graph->activities->len; i++)
		kept[i] = 1;
	return (struct pp_scenario){ kept, .t1 = UINT64_MAX, .cpus = graph->cpus };
}

struct pp_replay *pp_replay_new(const struct pp_graph *graph)
{
	struct pp_replay *replay = g_new(struct pp_replay, 1);

	*replay = (struct pp_replay){ graph, pp_lengths_new(graph),
				      g_new(struct pp_passage, graph->nr_nodes),
				      g_new(uint32_t, graph->nr_nodes),
				      .running = g_new(struct pp_work *, graph->nr_nodes) };
	return replay;
}

void pp_replay_free(struct pp_replay *replay)
{
	pp_lengths_free(&replay->lengths);
	g_free(replay->running);
	g_free(replay->order);
	g_free(replay->passages);
	g_free(replay);
}
