// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/progress.h"
#include "file/writer.h"
#include "record/late_names.h"
#include "record/recorder.h"
#include "record/target/cgroup.h"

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
	struct pp_output *output;
	struct pp_run *run;
	struct pp_source *source;
	struct pp_feed *feed;
	GThread *worker;
	GAsyncQueue *ready;
	atomic_bool failed;

	/* Each is set before the other thread has a use for it. */
	pthread_t worker_id;
	pid_t witness;
	uint64_t cpu_before;
	uint32_t end_flags;

	/* The worker's. */
	struct pp_writer *writer;
	struct pp_resolver *sym;
	struct pp_start start;
	struct utsname system;
	char *cgroup;
	uint64_t throttled_before;
	uint32_t witness_thread;
	bool kernel_only, has_data;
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

static uint64_t own_cpu_time(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &ts);
	return ts.tv_sec * PP_SEC + ts.tv_nsec;
}

/* Our idle helper is in the system and may be in a cgroup, but is no part of their work. */
static bool is_of_witness(struct pp_recorder *recorder, const struct pp_record *record)
{
	if (record->type == PP_REC_THREAD && record->info.change == PP_THREAD_ATTACHED &&
	    recorder->witness && record->info.pid == (uint32_t)recorder->witness)
		recorder->witness_thread = record->thread;
	return record->thread && record->thread == recorder->witness_thread;
}

/*
 * @type has been written. An earlier file gives way only to data, which reaches the new one with a
 * checkpoint.
 */
static int commit_once_worthwhile(struct pp_recorder *recorder, enum pp_record_type type)
{
	int err;

	recorder->has_data |= type == PP_REC_THREAD || type == PP_REC_LEVELS;
	if (recorder->result.kept ||
	    (recorder->output->replaces && !(recorder->has_data && type == PP_REC_CHECKPOINT)))
		return 0;
	err = pp_output_commit(recorder->output, true);
	recorder->result.kept = !err;
	return err;
}

static int note_kernel_only(struct pp_recorder *recorder, uint64_t time)
{
	const struct pp_record note = {
		.type = PP_REC_NOTE,
		.time = time,
		.note.text =
			"Only kernel code was sampled, so time in user code goes to the kernel code around it.",
	};

	return pp_sink_put(pp_writer_sink(recorder->writer), &note);
}

static int put(struct pp_sink *sink, const struct pp_record *given)
{
	struct pp_recorder *recorder = (struct pp_recorder *)sink;
	struct pp_record record = *given;
	uint64_t throttled;
	int err;

	if (is_of_witness(recorder, &record))
		return 0;
	if (record.type == PP_REC_START) {
		complete_start(recorder, &record);
	} else if (record.type == PP_REC_LEVELS) {
		tally(&recorder->result, &record.levels);
	} else if (record.type == PP_REC_CHECKPOINT) {
		throttled = pp_cgroup_throttled(recorder->cgroup);
		record.checkpoint.cgroup_throttled =
			throttled - MIN(throttled, recorder->throttled_before);
		record.checkpoint.lost += pp_resolver_unreported(recorder->sym);
		record.checkpoint.recorder_cpu = own_cpu_time() - recorder->cpu_before;
	} else if (record.type == PP_REC_END) {
		record.end.flags |= recorder->end_flags;
	}
	if (record.type == PP_REC_CHECKPOINT || record.type == PP_REC_END) {
		err = pp_put_late_names(recorder->sym, pp_writer_sink(recorder->writer), &record);
		if (err)
			return err;
	}
	recorder->result.records++;
	err = pp_sink_put(pp_writer_sink(recorder->writer), &record);
	if (!err && record.type == PP_REC_START && recorder->kernel_only)
		err = note_kernel_only(recorder, record.time);
	return err ?: commit_once_worthwhile(recorder, record.type);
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
	pp_resolver_set_stacks(stream->sym, stream->stacks);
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

	recorder->worker_id = pthread_self();
	stream.sym = pp_resolver_new(stream.stacks, &(struct pp_resolver_options){ .live = true });
	recorder->sym = stream.sym;
	pp_resolver_preload_kernel(stream.sym);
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
	pp_resolver_free(stream.sym);
	pp_stacks_free(stream.stacks);
	return NULL;
}

struct pp_recorder *pp_recorder_new(struct pp_output *output, struct pp_run *run)
{
	struct pp_recorder *recorder = g_new0(struct pp_recorder, 1);

	/* Left to itself, glibc soon puts even whole symbol tables in a heap that cannot shrink. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	mallopt(M_TRIM_THRESHOLD, SPARE_HEAP);
	recorder->sink.put = put;
	recorder->output = output;
	recorder->run = run;
	recorder->witness = run->signals.witness;
	recorder->feed = pp_feed_new();
	recorder->writer = pp_writer_new(output->fd, output->path);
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
		.target_kind = target->typed ? PP_TARGET_COMMAND : target->kind,
		.cpus = pp_target_cpus(target),
	};
	recorder->kernel_only = options->exclude_user;
	pp_argv_keep(&recorder->start, target->typed, options->argv);
	if (target->kind == PP_TARGET_CGROUP)
		recorder->cgroup = g_strdup(target->name);
	else if (target->nr_pids)
		recorder->cgroup = pp_cgroup_of(target->pids[0]);
}

static void drain(struct pp_recorder *recorder, enum pp_drain reason)
{
	recorder->source->ops->drain(recorder->source, reason, recorder->feed);
	pp_feed_flush(recorder->feed);
}

void pp_recorder_run(struct pp_recorder *recorder)
{
	uint64_t now = pp_now(), start = now, checkpoint = now + CHECKPOINT_INTERVAL(0);
	struct pp_run *run = recorder->run;
	bool full;

	recorder->throttled_before = pp_cgroup_throttled(recorder->cgroup);
	recorder->cpu_before = own_cpu_time();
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
	if (!recorder->failed && pp_run_command_runs_on(run))
		recorder->end_flags = PP_END_COMMAND_RAN_ON;
	drain(recorder, PP_DRAIN_FINAL);
}

static void do_nothing(int number)
{
}

/* The worker is stuck in write(). A signal restarts that call, which then finds /dev/null. */
static void abandon_output(struct pp_recorder *recorder)
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	pp_error("nothing is reading %s, so the end of the recording is lost; record to a file",
		 recorder->output->path);
	recorder->failed = true;
	dup3(nowhere, recorder->output->fd, O_CLOEXEC);
	close(nowhere);
	signal(SIGURG, do_nothing);
	pthread_kill(recorder->worker_id, SIGURG);
}

struct pp_recorder_result pp_recorder_finish(struct pp_recorder *recorder)
{
	size_t total = pp_feed_backlog(recorder->feed), left;
	struct pp_recorder_result result;

	pp_feed_end(recorder->feed);
	while ((left = pp_feed_backlog(recorder->feed))) {
		pp_progress("Unwinding", total - MIN(left, total), total);
		g_usleep(G_TIME_SPAN_MILLISECOND);
		if (!recorder->failed &&
		    !pp_run_wait_writable(recorder->run, recorder->output->fd) &&
		    pp_feed_backlog(recorder->feed) == left)
			abandon_output(recorder);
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
