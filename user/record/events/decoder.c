// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "perf/abi/order.h"
#include "perf/abi/stack.h"
#include "perf/replay/convert.h"
#include "record/events/decoder.h"
#include "record/events/existing.h"
#include "record/events/snapshot.h"

/* How long after its timestamp a record may still reach its ring. */
#define LATENESS (10 * PP_MSEC)
/* How far to look ahead for the records that show what the threads were doing at the start. */
#define LOOKAHEAD (40 * PP_MSEC)

struct events_decoder {
	struct pp_item_decoder base;
	const struct pp_watch *watch;
	const struct pp_target *target;
	uint64_t threshold, realtime_offset;
	const struct pp_stream *stream; /* during a call */
	struct pp_order order;
	uint64_t last_time; /* the time of the last record that went into it */
	struct pp_converter *converter;
	GHashTable *outside_comms; /* by tid, with -C; /proc may already show a later name */

	struct pp_existing *existing; /* until the replay begins */
	uint64_t proc_read_at; /* when /proc was last read */
	const struct pp_perf_event *event; /* that is being converted */
	GHashTable *execing; /* tids that have called exec and mapped nothing yet */
	uint64_t nr_hidden;
	bool over; /* the target has ended, and the present stays there */
};

static void free_decoder(struct pp_item_decoder *base)
{
	struct events_decoder *decoder = (struct events_decoder *)base;

	if (decoder->converter)
		pp_converter_free(decoder->converter);
	pp_order_clear(&decoder->order);
	g_clear_pointer(&decoder->existing, pp_existing_free);
	g_hash_table_unref(decoder->execing);
	g_hash_table_unref(decoder->outside_comms);
	g_free(decoder);
}

static void move_stacks(struct pp_item_decoder *base, struct pp_stacks *stacks)
{
	struct events_decoder *decoder = (struct events_decoder *)base;

	if (decoder->converter)
		pp_converter_move_stacks(decoder->converter, stacks);
}

static bool parse(const struct events_decoder *decoder, const struct pp_events_item *item,
		  struct pp_perf_event *event)
{
	enum pp_ring_kind kind = item->kind == PP_RING_WAITS ? PP_RING_WAITS : PP_RING_SAMPLES;

	/* Only samples differ between the rings. */
	if (item->kind >= PP_RING_KINDS ||
	    !pp_perf_parse(item->data, &decoder->watch->attrs[kind], event))
		return false;
	event->cpu = item->cpu;
	return event->pid != (uint32_t)decoder->watch->self ||
	       event->header.type == PERF_RECORD_LOST;
}

static void discover(void *context, struct pp_task *task)
{
	struct events_decoder *decoder = context;
	bool command = decoder->target->kind == PP_TARGET_COMMAND;
	g_autofree void *known = NULL;
	struct pp_proc_thread thread;
	const char *comm;

	g_hash_table_steal_extended(decoder->outside_comms, GUINT_TO_POINTER(task->info.tid), NULL,
				    &known);
	comm = known;
	if (command && task->info.tid == (uint32_t)decoder->target->pids[0])
		task->info.flags |= PP_THREAD_ROOT;
	if (decoder->event->header.type == PERF_RECORD_COMM)
		comm = decoder->event->comm;
	else if (!known && pp_proc_read_thread(task->info.tid, &thread))
		comm = thread.comm;
	pp_existing_identify(&decoder->converter->tasks, task, comm, !command);
}

static void start(struct events_decoder *decoder, uint64_t time)
{
	const struct pp_watch *watch = decoder->watch;
	struct pp_converter_options options = {
		.threshold = decoder->threshold,
		.follow_forks = true,
		.cpu_wide = pp_target_is_ambient(decoder->target->kind),
		.wait_stacks = watch->features & PP_HAS_WAIT_STACKS,
		.context = decoder,
		.discover = discover,
	};
	struct pp_record record = { .type = PP_REC_START, .time = time };

	record.start = (struct pp_start){
		.event = watch->leader.name,
		.features = watch->features,
		.period = watch->leader.period,
	};
	decoder->converter =
		pp_converter_new(&options, decoder->stream->resolver, decoder->stream->sink, time);
	pp_tasks_put(&decoder->converter->tasks, &record);
}

