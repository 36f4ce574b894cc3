/* SPDX-License-Identifier: GPL-2.0-only */
/* The ring buffers of the events source. */
#ifndef PP_RECORD_EVENTS_RINGS_H
#define PP_RECORD_EVENTS_RINGS_H

#include <stdbool.h>

#include "record/source/perf_ring.h"

/* Each has its own buffer, so that a flood of stacks cannot cost a switch. */
enum pp_ring_kind {
	PP_RING_SWITCHES, /* and forks, exits, names and mappings */
	PP_RING_SAMPLES,
	PP_RING_WAITS, /* a sample at each switch, where that is permitted */
	PP_RING_KINDS
};

struct pp_ring {
	int fd; /* of an idle event of our own, which outlives any thread of the target; or -1 */
	struct pp_perf_ring buffer;
};

struct pp_ring_set {
	int cpu;
	struct pp_ring rings[PP_RING_KINDS];
};

struct pp_rings {
	struct pp_ring_set *sets; /* one for each CPU that is present, online or not */
	size_t nr_sets;
	size_t size
		[PP_RING_KINDS]; /* without room for the samples' own ring, they use the switches' */
	bool shrunk; /* too little lockable memory for rings of a comfortable size */
	int epoll_fd;
};

/*
 * Maps the largest rings that the limits allow, with up to @wanted bytes for samples. Returns 0 or
 * a negative errno, which is ENOMEM if not even the smallest fit.
 */
int pp_rings_open(struct pp_rings *rings, size_t wanted, bool with_waits);
void pp_rings_close(struct pp_rings *rings);

/* The descriptor to which an event of @kind sends its output. */
int pp_rings_output(const struct pp_ring_set *set, enum pp_ring_kind kind);

#endif
