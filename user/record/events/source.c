// SPDX-License-Identifier: GPL-2.0-only
/*
 * The source that needs nothing but perf events. The kernel reports every switch of the target, and
 * the worker replays them to find the parallelism and the waits.
 */
#include "base/clock.h"
#include "base/diag.h"
#include "perf/abi/event.h"
#include "record/events/decoder.h"

#define HOTPLUG_INTERVAL (100 * PP_MSEC)
/* Wait stacks give way long before the queue is full, which would cost switches. */
#define MAX_BACKLOG_FOR_WAITS (16 << 20)

struct events_source {
	struct pp_source source;
	struct pp_watch watch;
	uint64_t threshold, hotplug_checked;
	bool drained;
};

struct ring_reader {
	const struct pp_watch *watch;
	struct pp_queue *queue;
	enum pp_ring_kind kind;
	int cpu;
};

static void close_events(struct pp_source *source)
{
	struct events_source *events = (struct events_source *)source;

	pp_item_decoder_free(source->decoder);
	pp_watch_close(&events->watch);
	g_free(events);
}

static struct pp_source *open_events(const struct pp_target *target,
				     const struct pp_source_options *options, char **why)
{
	struct events_source *events = g_new0(struct events_source, 1);

	if (!pp_watch_open(&events->watch, target, options, why)) {
		close_events(&events->source);
		return NULL;
	}
	events->source =
		(struct pp_source){ .ops = &pp_events_source, .fd = events->watch.rings.epoll_fd };
	events->threshold = options->threshold;
	return &events->source;
}

static void start(struct pp_source *source)
{
	struct events_source *events = (struct events_source *)source;

	pp_watch_start(&events->watch);
	source->decoder = pp_events_decoder_new(&events->watch, events->threshold);
}

static void *add_item(struct pp_queue *queue, unsigned int kind, int cpu, size_t size)
{
	struct pp_events_item *item = pp_queue_reserve(queue, sizeof(*item) + size);

	*item = (struct pp_events_item){ kind, cpu, size };
	return item->data;
}

/* A sample ends with the size of the room for a stack, that room, and how much of it is used. */
static void queue_without_slack(const struct ring_reader *reader, const struct pp_perf_event *event)
{
	size_t before = event->sample.stack.at - (const char *)event->data;
	uint64_t used = event->sample.stack.left, room = (used + 7) & ~7ULL;
	struct perf_event_header header = event->header;
	char *copy;

	header.size = before + room + sizeof(used);
	copy = add_item(reader->queue, reader->kind, reader->cpu, header.size);
	memcpy(copy, event->data, before + room);
	memcpy(copy, &header, sizeof(header));
	memcpy(copy + before - sizeof(room), &room, sizeof(room));
	memcpy(copy + before + room, &used, sizeof(used));
}

static void queue_overflow(void *context)
{
	const struct ring_reader *reader = context;
	uint64_t *until;

	if (reader->kind != PP_RING_SWITCHES)
		return;
	until = add_item(reader->queue, PP_ITEM_OVERFLOW, reader->cpu, sizeof(*until));
	*until = pp_now();
}

static void queue_record(const struct perf_event_header *record, void *context)
{
	struct ring_reader *reader = context;
	bool waits = reader->kind == PP_RING_WAITS;
	struct pp_perf_event event;

	/* The worker counts the waits that this leaves without a stack. */
	if (waits && (record->type != PERF_RECORD_SAMPLE ||
		      pp_queue_backlog(reader->queue) > MAX_BACKLOG_FOR_WAITS))
		return;
	if (record->type == PERF_RECORD_SAMPLE) {
		if (!pp_perf_parse(record,
				   &reader->watch->attrs[waits ? PP_RING_WAITS : PP_RING_SAMPLES],
				   &event) ||
		    !event.tid || event.pid == (uint32_t)reader->watch->self)
			return;
		if (event.sample.stack.left) {
			queue_without_slack(reader, &event);
			return;
		}
	}
	memcpy(add_item(reader->queue, reader->kind, reader->cpu, record->size), record,
	       record->size);
}

static void queue_members(const struct pp_target *target, struct pp_queue *queue)
{
	uint64_t time = pp_now();
	g_autoptr(GArray) tids = pp_target_threads(target);
	uint64_t *members =
		add_item(queue, PP_ITEM_MEMBERS, 0, sizeof(time) + tids->len * sizeof(pid_t));

	members[0] = time;
	if (tids->len)
		memcpy(members + 1, tids->data, tids->len * sizeof(pid_t));
}

static void drain(struct pp_source *source, enum pp_drain reason, struct pp_queue *queue)
{
	struct events_source *events = (struct events_source *)source;
	struct pp_watch *watch = &events->watch;
	struct pp_events_round round = { .time = pp_now(), .reason = reason };
	struct ring_reader reader = { .watch = watch, .queue = queue };
	const struct pp_rings *rings = &watch->rings;

	if (!events->drained && rings->shrunk)
		pp_notice(
			"little memory can be locked, so buffers shrink to %zu KiB a CPU; raise `ulimit -l` if records are lost or stacks truncated",
			(rings->size[0] + rings->size[1] + rings->size[2]) >> 10);
	events->drained = true;
	if (reason == PP_DRAIN_FINAL) {
		pp_watch_stop(watch, &round.totals);
	} else if (round.time - events->hotplug_checked > HOTPLUG_INTERVAL) {
		pp_watch_follow_cpus(watch);
		events->hotplug_checked = round.time;
	}
	for (size_t i = 0; i < rings->nr_sets; i++) {
		reader.cpu = rings->sets[i].cpu;
		for (reader.kind = 0; reader.kind < PP_RING_KINDS; reader.kind++) {
			if (rings->size[reader.kind])
				pp_perf_ring_drain(&rings->sets[i].rings[reader.kind].buffer,
						   queue_record, queue_overflow, &reader);
		}
	}
	if (reason == PP_DRAIN_CHECKPOINT && watch->target->kind == PP_TARGET_CGROUP)
		queue_members(watch->target, queue);
	memcpy(add_item(queue, PP_ITEM_ROUND, 0, sizeof(round)), &round, sizeof(round));
}

const struct pp_source_ops pp_events_source = {
	.name = "events",
	.open = open_events,
	.start = start,
	.close = close_events,
	.drain = drain,
};