static void begin(struct events_decoder *decoder)
{
	struct pp_initial_states *initial = pp_initial_new();
	struct pp_perf_event event;

	for (size_t i = 0; i < decoder->order.nr; i++) {
		if (parse(decoder, decoder->order.heap[i].data, &event) &&
		    pp_target_has_cpu(decoder->target, event.cpu))
			pp_initial_note(initial, &event);
	}
	pp_existing_join(decoder->existing, decoder->converter, initial);
	pp_initial_free(initial);
	g_clear_pointer(&decoder->existing, pp_existing_free);
}

/* Nothing reports that a thread has moved to another cgroup; it only falls silent. */
static void take_members(struct events_decoder *decoder, const struct pp_events_item *item)
{
	g_autoptr(GPtrArray) tasks = pp_tasks_list(&decoder->converter->tasks);
	g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
	const pid_t *tids = (const pid_t *)(item->data + 1);

	for (size_t i = 0; i < (item->size - sizeof(uint64_t)) / sizeof(pid_t); i++)
		g_hash_table_add(members, GINT_TO_POINTER(tids[i]));
	for (size_t i = 0; i < tasks->len; i++) {
		struct pp_task *task = tasks->pdata[i];

		if (task->seen < item->data[0] && !task->exiting &&
		    !g_hash_table_contains(members, GUINT_TO_POINTER(task->info.tid)))
			pp_convert_exit(decoder->converter, task, PP_EXIT_LEFT);
	}
}

static void take_sample(struct events_decoder *decoder, struct pp_perf_event *event)
{
	struct pp_task *task = pp_convert_sampled(decoder->converter, event);
	const struct pp_value address = { PP_DATA_ADDRESS, event->sample.addr,
					  !!event->sample.addr };
	struct pp_cpu_sample sample = {
		.period = event->attr->freq ? event->sample.period : event->attr->sample_period,
		.cpu = event->cpu,
		.nr_values = !!(event->attr->sample_type & PERF_SAMPLE_ADDR),
		.values = &address,
	};

	if (!task)
		return;
	/* A counter's interrupt can arrive just after the thread has entered the excluded kernel. */
	if (event->attr->exclude_kernel && pp_perf_cpumode(event) == PERF_RECORD_MISC_KERNEL)
		event->sample.ip = 0;
	sample.stack = pp_perf_stack(decoder->stream->resolver, PP_ARCH_HOST, event);
	pp_convert_sample(decoder->converter, task, &sample);
}

