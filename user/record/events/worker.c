// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "perf/abi/order.h"
#include "perf/abi/stack.h"
#include "perf/replay/convert.h"
#include "record/events/elsewhere.h"
#include "record/events/existing.h"
#include "record/events/proc.h"
#include "record/events/worker.h"

/* How long after its timestamp a record may still reach its ring. */
#define LATENESS (10 * PP_MSEC)
/* How far to look ahead for the records that show what the threads were doing at the start. */
#define LOOKAHEAD (40 * PP_MSEC)

struct pp_events_worker {
	const struct pp_watch *watch;
	const struct pp_target *target;
	uint64_t threshold, realtime_offset;
	const struct pp_stream *stream; /* during a call */
	struct pp_order order;
	uint64_t last_fed; /* the time of the last record that went into it */
	struct pp_converter *converter;
	struct pp_elsewhere elsewhere;

	struct pp_residents *residents; /* until the replay begins */
	uint64_t surveyed; /* when /proc was last read */
	const struct pp_perf_event *event; /* that is being converted */
	GHashTable *execing; /* tids that have called exec and mapped nothing yet */
	uint64_t nr_hidden;
	bool over; /* the target has ended, and the present stays there */
};

struct pp_events_worker *pp_events_worker_new(const struct pp_watch *watch, uint64_t threshold)
{
	struct pp_events_worker *worker = g_new0(struct pp_events_worker, 1);

	worker->watch = watch;
	worker->target = watch->target;
	worker->threshold = threshold;
	worker->realtime_offset = g_get_real_time() * PP_USEC - pp_now();
	worker->residents = pp_residents_find(watch->target, watch->features & PP_HAS_WAIT_STACKS);
	worker->execing = g_hash_table_new(NULL, NULL);
	pp_elsewhere_init(&worker->elsewhere);
	return worker;
}

void pp_events_worker_free(struct pp_events_worker *worker)
{
	if (worker->converter)
		pp_converter_free(worker->converter);
	pp_order_clear(&worker->order);
	g_clear_pointer(&worker->residents, pp_residents_free);
	g_hash_table_unref(worker->execing);
	pp_elsewhere_clear(&worker->elsewhere);
	g_free(worker);
}

void pp_events_worker_move_stacks(struct pp_events_worker *worker, struct pp_stacks *stacks)
{
	if (worker->converter)
		pp_converter_move_stacks(worker->converter, stacks);
}

static bool parse(const struct pp_events_worker *worker, const struct pp_events_item *item,
		  struct pp_perf_event *event)
{
	enum pp_lane lane = item->kind == PP_LANE_WAITS ? PP_LANE_WAITS : PP_LANE_SAMPLES;

	/* Only samples differ between the lanes. */
	if (item->kind >= PP_LANES ||
	    !pp_perf_parse(item->data, &worker->watch->attrs[lane], event))
		return false;
	event->cpu = item->cpu;
	return event->pid != (uint32_t)worker->watch->self ||
	       event->header.type == PERF_RECORD_LOST;
}

static void discover(void *context, struct pp_task *task)
{
	struct pp_events_worker *worker = context;
	bool command = worker->target->kind == PP_TARGET_COMMAND;
	g_autofree char *known = pp_elsewhere_arrive(&worker->elsewhere, task->info.tid);
	struct pp_proc_thread thread;
	const char *comm = known;

	if (command && task->info.tid == (uint32_t)worker->target->pids[0])
		task->info.flags |= PP_THREAD_ROOT;
	if (worker->event->header.type == PERF_RECORD_COMM)
		comm = worker->event->comm;
	else if (!known && pp_proc_read_thread(task->info.tid, &thread))
		comm = thread.comm;
	pp_resident_identify(&worker->converter->tasks, task, comm, !command);
}

static void start(struct pp_events_worker *worker, uint64_t time)
{
	const struct pp_watch *watch = worker->watch;
	struct pp_converter_options options = {
		.threshold = worker->threshold,
		.follow_forks = true,
		.cpu_wide = pp_target_is_ambient(worker->target->kind),
		.wait_stacks = watch->features & PP_HAS_WAIT_STACKS,
		.context = worker,
		.discover = discover,
	};
	struct pp_record record = { .type = PP_REC_START, .time = time };

	record.start = (struct pp_start){
		.event = watch->leader.name,
		.features = watch->features,
		.period = watch->leader.period,
	};
	worker->converter =
		pp_converter_new(&options, worker->stream->sym, worker->stream->sink, time);
	pp_tasks_put(&worker->converter->tasks, &record);
	/* Nothing reports what the other threads of the process map. */
	if (worker->target->kind == PP_TARGET_THREADS)
		pp_resolver_poll_mappings(worker->stream->sym, false);
}

