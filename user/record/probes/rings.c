// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <linux/bpf.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/probes/rings.h"

/* The producer's page is followed by the data, which is mapped twice so that no record wraps. */
struct bpf_ring {
	atomic_ulong *consumer, *producer;
};

struct pp_bpf_rings {
	struct bpf_ring main, samples; /* the latter may be unmapped */
	size_t size, page;
	int epoll;
};

struct ring_front {
	const struct ppk_head *record; /* NULL if the ring is empty or @busy */
	size_t size;
	bool busy; /* its program is still writing it */
};

static void *map_or_null(size_t size, int protection, int fd, off_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static bool map(const struct pp_bpf_rings *rings, struct bpf_ring *ring, int fd)
{
	ring->consumer = map_or_null(rings->page, PROT_READ | PROT_WRITE, fd, 0);
	ring->producer = map_or_null(rings->page + 2 * rings->size, PROT_READ, fd, rings->page);
	return ring->consumer && ring->producer &&
	       !epoll_ctl(rings->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN });
}

static void unmap(const struct pp_bpf_rings *rings, const struct bpf_ring *ring)
{
	if (ring->consumer)
		munmap(ring->consumer, rings->page);
	if (ring->producer)
		munmap(ring->producer, rings->page + 2 * rings->size);
}

struct pp_bpf_rings *pp_bpf_rings_open(const struct pp_probes *probes)
{
	struct pp_bpf_rings *rings = g_new0(struct pp_bpf_rings, 1);
	int err;

	rings->size = probes->config.ring_size;
	rings->page = getpagesize();
	rings->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (rings->epoll >= 0 && map(rings, &rings->main, probes->ring_fd) &&
	    (!probes->config.samples_in_nmi || map(rings, &rings->samples, probes->sample_ring_fd)))
		return rings;
	err = errno;
	pp_bpf_rings_close(rings);
	errno = err;
	return NULL;
}

void pp_bpf_rings_close(struct pp_bpf_rings *rings)
{
	if (!rings)
		return;
	unmap(rings, &rings->main);
	unmap(rings, &rings->samples);
	if (rings->epoll >= 0)
		close(rings->epoll);
	g_free(rings);
}

int pp_bpf_rings_fd(const struct pp_bpf_rings *rings)
{
	return rings->epoll;
}

static void consume(struct bpf_ring *ring, size_t size)
{
	unsigned long position = atomic_load_explicit(ring->consumer, memory_order_relaxed);

	atomic_store_explicit(ring->consumer, position + ((BPF_RINGBUF_HDR_SZ + size + 7) & ~7UL),
			      memory_order_release);
}

static struct ring_front peek(const struct pp_bpf_rings *rings, struct bpf_ring *ring)
{
	while (ring->consumer && *ring->consumer != *ring->producer) {
		char *at = (char *)ring->producer + rings->page +
			   (*ring->consumer & (rings->size - 1));
		unsigned int header = *(atomic_uint *)at;

		if (header & BPF_RINGBUF_BUSY_BIT)
			return (struct ring_front){ .busy = true };
		if (!(header & BPF_RINGBUF_DISCARD_BIT))
			return (struct ring_front){ (void *)(at + BPF_RINGBUF_HDR_SZ),
						    .size = header };
		consume(ring, header & ~BPF_RINGBUF_DISCARD_BIT);
	}
	return (struct ring_front){};
}

/*
 * A sample must follow its thread's birth and mappings, and precede its exit. A record's time is
 * read before it is reserved, so taking the earlier front keeps that order, provided that the other
 * ring was looked at after the chosen record was seen.
 */
bool pp_bpf_rings_drain(struct pp_bpf_rings *rings,
			bool (*take)(const struct ppk_head *record, size_t size, void *data),
			void *data)
{
	for (bool go_on = true; go_on;) {
		struct ring_front other = peek(rings, &rings->main),
				  sample = peek(rings, &rings->samples);
		bool sample_first;

		if (sample.record && !other.record)
			other = peek(rings, &rings->main);
		if (other.busy || sample.busy || (!other.record && !sample.record))
			return true;
		sample_first = !other.record ||
			       (sample.record && sample.record->time < other.record->time);
		if (sample_first)
			other = sample;
		go_on = take(other.record, other.size, data);
		consume(sample_first ? &rings->samples : &rings->main, other.size);
	}
	return false;
}