/* The kernel takes a task's events away when it executes a program that gains privileges. */
static void watch_exec(struct events_decoder *decoder, const struct pp_perf_event *event)
{
	void *tid = GUINT_TO_POINTER(event->tid);
	uint32_t type = event->header.type;

	if (type == PERF_RECORD_COMM && (event->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		g_hash_table_add(decoder->execing, tid);
	else if (type == PERF_RECORD_MMAP2)
		g_hash_table_remove(decoder->execing, tid);
	else if (type == PERF_RECORD_EXIT && g_hash_table_remove(decoder->execing, tid))
		decoder->nr_hidden += !pp_target_is_ambient(decoder->target->kind);
}

static bool has_ended(const struct events_decoder *decoder)
{
	const struct pp_tasks *tasks = &decoder->converter->tasks;

	if (pp_target_is_ambient(decoder->target->kind) || decoder->nr_hidden)
		return false;
	if (decoder->target->kind == PP_TARGET_COMMAND)
		return !pp_tasks_count_threads(tasks, decoder->target->pids[0]);
	return !g_hash_table_size(tasks->by_tid);
}

static void set_comm(GHashTable *comms, uint32_t tid, const char *comm)
{
	g_hash_table_insert(comms, GUINT_TO_POINTER(tid), g_strdup(comm));
}

static void inherit_comm(GHashTable *comms, const struct pp_perf_event *event)
{
	const char *comm = g_hash_table_lookup(comms, GUINT_TO_POINTER(event->parent.tid));
	struct pp_proc_thread parent;

	if (!comm && pp_proc_read_thread(event->parent.tid, &parent))
		comm = parent.comm;
	set_comm(comms, event->tid, comm);
}

/*
 * With -C: takes a record of another CPU. A thread that shows up there has left the target, though
 * its process may not have. Returns false if the record matters as it would on a chosen CPU.
 */
static bool take_from_other_cpu(GHashTable *comms, struct pp_converter *converter,
				const struct pp_perf_event *event)
{
	struct pp_task *task = pp_tasks_find(&converter->tasks, event->tid);

	switch (event->header.type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!task)
			break;
		if (!task->exiting)
			set_comm(comms, event->tid, task->info.comm);
		pp_convert_advance(converter, event->time);
		pp_convert_exit(converter, task, PP_EXIT_LEFT);
		break;
	case PERF_RECORD_FORK:
		inherit_comm(comms, event);
		break;
	case PERF_RECORD_COMM:
		set_comm(comms, event->tid, event->comm);
		break;
	case PERF_RECORD_EXIT:
		g_hash_table_remove(comms, GUINT_TO_POINTER(event->tid));
		break;
	case PERF_RECORD_MMAP2:
		return !pp_tasks_count_threads(&converter->tasks, event->pid);
	default:
		return false;
	}
	return true;
}

static void take_event(struct events_decoder *decoder, struct pp_perf_event *event,
		       enum pp_ring_kind kind)
{
	struct pp_converter *converter = decoder->converter;

	if (!pp_target_has_cpu(decoder->target, event->cpu) &&
	    take_from_other_cpu(decoder->outside_comms, converter, event))
		return;
	decoder->event = event;
	pp_resolver_set_time(decoder->stream->resolver, event->time);
	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		if (kind == PP_RING_WAITS)
			pp_convert_wait_sample(converter, event);
		else
			take_sample(decoder, event);
		return;
	case PERF_RECORD_LOST:
		converter->totals.lost += event->lost;
		pp_convert_loss(converter, event, kind == PP_RING_SAMPLES);
		return;
	case PERF_RECORD_THROTTLE:
		converter->totals.throttles++;
		return;
	case PERF_RECORD_MMAP2:
		event->mapping.seen_ns = event->time + decoder->realtime_offset;
		break;
	default:
		break;
	}
	watch_exec(decoder, event);
	pp_convert_event(converter, event);
	if (event->header.type == PERF_RECORD_EXIT)
		decoder->over = has_ended(decoder);
}

static void replay_up_to(struct events_decoder *decoder, uint64_t limit)
{
	const struct pp_order_item *queued;
	struct pp_perf_event event;

	while ((queued = pp_order_next(&decoder->order, limit))) {
		const struct pp_events_item *item = queued->data;

		if (decoder->over)
			continue;
		if (item->kind == PP_ITEM_MEMBERS)
			take_members(decoder, item);
		else if (item->kind == PP_ITEM_OVERFLOW)
			pp_resolver_lose_mappings(decoder->stream->resolver, 0, item->data[0]);
		else if (parse(decoder, item, &event))
			take_event(decoder, &event, item->kind);
	}
	decoder->event = NULL;
	if (!decoder->over)
		pp_convert_advance(decoder->converter, limit);
}

static void put_count(struct pp_converter *converter, const char *what, uint64_t count)
{
	g_autofree char *text = g_strdup_printf("%s: %" PRIu64 ".", what, count);
	struct pp_record record = { PP_REC_NOTE, 0, converter->replay.now.time, .note.text = text };

	if (count)
		pp_tasks_put(&converter->tasks, &record);
}

/* A LOST record is written only when another follows it. Whoever seems to run may have stopped. */
static void add_unreported_loss(struct pp_converter *converter, uint64_t total)
{
	g_autoptr(GPtrArray) tasks = pp_tasks_list(&converter->tasks);

	converter->totals.lost = total;
	for (size_t i = 0; i < tasks->len; i++) {
		struct pp_task *task = tasks->pdata[i];

		task->sched.clocks.lost += task->sched.state == PP_STATE_RUNNING;
	}
}

