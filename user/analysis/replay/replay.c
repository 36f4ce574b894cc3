// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work that is ready is due as much later as it had to queue in the recording. The CPUs go to the
 * work that is due first, and work that falls due preempts whatever has run longest. With nothing
 * changed this repeats the kernel's own choices, and otherwise it is a fair round robin.
 *
 * Work that gets a CPU before it is due first idles on it for its spare time.
 */
#include <math.h>
#include <string.h>

#include "analysis/replay/heap.h"
#include "analysis/replay/replay.h"

/* Linux's base slice, on a machine with eight CPUs or more. */
#define TIME_SLICE (3 * PP_MSEC)

enum task_state {
	TASK_UNBORN,
	TASK_LOCKED_OUT,
	TASK_DELAYED,
	TASK_QUEUED,
	TASK_ON_CPU,
};

/* A node that has begun and not ended. It is in the heap of timers unless it is queued. */
struct replay_task {
	struct pp_heap_entry entry;
	enum task_state state;
	uint32_t node, cpu;
	uint64_t work, spare; /* that are left */
	uint64_t due, since;
};

struct replay_run {
	struct pp_replay *replay;
	const struct pp_node *nodes;
	struct pp_passage *passages;
	enum pp_reading reading;
	uint32_t nr_cpus;
	uint64_t now;
	GArray *ready; /* uint32_t: nodes that are to begin now */
	GPtrArray *timers, *queue, *cpus, *unused;
	struct replay_task **tasks; /* by thread: that of its latest node */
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
	g_array_append_vals(run->ready, &(uint32_t){ passage - run->passages }, 1);
}

