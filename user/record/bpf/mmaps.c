// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "probes/abi.h"
#include "record/bpf/mmaps.h"
#include "record/source/leader.h"
#include "record/source/perf_ring.h"

#define RING_SIZE (256 << 10)
#define MAX_EVENTS 32768 /* each takes a descriptor, and 2 KiB of the kernel's memory */

struct mmap_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, len, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_size, reserved[3];
			uint8_t build_id[PPK_BUILD_ID_SIZE];
		};
	};
	uint32_t protection, flags;
	char path[];
};

struct cpu {
	int fd; /* the owner of the ring */
	struct pp_perf_ring ring;
};

struct pp_mmaps {
	GArray *fds;
	GQueue waiting; /* by time */
	uint64_t polled, lost;

	/* Of the ring in hand. */
	uint64_t whole_until; /* the time of the last record before any loss, or 0 */
	bool overflowed;

	bool incomplete; /* some thread is not watched on some CPU */
	size_t ring_size, max_events;
	unsigned int nr_cpus;
	struct cpu cpus[];
};

static void watch_on(struct pp_mmaps *mmaps, pid_t pid, unsigned int index, unsigned long flags)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.inherit = pid > 0 && !flags,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = 1,
		.comm = 1,
		.comm_exec = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int fd = pp_event_open(&attr, pid, index, -1, flags);
	struct cpu *cpu = &mmaps->cpus[index];

	/* Nothing is missed of a thread that has gone, or on a CPU that is offline. */
	mmaps->incomplete |= fd < 0 && fd != -ESRCH && fd != -ENODEV;
	if (fd < 0)
		return;
	g_array_append_val(mmaps->fds, fd);
	if (cpu->ring.page) {
		mmaps->incomplete |= ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->fd) != 0;
		return;
	}
	cpu->fd = fd;
	while (pp_perf_ring_map(&cpu->ring, fd, mmaps->ring_size) &&
	       mmaps->ring_size > (size_t)getpagesize())
		mmaps->ring_size /= 2;
	mmaps->incomplete |= !cpu->ring.page;
}

static void watch(struct pp_mmaps *mmaps, pid_t pid, unsigned long flags)
{
	if (mmaps->fds->len > mmaps->max_events) {
		mmaps->incomplete = true;
		return;
	}
	for (unsigned int cpu = 0; cpu < mmaps->nr_cpus; cpu++)
		watch_on(mmaps, pid, cpu, flags);
}

static size_t size_of(const struct ppk_mapping *mapping)
{
	return offsetof(struct ppk_mapping, names) + mapping->names_size;
}

static void enqueue(struct pp_mmaps *mmaps, struct ppk_mapping *mapping)
{
	GList *before = mmaps->waiting.tail;

	mapping->head.type = PPK_MAPPING;
	mapping->head.flags |= PPK_FROM_PERF;
	while (before && ((struct ppk_head *)before->data)->time > mapping->head.time)
		before = before->prev;
	g_queue_insert_after(&mmaps->waiting, before, g_memdup2(mapping, size_of(mapping)));
}

/* Mappings from @from to @until may be missing. */
static void enqueue_gap(struct pp_mmaps *mmaps, uint64_t from, uint64_t until)
{
	struct ppk_mapping gap = { .head = { .flags = PPK_MAPPINGS_LOST, .time = from } };

	gap.len = until - from;
	enqueue(mmaps, &gap);
}

struct pp_mmaps *pp_mmaps_open(const struct pp_target *target, unsigned int nr_cpus)
{
	struct pp_mmaps *mmaps = g_malloc0(sizeof(*mmaps) + nr_cpus * sizeof(struct cpu));
	g_autoptr(GArray) tids = pp_target_threads(target);
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	mmaps->max_events = MIN(files.rlim_cur / 2, MAX_EVENTS);
	mmaps->fds = g_array_new(false, false, sizeof(int));
	mmaps->nr_cpus = nr_cpus;
	mmaps->ring_size = RING_SIZE;
	if (target->kind == PP_TARGET_SYSTEM)
		watch(mmaps, -1, 0);
	else if (target->kind == PP_TARGET_CGROUP)
		watch(mmaps, target->cgroup_fd, PERF_FLAG_PID_CGROUP);
	for (unsigned int i = 0; i < tids->len; i++)
		watch(mmaps, g_array_index(tids, pid_t, i), 0);
	if (mmaps->incomplete)
		enqueue_gap(mmaps, 0, UINT64_MAX);
	if (mmaps->ring_size < RING_SIZE)
		pp_notice("lockable memory is short, so buffers shrank to %zu KiB; raise ulimit -l",
			  mmaps->ring_size >> 10);
	return mmaps;
}

