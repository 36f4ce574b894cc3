/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts a thread's records in order, and makes their times and clocks agree. */
#ifndef PP_MODEL_LOAD_THREADS_H
#define PP_MODEL_LOAD_THREADS_H

#include "model/tables/tables.h"

/* Added to enum pp_wait_flag while loading: a STATE record showed the wait unfinished. */
#define PP_WAIT_OPEN (1U << 7)

/* A thread's records as they came. */
struct pp_raw_thread {
	struct pp_thread *thread;
	GArray *events, *identities;
	uint32_t parent_id;
};

/* Until the tables are handed out, the loader may write what is constant to everyone else. */
static inline struct pp_offcpu_wait *pp_raw_offcpu(struct pp_event *wait)
{
	return (struct pp_offcpu_wait *)wait->offcpu;
}

/*
 * Completes the thread, but for its index, parent and slices, and corrects its events' @clocks.
 * Afterwards they never go back and none is above @limit, and the thread's long waits do not
 * overlap, whatever the file said. @threshold is the highest off-CPU threshold that was in force.
 * Returns false if the clocks contradict the thread's lifetime.
 */
bool pp_complete_thread(const struct pp_tables *tables, struct pp_raw_thread *raw,
			struct pp_clocks *clocks, uint64_t threshold, uint64_t limit);

#endif
