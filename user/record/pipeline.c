// SPDX-License-Identifier: GPL-2.0-only
#include <sys/utsname.h>

#include "base/clock.h"
#include "record/pipeline.h"
#include "record/target/cgroup.h"

#define STACK_TABLE_LIMIT (6 << 20)

const char *const pp_call_graph_names[] = { "dwarf", "fp", "none", NULL };

struct late_name_sink {
	struct pp_name_sink namer;
	struct pp_sink *sink;
	uint64_t time;
	int err;
};

static void put_late(struct pp_name_sink *namer, struct pp_record *record)
{
	struct late_name_sink *output = (struct late_name_sink *)namer;

	record->time = output->time;
	output->err = output->err ?: pp_sink_put(output->sink, record);
}

static void put_name(struct pp_name_sink *namer, uint32_t ticket, const struct pp_stack *stack)
{
	put_late(namer, &(struct pp_record){ .type = PP_REC_NAME, .name = { ticket, stack } });
}

static void put_note(struct pp_name_sink *namer, const char *text)
{
	put_late(namer, &(struct pp_record){ .type = PP_REC_NOTE, .note.text = text });
}

/* For frames whose names became known after they were written. */
static int put_late_names(struct pp_resolver *resolver, struct pp_sink *sink,
			  const struct pp_record *next)
{
	struct late_name_sink output = { { put_name, put_note }, .sink = sink, .time = next->time };

	pp_resolver_put_names(resolver, &output.namer, next->type == PP_REC_END);
	return output.err;
}

static uint64_t own_cpu_time(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &ts);
	return pp_timespec_ns(ts);
}

static void complete_start(const struct pp_pipeline *pipeline, struct pp_record *record)
{
	struct pp_start start = pipeline->start;

	start.event = record->start.event;
	start.features = record->start.features;
	start.period = record->start.period;
	start.realtime = pp_real_time(record->time);
	record->start = start;
}

static void tally(struct pp_recording_totals *result, const struct pp_levels *levels)
{
	uint64_t *sums[] = { &result->waiting, &result->serial, &result->parallel };

	for (uint32_t i = 0; i < levels->nr; i++)
		*sums[MIN(levels->levels[i].level, 2)] += levels->levels[i].ns;
}

/* Our idle helper is in the system and may be in a cgroup, but is no part of their work. */
static bool is_of_helper(struct pp_pipeline *pipeline, const struct pp_record *record)
{
	if (record->type == PP_REC_THREAD && record->info.change == PP_THREAD_ATTACHED &&
	    pipeline->helper && record->info.pid == (uint32_t)pipeline->helper)
		pipeline->helper_thread = record->thread;
	return record->thread && record->thread == pipeline->helper_thread;
}

/*
 * @type has been written. An earlier file gives way only to data, which reaches the new one with a
 * checkpoint.
 */
static int commit_once_worthwhile(struct pp_pipeline *pipeline, enum pp_record_type type)
{
	int err;

	pipeline->has_data |= type == PP_REC_THREAD || type == PP_REC_LEVELS;
	if (pipeline->totals.kept ||
	    (pipeline->output->replaces && !(pipeline->has_data && type == PP_REC_CHECKPOINT)))
		return 0;
	err = pp_output_commit(pipeline->output, true);
	pipeline->totals.kept = !err;
	return err;
}

static int note_kernel_only(struct pp_pipeline *pipeline, uint64_t time)
{
	const struct pp_record note = {
		.type = PP_REC_NOTE,
		.time = time,
		.note.text =
			"Only kernel code was sampled, so time in user code goes to the kernel code around it.",
	};

	return pp_sink_put(pp_writer_sink(pipeline->writer), &note);
}

