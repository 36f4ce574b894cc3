// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/source/perf_ring.h"

#define MAX_MAPPING_RECORD (PATH_MAX + 256)

int pp_perf_ring_map(struct pp_perf_ring *ring, int fd, size_t size)
{
	void *page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return -errno;
	*ring = (struct pp_perf_ring){ page, size };
	return 0;
}

void pp_perf_ring_unmap(struct pp_perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->size);
	ring->page = NULL;
}

void pp_perf_ring_drain(struct pp_perf_ring *ring,
			void (*take)(const struct perf_event_header *record, void *data),
			void (*gap)(void *data), void *data)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	const char *bytes = (char *)ring->page + ring->page->data_offset;
	uint64_t tail = ring->page->data_tail, used;

	while (tail != head) {
		size_t at = tail % ring->size, to_end = ring->size - at;
		const struct perf_event_header *record = (const void *)(bytes + at);
		size_t size = record->size;
		g_autofree char *joined = NULL;

		if (size > to_end) {
			joined = g_malloc(size);
			memcpy(mempcpy(joined, record, to_end), bytes, size - to_end);
			record = (const void *)joined;
		}
		/* A small record can still fit long after a mapping did not. */
		if (gap && record->type == PERF_RECORD_LOST && tail != ring->page->data_tail)
			gap(data);
		take(record, data);
		tail += size;
	}
	used = __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED) - ring->page->data_tail;
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	/* The kernel's own word of a loss comes only with the next record, after the stacks in the gap. */
	if (gap && ring->size - used < MIN(MAX_MAPPING_RECORD, ring->size / 4))
		gap(data);
}
