/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A graph in the making. The rules read the threads' pauses, and say in terms of threads and times
 * what depends on what. Then nodes.c cuts the threads' lives at every time that was mentioned.
 *
 * A link never leads back in time, so the graph has no circles unless records contradict each other.
 */
#ifndef PP_MODEL_INFER_DRAFT_H
#define PP_MODEL_INFER_DRAFT_H

#include "model/graph/graph.h"

enum pp_pause_type {
	PP_PAUSE_PREEMPTED,
	PP_PAUSE_DELAY,
	PP_PAUSE_DEPENDENCY,
	PP_PAUSE_TURN, /* it needed its waker only meanwhile, as for a lock */
};

/* A wait whose times are known: a long one, a sampled one, or one from the log. */
struct pp_pause {
	uint64_t began, woken, resumed;
	uint64_t arrived; /* earlier than @began if the thread spun first */
	uint64_t busy; /* the thread's time outside pauses, before this one */
	const struct pp_thread *thread, *waker;
	const struct pp_event *event; /* its own, or else that of a like wait, or NULL */
	const struct pp_stack *stack; /* of functions, and never NULL */
	uint32_t object; /* tells futexes apart */
	uint32_t lock;
	uint8_t type;
	bool guessed; /* no record names the waker */
	bool any_waker; /* the end of any job like the waker's would have done */
};

struct pp_wake_up {
	uint64_t time;
	struct pp_pause *pause; /* NULL for a fork */
};

struct pp_life {
	GArray *pauses; /* by time */
	GArray *wakes; /* the dependencies that it ended and the threads that it started, by time */
	GArray *cuts; /* uint64_t */
	GPtrArray *children; /* by birth */
	struct pp_pause *farewell; /* that its exit ended, or NULL */
	uint32_t pool; /* the number of the one that it works in all its life, or 0 */
};

/* Without a thread, @time is the number of a rung. */
struct pp_point {
	const struct pp_thread *thread;
	uint64_t time;
};

#define PP_POINT(thread, time) ((struct pp_point){ thread, time })

static inline void pp_add_point(GArray *points, const struct pp_thread *thread, uint64_t time)
{
	g_array_append_vals(points, &PP_POINT(thread, time), 1);
}

/* To go with an enum pp_reading. */
enum pp_link_flag {
	PP_LINK_QUIET = 1 << 3, /* as in struct pp_edge */
	PP_LINK_ENDS = 1 << 4, /* it leads to the gate that ends at its point, not the next node */
};

struct pp_link {
	struct pp_point from, to;
	unsigned int flags;
};

enum pp_mark_type {
	PP_MARK_DETACH, /* at @t1 */
	PP_MARK_FILLER,
	PP_MARK_CAUSE, /* @other ended what ends at @t1. @t0 is the node's @since */
	PP_MARK_GUESS, /* the same, though no record says so */
	PP_MARK_BORROW, /* the nodes shrink as does the one that ends at @other */
	PP_MARK_PERIOD, /* the delay from @t1 ends a period that began at @t0 */
};

struct pp_mark {
	enum pp_mark_type type;
	unsigned int readings;
	const struct pp_thread *thread;
	uint64_t t0, t1;
	struct pp_point other;
};

struct pp_draft {
	const struct pp_tables *tables;
	struct pp_graph *graph;
	uint64_t period; /* of the samples, and never 0 */
	struct pp_life *lives; /* a column of the threads */
	GArray *links, *marks;
	uint32_t nr_rungs;
	struct pp_dict *locked_sites; /* for locks.c; NULL if no code is known to hold a lock */
};

/* The nth of its @posts, which are in order of time, ends its nth rung. */
struct pp_ladder {
	uint32_t first;
	GArray *posts; /* struct pp_point */
};

#define pp_for_each_thread(thread, draft)                                                     \
	for (const struct pp_thread *const *at_ = (draft)->tables->threads, *(thread) = NULL; \
	     at_ && at_ < (draft)->tables->threads + (draft)->tables->nr_threads &&           \
	     ((thread) = *at_);                                                               \
	     at_++)

static inline struct pp_life *pp_life_of(const struct pp_draft *draft,
					 const struct pp_thread *thread)
{
	return &draft->lives[thread->index];
}

static inline enum pp_wait_class pp_pause_class(const struct pp_pause *pause)
{
	return pause->event ? pause->event->offcpu->class : PP_WAIT_OTHER;
}

/* The last pause of @thread to begin by @time, or NULL. */
struct pp_pause *pp_pause_until(const struct pp_draft *draft, const struct pp_thread *thread,
				uint64_t time);
/* The thread's time outside its pauses. */
uint64_t pp_busy_between(const struct pp_draft *draft, const struct pp_thread *thread, uint64_t t0,
			 uint64_t t1);
/* The first of its wakes after @time, or NULL. */
const struct pp_wake_up *pp_wake_after(const struct pp_draft *draft, const struct pp_thread *thread,
				       uint64_t time);

void pp_cut(struct pp_draft *draft, struct pp_point at);
/* The thread of @to cannot pass there until that of @from has got there. */
void pp_link(struct pp_draft *draft, struct pp_point from, struct pp_point to, unsigned int flags);
void pp_mark(struct pp_draft *draft, struct pp_mark mark);
/*
 * The thread of @from only passes the time, until @cause lets it go on from @until. It still has to
 * get to @from before it gets to @rejoin.
 */
void pp_fill(struct pp_draft *draft, struct pp_point from, uint64_t until, uint64_t rejoin,
	     struct pp_point cause, unsigned int readings);

/* Sorts the posts, and links them to new rungs. */
void pp_ladder_open(struct pp_draft *draft, struct pp_ladder *ladder);
/* How many posts there had been by @time. */
size_t pp_ladder_at(const struct pp_ladder *ladder, uint64_t time);
/* @to waits for @count posts. */
void pp_ladder_await(struct pp_draft *draft, const struct pp_ladder *ladder, size_t count,
		     struct pp_point to, unsigned int flags);
/* @pause waits for all posts that had come by its end. */
void pp_ladder_ends(struct pp_draft *draft, const struct pp_ladder *ladder,
		    const struct pp_pause *pause, unsigned int readings);

#endif
