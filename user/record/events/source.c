// SPDX-License-Identifier: GPL-2.0-only
/*
 * The source that needs nothing but perf events. The kernel reports every switch of the target, and
 * the worker replays them to find the parallelism and the waits.
 */
#include "base/clock.h"
#include "base/diag.h"
#include "perf/abi/event.h"
#include "record/events/proc.h"
#include "record/events/worker.h"

#define REVIVE_INTERVAL (100 * PP_MSEC)
/* Wait stacks give way long before the feed is full, which would cost switches. */
#define MAX_BACKLOG_FOR_WAITS (16 << 20)

struct events {
	struct pp_source source;
	struct pp_watch watch;
	struct pp_events_worker *worker;
	uint64_t threshold, revived;
	bool drained;
};

struct reading {
	const struct pp_watch *watch;
	struct pp_feed *feed;
	enum pp_lane lane;
	int cpu;
	bool begun; /* a record of this ring has been fed in this round */
};

static void close_events(struct pp_source *source)
{
	struct events *events = (struct events *)source;

	if (events->worker)
		pp_events_worker_free(events->worker);
	pp_watch_close(&events->watch);
	g_free(events);
}

static struct pp_source *open_events(const struct pp_target *target,
				     const struct pp_source_options *options, char **why)
{
	struct events *events = g_new0(struct events, 1);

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
	struct events *events = (struct events *)source;

	pp_watch_start(&events->watch);
	events->worker = pp_events_worker_new(&events->watch, events->threshold);
}

static void *add_item(struct pp_feed *feed, unsigned int kind, int cpu, size_t size)
{
	struct pp_events_item *item = pp_feed_reserve(feed, sizeof(*item) + size);

	*item = (struct pp_events_item){ kind, cpu, size };
	return item->data;
}

/* A sample ends with the size of the room for a stack, that room, and how much of it is used. */
static void feed_without_slack(const struct reading *reading, const struct pp_perf_event *event)
{
	size_t before = event->sample.stack.at - (const char *)event->data;
	uint64_t used = event->sample.stack.left, room = (used + 7) & ~7ULL;
	struct perf_event_header header = event->header;
	char *copy;

	header.size = before + room + sizeof(used);
	copy = add_item(reading->feed, reading->lane, reading->cpu, header.size);
	memcpy(copy, event->data, before + room);
	memcpy(copy, &header, sizeof(header));
	memcpy(copy + before - sizeof(room), &room, sizeof(room));
	memcpy(copy + before + room, &used, sizeof(used));
}

static void feed_overflow(const struct reading *reading)
{
	uint64_t *until;

	if (reading->lane != PP_LANE_SWITCHES)
		return;
	until = add_item(reading->feed, PP_ITEM_OVERFLOW, reading->cpu, sizeof(*until));
	*until = pp_now();
}

static void feed_record(const struct perf_event_header *record, void *context)
{
	struct reading *reading = context;
	bool waits = reading->lane == PP_LANE_WAITS;
	struct pp_perf_event event;

	/* A switch can still fit long after a mapping did not. */
	if (record->type == PERF_RECORD_LOST && reading->begun)
		feed_overflow(reading);
	reading->begun = true;
	/* The worker counts the waits that this leaves without a stack. */
	if (waits && (record->type != PERF_RECORD_SAMPLE ||
		      pp_feed_backlog(reading->feed) > MAX_BACKLOG_FOR_WAITS))
		return;
	if (record->type == PERF_RECORD_SAMPLE) {
		if (!pp_perf_parse(record,
				   &reading->watch->attrs[waits ? PP_LANE_WAITS : PP_LANE_SAMPLES],
				   &event) ||
		    !event.tid || event.pid == (uint32_t)reading->watch->self)
			return;
		if (event.sample.stack.left) {
			feed_without_slack(reading, &event);
			return;
		}
	}
	memcpy(add_item(reading->feed, reading->lane, reading->cpu, record->size), record,
	       record->size);
}

static void drain_ring(struct pp_ring *ring, struct reading *reading)
{
	reading->begun = false;
	if (pp_perf_ring_drain(&ring->buffer, feed_record, reading))
		feed_overflow(reading);
}

static void feed_roster(const struct pp_target *target, struct pp_feed *feed)
{
	uint64_t time = pp_now();
	g_autoptr(GArray) tids = pp_proc_list_threads(target);
	uint64_t *roster =
		add_item(feed, PP_ITEM_ROSTER, 0, sizeof(time) + tids->len * sizeof(pid_t));

	roster[0] = time;
	if (tids->len)
		memcpy(roster + 1, tids->data, tids->len * sizeof(pid_t));
}

static void drain(struct pp_source *source, enum pp_drain reason, struct pp_feed *feed)
{
	struct events *events = (struct events *)source;
	struct pp_watch *watch = &events->watch;
	struct pp_events_tick tick = { .time = pp_now(), .reason = reason };
	struct reading reading = { .watch = watch, .feed = feed };
	const struct pp_rings *rings = &watch->rings;

	if (!events->drained && rings->cramped)
		pp_notice(
			"little memory can be locked, so buffers shrink to %zu KiB a CPU; raise `ulimit -l` if records are lost or stacks truncated",
			(rings->size[0] + rings->size[1] + rings->size[2]) >> 10);
	events->drained = true;
	if (reason == PP_DRAIN_FINAL) {
		pp_watch_stop(watch, &tick.totals);
	} else if (tick.time - events->revived > REVIVE_INTERVAL) {
		pp_watch_revive(watch);
		events->revived = tick.time;
	}
	for (size_t i = 0; i < rings->nr_sets; i++) {
		reading.cpu = rings->sets[i].cpu;
		for (reading.lane = 0; reading.lane < PP_LANES; reading.lane++) {
			if (rings->size[reading.lane])
				drain_ring(&rings->sets[i].rings[reading.lane], &reading);
		}
	}
	if (reason == PP_DRAIN_CHECKPOINT && watch->target->kind == PP_TARGET_CGROUP)
		feed_roster(watch->target, feed);
	memcpy(add_item(feed, PP_ITEM_TICK, 0, sizeof(tick)), &tick, sizeof(tick));
}

static int convert(struct pp_source *source, const void *item, size_t size,
		   const struct pp_stream *stream)
{
	return pp_events_worker_take(((struct events *)source)->worker, item, stream);
}

static void move_stacks(struct pp_source *source, struct pp_stacks *stacks)
{
	pp_events_worker_move_stacks(((struct events *)source)->worker, stacks);
}

const struct pp_source_ops pp_events_source = {
	.name = "events",
	.open = open_events,
	.start = start,
	.close = close_events,
	.drain = drain,
	.convert = convert,
	.move_stacks = move_stacks,
};
