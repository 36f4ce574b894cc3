// SPDX-License-Identifier: GPL-2.0-only
#include <malloc.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/progress.h"
#include "file/writer.h"
#include "record/cgroup.h"
#include "record/recorder.h"

/* Each poll preempts the target and finds cold caches, so a long run gets a coarser timeline. */
#define POLL_INTERVAL(elapsed) CLAMP((elapsed) / 200, 10 * PP_MSEC, 40 * PP_MSEC)
/* A checkpoint visits every task on the machine. Even a costly one comes once a second. */
#define CHECKPOINT_INTERVAL(cost) CLAMP(200 * (cost), 500 * PP_MSEC, 900 * PP_MSEC)
#define STACK_TABLE_LIMIT (6 << 20)
#define LARGE_BLOCK (256 << 10)
#define SPARE_HEAP (4 << 20)

const char *const pp_call_graph_names[] = { "dwarf", "fp", "none", NULL };

struct pp_recorder {
	struct pp_sink sink;
	struct pp_source *source;
	struct pp_feed *feed;
	GThread *worker;
	GAsyncQueue *ready;
	atomic_bool failed;

	/* The worker's. */
	struct pp_writer *writer;
	struct pp_sym *sym;
	struct pp_start start;
	struct utsname system;
	char *cgroup;
	uint64_t throttled_before;
	struct pp_recorder_result result;
};

static void complete_start(const struct pp_recorder *recorder, struct pp_record *record)
{
	struct pp_start start = recorder->start;

	start.event = record->start.event;
	start.features = record->start.features;
	start.period = record->start.period;
	start.realtime = pp_real_time(record->time);
	record->start = start;
}

static void tally(struct pp_recorder_result *result, const struct pp_levels *levels)
{
	uint64_t *sums[] = { &result->waiting, &result->serial, &result->parallel };

	for (uint32_t i = 0; i < levels->nr; i++)
		*sums[MIN(levels->levels[i].level, 2)] += levels->levels[i].ns;
}

static int put(struct pp_sink *sink, const struct pp_record *given)
{
	struct pp_recorder *recorder = (struct pp_recorder *)sink;
	struct pp_record record = *given;
	uint64_t throttled;
	int err;

	if (record.type == PP_REC_START) {
		complete_start(recorder, &record);
	} else if (record.type == PP_REC_LEVELS) {
		tally(&recorder->result, &record.levels);
	} else if (record.type == PP_REC_CHECKPOINT) {
		throttled = pp_cgroup_throttled(recorder->cgroup);
		record.checkpoint.cgroup_throttled =
			throttled - MIN(throttled, recorder->throttled_before);
		record.checkpoint.lost += pp_sym_unheard(recorder->sym);
	}
	if (record.type == PP_REC_CHECKPOINT || record.type == PP_REC_END) {
		err = pp_sym_put_names(recorder->sym, pp_writer_sink(recorder->writer), record.time,
				       record.type == PP_REC_END);
		if (err)
			return err;
	}
	recorder->result.records++;
	return pp_sink_put(pp_writer_sink(recorder->writer), &record);
}

/* A long run meets new stacks without end, so it forgets the old ones. */
static int renew_stacks(struct pp_recorder *recorder, struct pp_stream *stream)
{
	struct pp_source *source = recorder->source;
	struct pp_stacks *old = stream->stacks;
	int err = pp_writer_new_epoch(recorder->writer);

	stream->stacks = pp_stacks_new();
	if (source->ops->move_stacks)
		source->ops->move_stacks(source, stream->stacks);
	pp_sym_set_stacks(stream->sym, stream->stacks);
	pp_stacks_free(old);
	return err;
}