void pp_mmaps_close(struct pp_mmaps *mmaps)
{
	if (!mmaps)
		return;
	for (unsigned int cpu = 0; cpu < mmaps->nr_cpus; cpu++)
		pp_perf_ring_unmap(&mmaps->cpus[cpu].ring);
	for (unsigned int i = 0; i < mmaps->fds->len; i++)
		close(g_array_index(mmaps->fds, int, i));
	g_array_unref(mmaps->fds);
	g_queue_clear_full(&mmaps->waiting, g_free);
	g_free(mmaps);
}

static void take(const struct perf_event_header *header, void *data)
{
	const struct mmap_record *record = (const void *)header;
	struct pp_mmaps *mmaps = data;
	struct ppk_mapping mapping;
	uint64_t time = ((const uint64_t *)header)[header->size / sizeof(uint64_t) - 1];

	/* A small record can still fit long after a mapping did not. */
	if (!mmaps->overflowed && (header->type != PERF_RECORD_LOST || !mmaps->whole_until))
		mmaps->whole_until = time;
	else
		mmaps->overflowed = true;
	memset(&mapping, 0, offsetof(struct ppk_mapping, names));
	if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		mapping.head.flags = PPK_NEW_PROGRAM;
	} else if (header->type == PERF_RECORD_MMAP2) {
		mapping.start = record->start;
		mapping.len = record->len;
		mapping.page_offset = record->offset / getpagesize();
		mapping.names_size = g_strlcpy(mapping.names, record->path, PPK_PATH_SIZE) + 1;
		if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			mapping.build_id_size = record->build_id_size;
			memcpy(mapping.build_id, record->build_id, sizeof(mapping.build_id));
		} else {
			mapping.inode = record->inode;
		}
	} else {
		return;
	}
	mapping.head.time = time;
	mapping.pid = record->pid;
	enqueue(mmaps, &mapping);
}

static uint64_t count_lost(const struct pp_mmaps *mmaps)
{
	uint64_t total = 0;
	struct {
		uint64_t value, lost;
	} counts;

	for (unsigned int i = 0; i < mmaps->fds->len; i++) {
		if (read(g_array_index(mmaps->fds, int, i), &counts, sizeof(counts)) > 0)
			total += counts.lost;
	}
	return total;
}

/* The kernel's own word of a loss comes only with the next record, after the stacks in the gap. */
static void drain(struct pp_mmaps *mmaps)
{
	uint64_t gap = UINT64_MAX, lost;

	for (unsigned int cpu = 0; cpu < mmaps->nr_cpus; cpu++) {
		struct pp_perf_ring *ring = &mmaps->cpus[cpu].ring;

		mmaps->overflowed = false;
		mmaps->whole_until = 0;
		if (ring->page && (pp_perf_ring_drain(ring, take, mmaps) || mmaps->overflowed))
			gap = MIN(gap, mmaps->whole_until);
	}
	lost = gap == UINT64_MAX ? 0 : count_lost(mmaps);
	if (lost <= mmaps->lost)
		return;
	mmaps->lost = lost;
	enqueue_gap(mmaps, gap, pp_now());
}

uint64_t pp_mmaps_lost(const struct pp_mmaps *mmaps)
{
	return mmaps ? mmaps->lost : 0;
}

void pp_mmaps_feed(struct pp_mmaps *mmaps, uint64_t time, struct pp_feed *feed)
{
	struct ppk_mapping *next;

	if (time > mmaps->polled) {
		mmaps->polled = pp_now();
		drain(mmaps);
	}
	while ((next = g_queue_peek_head(&mmaps->waiting)) && next->head.time <= time) {
		pp_feed_add(feed, next, size_of(next));
		g_free(g_queue_pop_head(&mmaps->waiting));
	}
}
