/* SPDX-License-Identifier: GPL-2.0-only */
/* The half of the events source that runs on the worker, and what the other half queues it. */
#ifndef PP_RECORD_EVENTS_DECODER_H
#define PP_RECORD_EVENTS_DECODER_H

#include "record/events/watch.h"

/* An enum pp_ring_kind means that a perf record follows. */
enum pp_events_item_kind {
	PP_ITEM_MEMBERS = PP_RING_KINDS, /* a time, and the tids in the cgroup just after it */
	PP_ITEM_OVERFLOW, /* records are missing after the one before, up to this time */
	PP_ITEM_ROUND, /* struct pp_events_round */
};

struct pp_events_item {
	uint16_t kind, cpu;
	uint32_t size; /* of @data */
	uint64_t data[];
};

/* Ends a round of draining. */
struct pp_events_round {
	uint64_t time; /* when the round began */
	enum pp_drain reason;
	struct pp_checkpoint totals; /* the kernel's own counts, in the last round */
};

/* Call this as soon as the events are enabled. It reads only the constant part of @watch. */
struct pp_item_decoder *pp_events_decoder_new(const struct pp_watch *watch, uint64_t threshold);

#endif