static void finish(struct events_decoder *decoder, const struct pp_checkpoint *totals)
{
	struct pp_converter *converter = decoder->converter;
	struct pp_record end = { .type = PP_REC_END, .time = converter->replay.now.time };

	if (totals->lost > converter->totals.lost)
		add_unreported_loss(converter, totals->lost);
	converter->totals.enabled = totals->enabled;
	converter->totals.active = totals->active;
	put_count(converter, "Waits whose stacks were dropped, since switches came too fast",
		  converter->options.wait_stacks ? converter->stackless : 0);
	put_count(converter,
		  "Set-user-ID or unreadable programs, which the kernel hides from this source",
		  decoder->nr_hidden);
	put_count(converter,
		  "Threads of the user that are left out, since only root may watch them",
		  decoder->watch->nr_refused);
	pp_convert_checkpoint(converter, true);
	pp_tasks_put(&converter->tasks, &end);
}

static void take_round(struct events_decoder *decoder, const struct pp_events_round *round)
{
	uint64_t limit = round->time - (round->reason == PP_DRAIN_FINAL ? 0 : LATENESS);
	const struct pp_order *order = &decoder->order;

	if (!decoder->converter && decoder->target->kind != PP_TARGET_COMMAND) {
		start(decoder, decoder->watch->start);
		pp_existing_add(decoder->existing, &decoder->converter->tasks,
				decoder->stream->stacks);
		decoder->proc_read_at = pp_now();
	}
	/* A command starts with its first record, which its exec writes. */
	if (!decoder->converter) {
		if (round->reason != PP_DRAIN_FINAL && (!order->nr || order->heap[0].time > limit))
			return;
		start(decoder, order->nr ? order->heap[0].time : limit);
	}
	if (decoder->existing) {
		if (round->reason != PP_DRAIN_FINAL && limit < decoder->proc_read_at + LOOKAHEAD)
			return;
		begin(decoder);
	}
	replay_up_to(decoder, limit);
	if (decoder->converter->options.wait_stacks && !decoder->over &&
	    round->reason != PP_DRAIN_FINAL && limit - decoder->proc_read_at > LOOKAHEAD) {
		pp_existing_recover_stacks(decoder->converter, decoder->stream->stacks);
		decoder->proc_read_at = limit;
	}
	if (round->reason == PP_DRAIN_FINAL)
		finish(decoder, &round->totals);
	else if (round->reason == PP_DRAIN_CHECKPOINT)
		pp_convert_checkpoint(decoder->converter, false);
}

static int decode(struct pp_item_decoder *base, const void *data, size_t size,
		  const struct pp_stream *stream)
{
	struct events_decoder *decoder = (struct events_decoder *)base;
	const struct pp_events_item *item = data;
	struct pp_perf_event event;

	decoder->stream = stream;
	if (item->kind == PP_ITEM_ROUND)
		take_round(decoder, (const struct pp_events_round *)item->data);
	else if (item->kind == PP_ITEM_MEMBERS) /* late, so that exits meanwhile come first */
		pp_order_add(&decoder->order, item->data[0] + LOOKAHEAD, item, size);
	else if (item->kind == PP_ITEM_OVERFLOW)
		pp_order_add(&decoder->order, decoder->last_time, item, size);
	else if (parse(decoder, item, &event))
		pp_order_add(&decoder->order, decoder->last_time = event.time, item, size);
	return decoder->converter ? decoder->converter->tasks.err : 0;
}

struct pp_item_decoder *pp_events_decoder_new(const struct pp_watch *watch, uint64_t threshold)
{
	struct events_decoder *decoder = g_new0(struct events_decoder, 1);

	decoder->base = (struct pp_item_decoder){ decode, move_stacks, free_decoder };
	decoder->watch = watch;
	decoder->target = watch->target;
	decoder->threshold = threshold;
	decoder->realtime_offset = g_get_real_time() * PP_USEC - pp_now();
	decoder->existing = pp_existing_find(watch->target, watch->features & PP_HAS_WAIT_STACKS);
	decoder->execing = g_hash_table_new(NULL, NULL);
	decoder->outside_comms = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return &decoder->base;
}