static void *work(void *data)
{
	struct pp_recorder *recorder = data;
	struct pp_stream stream = { .stacks = pp_stacks_new(), .sink = &recorder->sink };
	size_t size, kept = 0;
	const void *item;
	int err = 0;

	stream.sym = pp_sym_new(stream.stacks, &(struct pp_sym_options){ .live = true });
	recorder->sym = stream.sym;
	pp_sym_preload_kernel(stream.sym);
	g_async_queue_push(recorder->ready, recorder);
	while ((item = pp_feed_next(recorder->feed, &size))) {
		struct pp_source *source = recorder->source;

		err = err ?: source->ops->convert(source, item, size, &stream);
		if (!err && pp_stacks_bytes(stream.stacks) > 2 * kept + STACK_TABLE_LIMIT) {
			err = renew_stacks(recorder, &stream);
			kept = pp_stacks_bytes(stream.stacks);
		}
		if (err)
			recorder->failed = true;
	}
	pp_sym_free(stream.sym);
	pp_stacks_free(stream.stacks);
	return NULL;
}

struct pp_recorder *pp_recorder_new(int fd, const char *name)
{
	struct pp_recorder *recorder = g_new0(struct pp_recorder, 1);

	/* Left to itself, glibc soon puts even whole symbol tables in a heap that cannot shrink. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	mallopt(M_TRIM_THRESHOLD, SPARE_HEAP);
	recorder->sink.put = put;
	recorder->feed = pp_feed_new();
	recorder->writer = pp_writer_new(fd, name);
	recorder->ready = g_async_queue_new();
	/* Hundreds of runnable threads would starve us. This takes no more CPU time, only sooner. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	recorder->worker = g_thread_new("parprof-worker", work, recorder);
	return recorder;
}

void pp_recorder_wait_ready(struct pp_recorder *recorder)
{
	g_async_queue_push(recorder->ready, g_async_queue_pop(recorder->ready));
}

void pp_recorder_connect(struct pp_recorder *recorder, struct pp_source *source,
			 const struct pp_target *target, const struct pp_source_options *options)
{
	uname(&recorder->system);
	recorder->source = source;
	recorder->start = (struct pp_start){
		.source = source->ops->name,
		.target = target->name,
		.kernel = recorder->system.release,
		.call_graph = pp_call_graph_names[options->call_graph],
		.target_kind = target->kind,
		.cpus = pp_target_cpus(target),
	};
	if (target->kind == PP_TARGET_CGROUP)
		recorder->cgroup = g_strdup(target->name);
	else if (target->nr_pids)
		recorder->cgroup = pp_cgroup_of(target->pids[0]);
	recorder->throttled_before = pp_cgroup_throttled(recorder->cgroup);
}

static void drain(struct pp_recorder *recorder, enum pp_drain reason)
{
	recorder->source->ops->drain(recorder->source, reason, recorder->feed);
	pp_feed_flush(recorder->feed);
}

void pp_recorder_run(struct pp_recorder *recorder, struct pp_run *run)
{
	uint64_t now = pp_now(), start = now, checkpoint = now + CHECKPOINT_INTERVAL(0);
	bool full;

	do {
		now = pp_now();
		full = pp_feed_full(recorder->feed);
		if (now >= checkpoint) {
			uint64_t before = now;

			drain(recorder, PP_DRAIN_CHECKPOINT);
			now = pp_now();
			checkpoint = now + CHECKPOINT_INTERVAL(now - before);
		} else if (!full) {
			drain(recorder, PP_DRAIN_POLL);
		}
	} while (!recorder->failed && pp_run_wait(run, full ? -1 : recorder->source->fd,
						  now + POLL_INTERVAL(now - start)));
	recorder->source->command_exited = run->exited;
	drain(recorder, PP_DRAIN_FINAL);
}

struct pp_recorder_result pp_recorder_finish(struct pp_recorder *recorder)
{
	size_t total = pp_feed_backlog(recorder->feed), left;
	struct pp_recorder_result result;

	pp_feed_end(recorder->feed);
	while ((left = pp_feed_backlog(recorder->feed))) {
		pp_progress("Unwinding", total - MIN(left, total), total);
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
	pp_progress_clear();
	g_thread_join(recorder->worker);
	result = recorder->result;
	result.failed = recorder->failed;
	result.bytes = pp_writer_bytes(recorder->writer);
	pp_writer_free(recorder->writer);
	g_async_queue_unref(recorder->ready);
	pp_feed_free(recorder->feed);
	g_free(recorder->cgroup);
	g_free(recorder);
	return result;
}
