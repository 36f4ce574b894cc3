/* SPDX-License-Identifier: GPL-2.0-only */
/* The half of the events source that runs on the worker, and what the other half feeds it. */
#ifndef PP_RECORD_EVENTS_WORKER_H
#define PP_RECORD_EVENTS_WORKER_H

#include "record/events/watch.h"

/* An enum pp_lane means that a perf record follows. */
enum pp_events_item_kind {
	PP_ITEM_ROSTER = PP_LANES, /* a time, and the tids in the cgroup just after it */
	PP_ITEM_OVERFLOW, /* records are missing after the one before, up to this time */
	PP_ITEM_TICK, /* struct pp_events_tick */
};

struct pp_events_item {
	uint16_t kind, cpu;
	uint32_t size; /* of @data */
	uint64_t data[];
};

/* Ends a round of draining. */
struct pp_events_tick {
	uint64_t time; /* when the round began */
	enum pp_drain reason;
	struct pp_checkpoint totals; /* the kernel's own counts, in the last round */
};

struct pp_events_worker;

struct pp_events_worker *pp_events_worker_new(const struct pp_watch *watch, uint64_t threshold);
void pp_events_worker_free(struct pp_events_worker *worker);
int pp_events_worker_take(struct pp_events_worker *worker, const struct pp_events_item *item,
			  const struct pp_stream *stream);
void pp_events_worker_move_stacks(struct pp_events_worker *worker, struct pp_stacks *stacks);

#endif