static int put(struct pp_sink *sink, const struct pp_record *given)
{
	struct pp_pipeline *pipeline = (struct pp_pipeline *)sink;
	struct pp_record record = *given;
	uint64_t throttled;
	int err;

	if (is_of_helper(pipeline, &record))
		return 0;
	if (record.type == PP_REC_START) {
		complete_start(pipeline, &record);
	} else if (record.type == PP_REC_LEVELS) {
		tally(&pipeline->totals, &record.levels);
	} else if (record.type == PP_REC_CHECKPOINT) {
		throttled = pp_cgroup_throttled(pipeline->cgroup);
		record.checkpoint.cgroup_throttled = pp_less(throttled, pipeline->throttled_before);
		record.checkpoint.lost += pp_resolver_unreported(pipeline->stream.resolver);
		record.checkpoint.recorder_cpu = own_cpu_time() - pipeline->cpu_before;
	} else if (record.type == PP_REC_END) {
		record.end.flags |= pipeline->end_flags;
	}
	if (record.type == PP_REC_CHECKPOINT || record.type == PP_REC_END) {
		err = put_late_names(pipeline->stream.resolver, pp_writer_sink(pipeline->writer),
				     &record);
		if (err)
			return err;
	}
	pipeline->totals.records++;
	err = pp_sink_put(pp_writer_sink(pipeline->writer), &record);
	if (!err && record.type == PP_REC_START && pipeline->kernel_only)
		err = note_kernel_only(pipeline, record.time);
	return err ?: commit_once_worthwhile(pipeline, record.type);
}

/* A long run meets new stacks without end, so it forgets the old ones. */
static int renew_stacks(struct pp_pipeline *pipeline, struct pp_item_decoder *decoder)
{
	struct pp_stream *stream = &pipeline->stream;
	struct pp_stacks *old = stream->stacks;
	int err = pp_writer_new_epoch(pipeline->writer);

	stream->stacks = pp_stacks_new();
	decoder->move_stacks(decoder, stream->stacks);
	pp_resolver_set_stacks(stream->resolver, stream->stacks);
	pp_stacks_free(old);
	pipeline->kept_bytes = pp_stacks_bytes(stream->stacks);
	return err;
}

void pp_pipeline_init(struct pp_pipeline *pipeline, struct pp_output *output)
{
	*pipeline = (struct pp_pipeline){
		.sink.put = put,
		.output = output,
		.writer = pp_writer_new(output->fd, output->path),
		.stream = { .stacks = pp_stacks_new(), .sink = &pipeline->sink },
	};
	pipeline->stream.resolver = pp_resolver_new(pipeline->stream.stacks,
						    &(struct pp_resolver_options){ .live = true });
}

void pp_pipeline_describe(struct pp_pipeline *pipeline, const char *source,
			  const struct pp_target *target, const struct pp_source_options *options)
{
	struct utsname system;

	uname(&system);
	pipeline->start = (struct pp_start){
		.source = source,
		.target = target->name,
		.kernel = g_intern_string(system.release),
		.call_graph = pp_call_graph_names[options->call_graph],
		.target_kind = target->typed ? PP_TARGET_COMMAND : target->kind,
		.cpus = pp_target_cpus(target),
	};
	pipeline->kernel_only = options->exclude_user;
	pp_argv_keep(&pipeline->start, target->typed, options->argv);
	if (target->kind == PP_TARGET_CGROUP)
		pipeline->cgroup = g_strdup(target->name);
	else if (target->nr_pids)
		pipeline->cgroup = pp_cgroup_of(target->pids[0]);
	/* Nothing reports what the other threads of the process map. */
	if (target->kind == PP_TARGET_THREADS)
		pp_resolver_poll_mappings(pipeline->stream.resolver, false);
}

void pp_pipeline_begin(struct pp_pipeline *pipeline)
{
	pipeline->throttled_before = pp_cgroup_throttled(pipeline->cgroup);
	pipeline->cpu_before = own_cpu_time();
}

int pp_pipeline_push(struct pp_pipeline *pipeline, struct pp_item_decoder *decoder,
		     const void *item, size_t size)
{
	int err = decoder->decode(decoder, item, size, &pipeline->stream);

	if (!err &&
	    pp_stacks_bytes(pipeline->stream.stacks) > 2 * pipeline->kept_bytes + STACK_TABLE_LIMIT)
		err = renew_stacks(pipeline, decoder);
	return err;
}

void pp_pipeline_clear(struct pp_pipeline *pipeline)
{
	pipeline->totals.bytes = pp_writer_bytes(pipeline->writer);
	pp_resolver_free(pipeline->stream.resolver);
	pp_stacks_free(pipeline->stream.stacks);
	pp_writer_free(pipeline->writer);
	g_free(pipeline->cgroup);
}
