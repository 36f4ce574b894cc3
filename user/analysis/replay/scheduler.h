/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The CPUs and timers of a replay. Work that is ready is due as much later as it had to queue in the
 * recording. The CPUs go to the work that is due first, and work that falls due preempts whatever
 * has run longest. With nothing changed this repeats the kernel's own choices, and otherwise it is
 * a round robin.
 */
#ifndef PP_ANALYSIS_REPLAY_SCHEDULER_H
#define PP_ANALYSIS_REPLAY_SCHEDULER_H

#include <stdbool.h>

#include "analysis/replay/heap.h"

enum pp_work_state {
	PP_WORK_UNBORN,
	PP_WORK_LOCKED_OUT,
	PP_WORK_DELAYED,
	PP_WORK_QUEUED,
	PP_WORK_ON_CPU,
};

/* A node on its way. It is among the timers unless it is queued. */
struct pp_work {
	struct pp_heap_entry entry; /* its tie is the node */
	enum pp_work_state state;
	uint32_t cpu;
	uint64_t left;
	uint64_t due;
	/* If it gets a CPU before it is due, it first idles on it for so long. */
	uint64_t spare;
	uint32_t free_cpus; /* with more than these, for no longer than a wake-up takes */
	uint64_t since; /* on its CPU */
	struct pp_work *next; /* for its owner */
	uint64_t slice_began; /* earlier if it goes on from its thread's last node; otherwise 0 */
};

struct pp_scheduler {
	uint64_t now;
	uint32_t nr_cpus;
	uint64_t latency; /* of a wake-up */
	uint64_t slice;
	bool patient; /* work that is due lets the others finish their time slices */
	struct pp_heap timers, queue;
	struct pp_work **cpus; /* with room for all that can run at once */
	uint32_t nr_busy;
};

/* For the queue, @time is when it is due, or 0 to keep a CPU. Otherwise it is when it ends. */
void pp_scheduler_add(struct pp_scheduler *scheduler, struct pp_work *work, uint64_t time);
void pp_scheduler_remove(struct pp_scheduler *scheduler, struct pp_work *work);

/* Work whose time is up now, or NULL. It has yet to be removed. */
struct pp_work *pp_scheduler_expired(const struct pp_scheduler *scheduler);
/* Gives one CPU to queued work. Returns false if none should get one now. */
bool pp_scheduler_dispatch(struct pp_scheduler *scheduler);
/* Moves on to when one of those two has more to do. Returns false if that is never. */
bool pp_scheduler_advance(struct pp_scheduler *scheduler);

#endif