static void end_node(struct replay_run *run, uint32_t index)
{
	const struct pp_edge *edges = run->replay->graph->edges;
	const struct pp_node *node = &run->nodes[index];

	run->passages[index].ended = run->now;
	g_array_append_val(run->replay->order, index);
	if (node->on_cpu && !node->turn) {
		run->queued += pp_less(run->now - run->passages[index].began,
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

static void place(struct replay_run *run, struct replay_task *task, enum task_state state,
		  uint64_t time)
{
	task->state = state;
	task->entry = (struct pp_heap_entry){ time, .tie = task->node };
	pp_heap_add(state == TASK_QUEUED ? run->queue : run->timers, &task->entry);
}

static void take_out(struct replay_run *run, struct replay_task *task)
{
	pp_heap_remove(task->state == TASK_QUEUED ? run->queue : run->timers, &task->entry);
	if (task->state != TASK_ON_CPU)
		return;
	g_ptr_array_steal_index_fast(run->cpus, task->cpu);
	if (task->cpu < run->cpus->len)
		((struct replay_task *)run->cpus->pdata[task->cpu])->cpu = task->cpu;
}

static struct replay_task *new_task(struct replay_run *run, uint32_t node)
{
	struct replay_task *task =
		run->unused->len ? g_ptr_array_steal_index_fast(run->unused, run->unused->len - 1) :
				   g_new(struct replay_task, 1);

	*task = (struct replay_task){ .node = node, .due = run->now };
	run->tasks[run->nodes[node].thread->index] = task;
	return task;
}

/* Returns its node. */
static uint32_t drop_task(struct replay_run *run, struct replay_task *task)
{
	struct replay_task **latest = &run->tasks[run->nodes[task->node].thread->index];

	take_out(run, task);
	if (*latest == task)
		*latest = NULL;
	g_ptr_array_add(run->unused, task);
	return task->node;
}

static void start_work(struct replay_run *run, uint32_t index)
{
	const struct pp_lengths *lengths = &run->replay->lengths;
	const struct pp_node *node = &run->nodes[index];
	uint64_t own = lengths->own[index];
	/* A thread that has not had to sleep still has its CPU. */
	bool queues = node->on_cpu && node->queued &&
		      (node[-1].kind == PP_NODE_WORK || run->passages[index].slept);
	struct replay_task *task;

	if (node->kind == PP_NODE_DELAY)
		run->passages[index].slept = own;
	if (!own && !queues) {
		end_node(run, index);
		return;
	}
	task = new_task(run, index);
	task->work = own;
	if (queues) {
		task->spare = lengths->spare[index];
		task->due += node->queued;
	}
	if (node->on_cpu)
		place(run, task, TASK_QUEUED, task->due);
	else
		place(run, task, TASK_DELAYED, run->now + own);
}

/* Joins the lock's queue. Returns how long the wait is. */
static uint64_t take_turn(struct replay_run *run, uint32_t turn)
{
	const struct pp_turn_length *length = &run->replay->lengths.turns[turn];
	uint32_t lock = pp_turn_at(run->replay->graph, turn)->lock;
	uint64_t backlog = lock ? pp_less(run->free_at[lock], run->now) : 0;
	double crowding =
		run->queued_before ? fmin((double)run->queued / run->queued_before, 1) : 1;

	run->free_at[lock] = run->now + backlog + length->hold;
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
	struct replay_task *filler = node->thread ? run->tasks[node->thread->index] : NULL;
	uint64_t wait = node->turn && !is_over(run, node) ? take_turn(run, node->turn) : 0;

	run->passages[index].began = run->now;
	run->passages[index].has_begun = true;
	if (filler && is_over(run, &run->nodes[filler->node]))
		end_node(run, drop_task(run, filler));
	if (node->kind == PP_NODE_TURN)
		run->passages[index].slept =
			wait || (!node->turn && run->passages[index - 1].slept);
	if (is_over(run, node))
		end_node(run, index);
	else if (wait)
		place(run, new_task(run, index), TASK_LOCKED_OUT, run->now + wait);
	else
		start_work(run, index);
}

static uint64_t working_from(const struct replay_task *task)
{
	return MAX(task->since, MIN(task->due, task->since + task->spare));
}

static bool is_idling(const struct replay_run *run, const struct replay_task *task)
{
	return task->due > run->now && task->since + task->spare >= run->now;
}

static void give_cpu(struct replay_run *run, struct replay_task *task)
{
	const struct pp_node *node = &run->nodes[task->node];

	/* With more room than there was, it need not wait behind an outsider or a sibling. */
	if (run->nr_cpus - run->cpus->len > node->free_cpus && run->reading != PP_STRICT)
		task->spare = MIN(task->spare, run->replay->graph->latency);
	take_out(run, task);
	task->since = run->now;
	task->cpu = run->cpus->len;
	g_ptr_array_add(run->cpus, task);
	/* Even without work, it must first give way to whatever comes just as its spare time ends. */
	place(run, task, TASK_ON_CPU,
	      working_from(task) + (task->work ?: working_from(task) < task->due));
}

/* The task that should make way for @next, or NULL. One that only idles goes first. */
static struct replay_task *find_victim(const struct replay_run *run, const struct replay_task *next)
{
	struct replay_task *idle = NULL, *oldest = NULL;

	for (uint32_t i = 0; i < run->cpus->len; i++) {
		struct replay_task *task = run->cpus->pdata[i];

		if (is_idling(run, task) && (!idle || task->due > idle->due))
			idle = task;
		if (!oldest || task->since < oldest->since)
			oldest = task;
	}
	if (idle && idle->due > next->due)
		return idle;
	return next->due <= run->now ? oldest : NULL;
}

static void preempt(struct replay_run *run, struct replay_task *task)
{
	take_out(run, task);
	if (is_idling(run, task)) {
		task->spare -= run->now - task->since;
	} else {
		task->work -= run->now - working_from(task);
		task->spare = 0;
		task->due = run->now + TIME_SLICE * MAX(run->queue->len, 1) / run->nr_cpus + 1;
	}
	place(run, task, TASK_QUEUED, task->due);
}

/* Takes one step in giving out the CPUs. Returns false if there is none to take. */
static bool dispatch(struct replay_run *run)
{
	struct replay_task *next = (struct replay_task *)pp_heap_first(run->queue), *victim;

	if (!next)
		return false;
	if (!next->work && next->due <= run->now) {
		end_node(run, drop_task(run, next));
		return true;
	}
	if (run->cpus->len == run->nr_cpus) {
		victim = find_victim(run, next);
		if (!victim)
			return false;
		preempt(run, victim);
	}
	give_cpu(run, next);
	return true;
}

static void expire(struct replay_run *run, struct replay_task *task)
{
	enum task_state state = task->state;
	uint32_t node = drop_task(run, task);

	if (state == TASK_UNBORN)
		begin_node(run, node);
	else if (state == TASK_LOCKED_OUT)
		start_work(run, node);
	else
		end_node(run, node);
}

/* Does all that happens now. The CPUs are given out last, once it is known who wants them. */
static void settle(struct replay_run *run)
{
	for (;;) {
		struct pp_heap_entry *timer = pp_heap_first(run->timers);

		if (run->ready->len) {
			for (size_t i = 0; i < run->ready->len; i++)
				begin_node(run, g_array_index(run->ready, uint32_t, i));
			g_array_set_size(run->ready, 0);
		} else if (timer && timer->time <= run->now) {
			expire(run, (struct replay_task *)timer);
		} else if (!dispatch(run)) {
			return;
		}
	}
}

/* A thread that no other started comes when it came. */
static void prepare(struct replay_run *run)
{
	const struct pp_graph *graph = run->replay->graph;

	memset(run->passages, 0, graph->nr_nodes * sizeof(*run->passages));
	g_array_set_size(run->replay->order, 0);
	for (uint32_t i = 0; i < graph->nodes[graph->nr_nodes].edges; i++)
		if (graph->edges[i].readings & run->reading &&
		    run->nodes[graph->edges[i].to].thread)
			run->passages[graph->edges[i].to].needs++;
	for (uint32_t i = 1; run->nodes[i].thread; i++) {
		run->passages[i].needs += pp_follows(&run->nodes[i], run->reading);
		run->passages[i].slept = true;
		if (!run->passages[i].needs)
			place(run, new_task(run, i), TASK_UNBORN,
			      run->nodes[i].t0 - graph->tables->t0);
	}
}

uint64_t pp_replay_run(struct pp_replay *replay, const struct pp_scenario *scenario,
		       enum pp_reading reading)
{
	const struct pp_graph *graph = replay->graph;
	g_autoptr(GArray) ready = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GPtrArray) timers = g_ptr_array_new();
	g_autoptr(GPtrArray) queue = g_ptr_array_new();
	g_autoptr(GPtrArray) cpus = g_ptr_array_new();
	g_autoptr(GPtrArray) unused = g_ptr_array_new_with_free_func(g_free);
	struct replay_run run = { replay,
				  graph->nodes,
				  replay->passages,
				  reading,
				  scenario->cpus,
				  .ready = ready,
				  timers,
				  queue,
				  cpus,
				  unused,
				  g_new0(struct replay_task *, graph->tables->nr_threads),
				  g_new0(uint64_t, graph->nr_locks + 1) };
	uint64_t end = 0;

	pp_lengths_set(&replay->lengths, graph, scenario, reading);
	for (prepare(&run); timers->len; settle(&run))
		run.now = MIN(pp_heap_first(timers)->time,
			      queue->len ? pp_heap_first(queue)->time : UINT64_MAX);
	g_free(run.tasks);
	g_free(run.free_at);

	/* Contradictory records can leave an end waiting in a circle. */
	replay->last = 0;
	pp_for_each(const uint32_t, node, graph->ends) {
		uint64_t ended =
			run.passages[*node].has_begun ? run.passages[*node].ended : run.now;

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
				      .order = g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
	return replay;
}

void pp_replay_free(struct pp_replay *replay)
{
	pp_lengths_free(&replay->lengths);
	g_array_unref(replay->order);
	g_free(replay->passages);
	g_free(replay);
}
