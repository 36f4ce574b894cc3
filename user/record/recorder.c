// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/progress.h"
#include "record/recorder.h"

/* Each poll preempts the target and finds cold caches, so a long run gets a coarser timeline. */
#define POLL_INTERVAL(elapsed) CLAMP((elapsed) / 200, 10 * PP_MSEC, 40 * PP_MSEC)
/* A checkpoint visits every task on the machine. Even a costly one comes once a second. */
#define CHECKPOINT_INTERVAL(cost) CLAMP(200 * (cost), 500 * PP_MSEC, 900 * PP_MSEC)
#define LARGE_BLOCK (256 << 10)
#define SPARE_HEAP (4 << 20)

struct pp_recorder {
	struct pp_pipeline
		pipeline; /* the main thread sets its fields before the worker needs them */
	struct pp_output *output;
	struct pp_run *run;
	struct pp_source *source;
	struct pp_queue *queue;
	GThread *worker;
	pthread_t worker_id;
	GAsyncQueue *ready;
	atomic_bool failed;
};

static void *work(void *data)
{
	struct pp_recorder *recorder = data;
	const void *item;
	size_t size;
	int err = 0;

	recorder->worker_id = pthread_self();
	pp_resolver_preload(recorder->pipeline.stream.resolver);
	g_async_queue_push(recorder->ready, recorder);
	while ((item = pp_queue_next(recorder->queue, &size))) {
		err = err   ?:
			      pp_pipeline_push(&recorder->pipeline, recorder->source->decoder, item,
					       size);
		if (err)
			recorder->failed = true;
	}
	pp_pipeline_clear(&recorder->pipeline);
	return NULL;
}

struct pp_recorder *pp_recorder_new(struct pp_output *output, struct pp_run *run)
{
	struct pp_recorder *recorder = g_new0(struct pp_recorder, 1);

	/* Left to itself, glibc soon puts even whole symbol tables in a heap that cannot shrink. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	mallopt(M_TRIM_THRESHOLD, SPARE_HEAP);
	pp_pipeline_init(&recorder->pipeline, output);
	recorder->output = output;
	recorder->run = run;
	recorder->pipeline.helper = run->signals.helper;
	recorder->queue = pp_queue_new();
	recorder->ready = g_async_queue_new();
	/* Hundreds of runnable threads would starve us. This takes no more CPU time, only sooner. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	recorder->worker = g_thread_new("parprof-worker", work, recorder);
	return recorder;
}

void pp_recorder_connect(struct pp_recorder *recorder, struct pp_source *source,
			 const struct pp_target *target, const struct pp_source_options *options)
{
	g_async_queue_pop(recorder->ready);
	recorder->source = source;
	pp_pipeline_describe(&recorder->pipeline, source->ops->name, target, options);
}

static void drain(struct pp_recorder *recorder, enum pp_drain reason)
{
	recorder->source->ops->drain(recorder->source, reason, recorder->queue);
	pp_queue_flush(recorder->queue);
}

void pp_recorder_run(struct pp_recorder *recorder)
{
	uint64_t now = pp_now(), start = now, checkpoint = now + CHECKPOINT_INTERVAL(0);
	struct pp_run *run = recorder->run;
	bool full;

	pp_pipeline_begin(&recorder->pipeline);
	do {
		now = pp_now();
		full = pp_queue_full(recorder->queue);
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
		recorder->pipeline.end_flags = PP_END_COMMAND_RAN_ON;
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

struct pp_recording_totals pp_recorder_finish(struct pp_recorder *recorder)
{
	size_t total = pp_queue_backlog(recorder->queue), left;
	struct pp_recording_totals result;

	pp_queue_end(recorder->queue);
	while ((left = pp_queue_backlog(recorder->queue))) {
		pp_progress("Unwinding", pp_less(total, left), total);
		g_usleep(G_TIME_SPAN_MILLISECOND);
		if (!recorder->failed &&
		    !pp_run_wait_writable(recorder->run, recorder->output->fd) &&
		    pp_queue_backlog(recorder->queue) == left)
			abandon_output(recorder);
	}
	pp_progress_clear();
	g_thread_join(recorder->worker);
	result = recorder->pipeline.totals;
	result.failed = recorder->failed;
	g_async_queue_unref(recorder->ready);
	pp_queue_free(recorder->queue);
	g_free(recorder);
	return result;
}
