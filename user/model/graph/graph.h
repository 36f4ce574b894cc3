/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The run as a graph of what had to wait for what. model/infer makes it, and it never changes.
 * docs/whatif.md explains the model.
 *
 * A thread's life is a row of nodes, each of which follows the one before unless it is detached.
 * An edge says that a node cannot begin until another has ended. Index 0 of every array is unused,
 * and stands for none.
 */
#ifndef PP_MODEL_GRAPH_GRAPH_H
#define PP_MODEL_GRAPH_GRAPH_H

#include "model/tables/tables.h"

/* A dependency that never blocked left no trace. These read the evidence for such in three ways. */
enum pp_reading {
	PP_LIKELY = 1 << 0,
	PP_LOOSE = 1 << 1, /* what may be independent is */
	PP_STRICT = 1 << 2, /* what may depend does */
	PP_ALWAYS = PP_LIKELY | PP_LOOSE | PP_STRICT,
};

enum pp_node_kind {
	PP_NODE_WORK, /* the wait for a CPU, and then the run on it */
	PP_NODE_DELAY, /* for a timer, a device or an outsider: it keeps its length */
	PP_NODE_GATE, /* for another thread: it has no length but what its edges give it */
	PP_NODE_TURN, /* for a lock, whichever thread has it */
	PP_NODE_RUNG, /* of no thread. The nth rung of a ladder ends at the nth post to it */
};

struct pp_node_range {
	uint32_t first, last;
};

struct pp_node {
	uint64_t t0, t1;
	/* If not 0, what the node waits for only began then: a timer's period, or a lock's use. */
	uint64_t since;
	uint64_t queued; /* the start of a WORK node, in which it had no CPU */
	uint64_t spare; /* the part of @queued in which a CPU was idle or an outsider's */
	const struct pp_thread *thread;
	uint32_t edges; /* the first that leaves it; they end where the next node's begin */
	uint32_t mix;
	uint32_t cause; /* the node of another thread whose end was seen to end this one */
	uint32_t until; /* in the readings of @filler, it only passes the time until this begins */
	uint32_t turn;
	uint32_t pace;
	/* It shrinks as these do: its @spare, a TURN's wait, or all of it if it is @borrowed. */
	struct pp_node_range like;
	uint16_t free_cpus; /* the most that the target left unused during @queued */
	uint8_t kind;
	uint8_t detached, filler; /* enum pp_reading */
	bool borrowed : 1;
	bool blurred : 1; /* it lies among waits of which only the sums are known */
	bool on_cpu : 1; /* it needs a CPU throughout */
	bool wakes : 1; /* it is some node's @cause */
	bool guessed : 1; /* no record names its @cause */
};

struct pp_edge {
	uint32_t to; /* a ladder's first rung stands for a post to it */
	uint8_t readings;
	bool quiet; /* a thread that it holds up does not go to sleep */
};

enum pp_activity_kind {
	PP_ACTIVITY_RUNS,
	PP_ACTIVITY_DELAY,
	PP_ACTIVITY_TURN,
	PP_ACTIVITY_COUPLED, /* short waits for a thread or a CPU, known only by their sum */
};

/* Something that a change can make faster. */
struct pp_activity {
	const char *comm;
	const struct pp_stack *stack; /* as a slice has it */
	const char *waker_name; /* or NULL */
	uint64_t address; /* of a futex, or 0 */
	uint64_t lock; /* that is held during it, from 1 */
	uint64_t kind;
};

struct pp_part {
	uint64_t weight;
	uint32_t activity;
	uint32_t level;
};

/* What the time of some nodes is made of. That of a single node has its parts in order of time. */
struct pp_mix {
	uint32_t first, nr;
	uint32_t lock; /* the one that its parts hold longest */
	uint64_t weight;
};

/* The nodes from @nodes.first, which may be a wait, hold @lock for some of their time. */
struct pp_turn {
	struct pp_node_range nodes;
	uint32_t lock; /* 0 for a wait that is only known to have been for some thread */
	uint32_t waiting; /* the activity that its wait is, or would be */
	int64_t unexplained; /* the recorded wait, less what the earlier turns account for */
	uint64_t lead; /* how long others had held the lock when the wait began */
};

/* Threads whose hand-offs are known only by their sums, over a short while. They keep one pace. */
struct pp_pace {
	double level; /* the mean, of the whole target */
	uint64_t running, queued;
	bool team; /* and not a single thread */
};

struct pp_dependency {
	const struct pp_thread
		*waker; /* or NULL, if no other thread of the target ended the wait */
	bool inferred; /* the record names no waker */
};

/* How many places each rule had to read, for a prediction to name its assumptions. */
struct pp_findings {
	uint32_t pools, dispatchers, streams, unseen_joins, polls, spins, periods, stopped;
	uint64_t coupled; /* the time of all PP_ACTIVITY_COUPLED */
};

struct pp_graph {
	const struct pp_tables *tables;
	const struct pp_dependency *waits; /* a column of the events */
	const struct pp_thread *final; /* the run ends with it; NULL if the target is no command */
	uint32_t cpus; /* that the target could use */
	uint64_t latency; /* the usual time from a wake-up to a CPU that is free */

	/* The threads' nodes, then the rungs, and one past @nr_nodes to end the last one's edges. */
	struct pp_node *nodes;
	uint32_t nr_nodes, nr_locks;
	uint32_t *
		births; /* by thread: its first node, which has no length. Its last has none either */
	struct pp_edge *edges;
	GArray *ends; /* uint32_t: the run is over @tail after all of these nodes are */
	uint64_t tail;
	GArray *activities, *parts, *mixes, *turns, *paces;
	GArray *spin_starts, *spin_ends; /* uint64_t, in order */
	struct pp_findings findings;
};

void pp_graph_free(const struct pp_graph *graph);

#define pp_activity_at(graph, index) \
	(&g_array_index((graph)->activities, struct pp_activity, index))
#define pp_mix_at(graph, index) (&g_array_index((graph)->mixes, struct pp_mix, index))
#define pp_turn_at(graph, index) (&g_array_index((graph)->turns, struct pp_turn, index))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a declaration */
#define pp_for_each_part(part, graph, mix)                                                       \
	for (const struct pp_part *part = (struct pp_part *)(graph)->parts->data + (mix)->first, \
				  *end_ = (part) + (mix)->nr;                                    \
	     (part) < end_; (part)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline const struct pp_dependency *pp_dependency_of(const struct pp_graph *graph,
							   const struct pp_event *wait)
{
	return &graph->waits[wait->index];
}

/* The time that the node's mix is about. */
static inline uint64_t pp_node_ns(const struct pp_node *node)
{
	return node->t1 - node->t0 - node->queued;
}

/* The last node of @thread that has ended by @time, or else its first. */
uint32_t pp_node_until(const struct pp_graph *graph, const struct pp_thread *thread, uint64_t time);
/* The node in which @thread goes on from @time, or else its last. */
uint32_t pp_node_from(const struct pp_graph *graph, const struct pp_thread *thread, uint64_t time);

/* For how long @turn holds its lock, if each activity has @kept so much of its time, or all. */
uint64_t pp_turn_hold(const struct pp_graph *graph, const struct pp_turn *turn, const double *kept);

/* How many threads were spinning just before @time. */
uint32_t pp_graph_spinners(const struct pp_graph *graph, uint64_t time);

#endif
