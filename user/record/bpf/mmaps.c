// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "perf/abi/event.h"
#include "perf/abi/order.h"
#include "record/bpf/mmaps.h"
#include "record/source/leader.h"
#include "record/source/perf_ring.h"
#include "record/translate/items.h"

#define RING_SIZE (256 << 10)
#define MAX_EVENTS 32768 /* each takes a descriptor, and 2 KiB of the kernel's memory */

struct mapping_ring {
	int fd; /* the owner of the ring */
	struct pp_perf_ring ring;
};

struct pp_mmaps {
	GArray *fds;
	struct pp_order order;
	uint64_t polled, lost;
	/* During a drain: the times of the last record, and of the last before any loss. */
	uint64_t last_time, gap;

	bool incomplete; /* some thread is not watched on some CPU */
	size_t ring_size, max_events;
	unsigned int nr_cpus;
	struct mapping_ring cpus[];
};

static const struct perf_event_attr mapping_event = {
	.size = sizeof(mapping_event),
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.sample_type = PERF_SAMPLE_TIME,
	.read_format = PERF_FORMAT_LOST,
	.mmap = 1,
	.mmap2 = 1,
	.build_id = 1,
	.comm = 1,
	.comm_exec = 1,
	.sample_id_all = 1,
	.use_clockid = 1,
	.clockid = CLOCK_MONOTONIC,
};

static void watch_on(struct pp_mmaps *mmaps, pid_t pid, unsigned int index, unsigned long flags)
{
	struct perf_event_attr attr = mapping_event;
	struct mapping_ring *cpu = &mmaps->cpus[index];
	int fd;

	attr.inherit = pid > 0 && !flags;
	fd = pp_event_open(&attr, pid, index, -1, flags);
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

static void enqueue(struct pp_mmaps *mmaps, enum pp_item_type type,
		    const struct pp_perf_event *event, struct pp_mapping mapping)
{
	size_t length = strlen(mapping.path ?: "") + 1;
	size_t size = sizeof(struct pp_mapping_item) + length;
	struct pp_mapping_item *item = g_malloc(size);

	*item = (struct pp_mapping_item){ { .type = type, .time = event->time },
					  event->pid,
					  mapping };
	memcpy(item->path, mapping.path ?: "", length);
	pp_order_add(&mmaps->order, event->time, item, size);
	g_free(item);
}

/* Mappings from @from to @until may be missing. */
static void enqueue_gap(struct pp_mmaps *mmaps, uint64_t from, uint64_t until)
{
	enqueue(mmaps, PP_ITEM_MAPPINGS_LOST, &(struct pp_perf_event){ .time = from },
		(struct pp_mapping){ .len = until - from });
}

struct pp_mmaps *pp_mmaps_open(const struct pp_target *target, unsigned int nr_cpus)
{
	struct pp_mmaps *mmaps = g_malloc0(sizeof(*mmaps) + nr_cpus * sizeof(struct mapping_ring));
	g_autoptr(GArray) tids = NULL;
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
	else
		tids = pp_target_threads(target);
	for (unsigned int i = 0; tids && i < tids->len; i++)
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
	pp_order_clear(&mmaps->order);
	g_free(mmaps);
}

static void take(const struct perf_event_header *header, void *data)
{
	struct pp_mmaps *mmaps = data;
	struct pp_perf_event event;

	if (!pp_perf_parse(header, &mapping_event, &event))
		return;
	mmaps->last_time = event.time;
	if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
		enqueue(mmaps, PP_ITEM_EXEC, &event, (struct pp_mapping){});
	else if (header->type == PERF_RECORD_MMAP2)
		enqueue(mmaps, PP_ITEM_MAPPING, &event, event.mapping);
}

static void note_gap(void *data)
{
	struct pp_mmaps *mmaps = data;

	mmaps->gap = MIN(mmaps->gap, mmaps->last_time);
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

static void drain(struct pp_mmaps *mmaps)
{
	uint64_t lost;

	mmaps->gap = UINT64_MAX;
	for (unsigned int cpu = 0; cpu < mmaps->nr_cpus; cpu++) {
		mmaps->last_time = 0;
		if (mmaps->cpus[cpu].ring.page)
			pp_perf_ring_drain(&mmaps->cpus[cpu].ring, take, note_gap, mmaps);
	}
	lost = mmaps->gap == UINT64_MAX ? 0 : count_lost(mmaps);
	if (lost <= mmaps->lost)
		return;
	mmaps->lost = lost;
	enqueue_gap(mmaps, mmaps->gap, pp_now());
}

uint64_t pp_mmaps_lost(const struct pp_mmaps *mmaps)
{
	return mmaps ? mmaps->lost : 0;
}

void pp_mmaps_queue(struct pp_mmaps *mmaps, uint64_t time, struct pp_queue *queue)
{
	const struct pp_order_item *next;

	if (time > mmaps->polled) {
		mmaps->polled = pp_now();
		drain(mmaps);
	}
	while ((next = pp_order_next(&mmaps->order, time)))
		pp_queue_add(queue, next->data, next->copied);
}
