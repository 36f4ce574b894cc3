// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "record/events/rings.h"
#include "record/source/leader.h"
#include "record/target/cpus.h"

#define MAX_FOR_SWITCHES (1 << 20)
#define MAX_FOR_SAMPLES_IN_ALL (256 << 20)
#define MIN_WITHOUT_NOTICE (512 << 10)
#define MIN_FOR_OWN_RING (32 << 10)
#define MIN_FOR_WAITS (128 << 10)

static int open_ring(struct pp_ring *ring, int cpu, size_t size)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.watermark = 1,
		.wakeup_watermark = size / 4,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int fd = pp_event_open(&attr, 0, cpu, -1, 0), err;

	if (fd < 0)
		return fd;
	ring->fd = fd;
	err = pp_perf_ring_map(&ring->buffer, fd, size);
	return err == -EPERM ? -ENOMEM : err;
}

static void close_sets(struct pp_rings *rings)
{
	for (size_t i = 0; i < rings->nr_sets; i++) {
		for (int kind = 0; kind < PP_RING_KINDS; kind++) {
			struct pp_ring *ring = &rings->sets[i].rings[kind];

			pp_perf_ring_unmap(&ring->buffer);
			if (ring->fd >= 0)
				close(ring->fd);
			ring->fd = -1;
		}
	}
}

static int open_sets(struct pp_rings *rings)
{
	int err = 0;

	for (size_t i = 0; !err && i < rings->nr_sets; i++) {
		struct pp_ring_set *set = &rings->sets[i];

		for (int kind = 0; !err && kind < PP_RING_KINDS; kind++) {
			if (rings->size[kind])
				err = open_ring(&set->rings[kind], set->cpu, rings->size[kind]);
		}
	}
	if (err)
		close_sets(rings);
	return err;
}

static void list_cpus(struct pp_rings *rings)
{
	GArray *sets = g_array_new(false, false, sizeof(struct pp_ring_set));
	struct pp_ring_set set = {};
	struct pp_cpus present = {};

	pp_cpus_read(&present, "present");
	if (!pp_cpus_count(&present))
		for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
			CPU_SET_S(cpu, sizeof(present), present.sets);
	for (int kind = 0; kind < PP_RING_KINDS; kind++)
		set.rings[kind].fd = -1;
	for (; set.cpu < PP_MAX_CPUS; set.cpu++)
		if (pp_cpus_has(&present, set.cpu))
			g_array_append_val(sets, set);
	rings->nr_sets = sets->len;
	rings->sets = (struct pp_ring_set *)g_array_free(sets, false);
}

static void plan(struct pp_rings *rings, size_t size, bool with_waits)
{
	bool apart = size >= MAX(MIN_FOR_OWN_RING, 2 * (size_t)getpagesize());

	rings->size[PP_RING_SWITCHES] = apart ? MIN(size / 2, MAX_FOR_SWITCHES) : size;
	rings->size[PP_RING_SAMPLES] = apart ? size : 0;
	rings->size[PP_RING_WAITS] = with_waits && apart && size >= MIN_FOR_WAITS ? size : 0;
	rings->shrunk = size < MIN_WITHOUT_NOTICE;
}

/* A full ring of wait stacks wakes nobody: dropping them is what bounds their cost. */
static int make_epoll(struct pp_rings *rings)
{
	rings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (rings->epoll_fd < 0)
		return -errno;
	for (size_t i = 0; i < rings->nr_sets; i++) {
		for (int kind = 0; kind < PP_RING_WAITS; kind++) {
			struct epoll_event event = { .events = EPOLLIN };
			int fd = rings->sets[i].rings[kind].fd;

			if (fd >= 0 && epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, fd, &event))
				return -errno;
		}
	}
	return 0;
}

int pp_rings_open(struct pp_rings *rings, size_t wanted, bool with_waits)
{
	int err = -ENOMEM;

	*rings = (struct pp_rings){ .epoll_fd = -1 };
	list_cpus(rings);
	while (wanted > MIN_WITHOUT_NOTICE && wanted * rings->nr_sets > MAX_FOR_SAMPLES_IN_ALL)
		wanted /= 2;
	for (size_t size = wanted; err == -ENOMEM && size >= (size_t)getpagesize(); size /= 2) {
		plan(rings, size, with_waits);
		err = open_sets(rings);
	}
	return err ?: make_epoll(rings);
}

void pp_rings_close(struct pp_rings *rings)
{
	if (!rings->sets)
		return;
	close_sets(rings);
	g_free(rings->sets);
	if (rings->epoll_fd >= 0)
		close(rings->epoll_fd);
}

int pp_rings_output(const struct pp_ring_set *set, enum pp_ring_kind kind)
{
	return set->rings[set->rings[kind].fd >= 0 ? kind : PP_RING_SWITCHES].fd;
}