static void begin(struct pp_events_worker *worker)
{
	struct pp_initial_states *initial = pp_initial_new();
	struct pp_perf_event event;

	for (size_t i = 0; i < worker->order.nr; i++) {
		if (parse(worker, worker->order.heap[i].data, &event) &&
		    pp_target_has_cpu(worker->target, event.cpu))
			pp_initial_note(initial, &event);
	}
	pp_residents_join(worker->residents, worker->converter, initial);
	pp_initial_free(initial);
	g_clear_pointer(&worker->residents, pp_residents_free);
}

/* Nothing reports that a thread has moved to another cgroup; it only falls silent. */
static void take_roster(struct pp_events_worker *worker, const struct pp_events_item *item)
{
	g_autoptr(GPtrArray) tasks = pp_tasks_list(&worker->converter->tasks);
	g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
	const pid_t *tids = (const pid_t *)(item->data + 1);

	for (size_t i = 0; i < (item->size - sizeof(uint64_t)) / sizeof(pid_t); i++)
		g_hash_table_add(members, GINT_TO_POINTER(tids[i]));
	for (size_t i = 0; i < tasks->len; i++) {
		struct pp_task *task = tasks->pdata[i];

		if (task->seen < item->data[0] && !task->exiting &&
		    !g_hash_table_contains(members, GUINT_TO_POINTER(task->info.tid)))
			pp_convert_exit(worker->converter, task, PP_EXIT_LEFT);
	}
}

