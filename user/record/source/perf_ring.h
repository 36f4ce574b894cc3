/* SPDX-License-Identifier: GPL-2.0-only */
/* The buffer of a perf event. */
#ifndef PP_RECORD_SOURCE_PERF_RING_H
#define PP_RECORD_SOURCE_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct pp_perf_ring {
	struct perf_event_mmap_page *page; /* NULL while unmapped */
	size_t size; /* of the data: a power of two, and whole pages */
};

/* Returns 0 or a negative errno: -EPERM is for too little lockable memory. */
int pp_perf_ring_map(struct pp_perf_ring *ring, int fd, size_t size);
void pp_perf_ring_unmap(struct pp_perf_ring *ring);
/*
 * Calls @take for each record that is there now. The record lasts only for the call. Calls @gap,
 * unless it is NULL, where the record of a mapping may have been dropped after the last one taken.
 */
void pp_perf_ring_drain(struct pp_perf_ring *ring,
			void (*take)(const struct perf_event_header *record, void *data),
			void (*gap)(void *data), void *data);

#endif