static void take_sample(struct pp_events_worker *worker, struct pp_perf_event *event)
{
	struct pp_task *task = pp_convert_sampled(worker->converter, event);
	const struct pp_value address = { PP_DATA_ADDRESS, event->sample.addr,
					  !!event->sample.addr };
	struct pp_sample sample = {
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
	sample.stack = pp_perf_stack(worker->stream->sym, PP_ARCH_HOST, event);
	pp_convert_sample(worker->converter, task, &sample);
}

/* The kernel takes a task's events away when it executes a program that gains privileges. */
static void watch_exec(struct pp_events_worker *worker, const struct pp_perf_event *event)
{
	void *tid = GUINT_TO_POINTER(event->tid);
	uint32_t type = event->header.type;

	if (type == PERF_RECORD_COMM && (event->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		g_hash_table_add(worker->execing, tid);
	else if (type == PERF_RECORD_MMAP2)
		g_hash_table_remove(worker->execing, tid);
	else if (type == PERF_RECORD_EXIT && g_hash_table_remove(worker->execing, tid))
		worker->nr_hidden += !pp_target_is_ambient(worker->target->kind);
}

static bool has_ended(const struct pp_events_worker *worker)
{
	const struct pp_tasks *tasks = &worker->converter->tasks;

	if (pp_target_is_ambient(worker->target->kind) || worker->nr_hidden)
		return false;
	if (worker->target->kind == PP_TARGET_COMMAND)
		return !pp_tasks_count_threads(tasks, worker->target->pids[0]);
	return !g_hash_table_size(tasks->by_tid);
}

static void take_event(struct pp_events_worker *worker, struct pp_perf_event *event,
		       enum pp_lane lane)
{
	struct pp_converter *converter = worker->converter;

	if (!pp_target_has_cpu(worker->target, event->cpu) &&
	    pp_elsewhere_take(&worker->elsewhere, converter, event))
		return;
	worker->event = event;
	pp_resolver_set_time(worker->stream->sym, event->time);
	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		if (lane == PP_LANE_WAITS)
			pp_convert_wait_sample(converter, event);
		else
			take_sample(worker, event);
		return;
	case PERF_RECORD_LOST:
		converter->totals.lost += event->lost;
		pp_convert_loss(converter, event, lane == PP_LANE_SAMPLES);
		return;
	case PERF_RECORD_THROTTLE:
		converter->totals.throttles++;
		return;
	case PERF_RECORD_MMAP2:
		event->mapping.seen_ns = event->time + worker->realtime_offset;
		break;
	default:
		break;
	}
	watch_exec(worker, event);
	pp_convert_event(converter, event);
	if (event->header.type == PERF_RECORD_EXIT)
		worker->over = has_ended(worker);
}

static void replay_up_to(struct pp_events_worker *worker, uint64_t limit)
{
	const struct pp_order_item *queued;
	struct pp_perf_event event;

	while ((queued = pp_order_next(&worker->order, limit))) {
		const struct pp_events_item *item = queued->data;

		if (worker->over)
			continue;
		if (item->kind == PP_ITEM_ROSTER)
			take_roster(worker, item);
		else if (item->kind == PP_ITEM_OVERFLOW)
			pp_resolver_lose_mappings(worker->stream->sym, 0, item->data[0]);
		else if (parse(worker, item, &event))
			take_event(worker, &event, item->kind);
	}
	worker->event = NULL;
	if (!worker->over)
		pp_convert_advance(worker->converter, limit);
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

static void finish(struct pp_events_worker *worker, const struct pp_checkpoint *totals)
{
	struct pp_converter *converter = worker->converter;
	struct pp_record end = { .type = PP_REC_END, .time = converter->replay.now.time };

	if (totals->lost > converter->totals.lost)
		add_unreported_loss(converter, totals->lost);
	converter->totals.enabled = totals->enabled;
	converter->totals.active = totals->active;
	put_count(converter, "Waits whose stacks were dropped, since switches came too fast",
		  converter->options.wait_stacks ? converter->stackless : 0);
	put_count(converter,
		  "Set-user-ID or unreadable programs, which the kernel hides from this source",
		  worker->nr_hidden);
	put_count(converter,
		  "Threads of the user that are left out, since only root may watch them",
		  worker->watch->nr_refused);
	pp_convert_checkpoint(converter, true);
	pp_tasks_put(&converter->tasks, &end);
}

static void take_tick(struct pp_events_worker *worker, const struct pp_events_tick *tick)
{
	uint64_t limit = tick->time - (tick->reason == PP_DRAIN_FINAL ? 0 : LATENESS);
	const struct pp_order *order = &worker->order;

	if (!worker->converter && worker->target->kind != PP_TARGET_COMMAND) {
		start(worker, worker->watch->start);
		pp_residents_add(worker->residents, &worker->converter->tasks,
				 worker->stream->stacks);
		worker->surveyed = pp_now();
	}
	/* A command starts with its first record, which its exec writes. */
	if (!worker->converter) {
		if (tick->reason != PP_DRAIN_FINAL && (!order->nr || order->heap[0].time > limit))
			return;
		start(worker, order->nr ? order->heap[0].time : limit);
	}
	if (worker->residents) {
		if (tick->reason != PP_DRAIN_FINAL && limit < worker->surveyed + LOOKAHEAD)
			return;
		begin(worker);
	}
	replay_up_to(worker, limit);
	if (worker->converter->options.wait_stacks && !worker->over &&
	    tick->reason != PP_DRAIN_FINAL && limit - worker->surveyed > LOOKAHEAD) {
		pp_residents_recover_stacks(worker->converter, worker->stream->stacks);
		worker->surveyed = limit;
	}
	if (tick->reason == PP_DRAIN_FINAL)
		finish(worker, &tick->totals);
	else if (tick->reason == PP_DRAIN_CHECKPOINT)
		pp_convert_checkpoint(worker->converter, false);
}

int pp_events_worker_take(struct pp_events_worker *worker, const struct pp_events_item *item,
			  const struct pp_stream *stream)
{
	uint32_t size = sizeof(*item) + item->size;
	struct pp_perf_event event;

	worker->stream = stream;
	if (item->kind == PP_ITEM_TICK)
		take_tick(worker, (const struct pp_events_tick *)item->data);
	else if (item->kind ==
		 PP_ITEM_ROSTER) /* late, so that exits during its making come first */
		pp_order_add(&worker->order, item->data[0] + LOOKAHEAD, item, size);
	else if (item->kind == PP_ITEM_OVERFLOW)
		pp_order_add(&worker->order, worker->last_fed, item, size);
	else if (parse(worker, item, &event))
		pp_order_add(&worker->order, worker->last_fed = event.time, item, size);
	return worker->converter ? worker->converter->tasks.err : 0;
}
