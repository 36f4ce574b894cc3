// SPDX-License-Identifier: GPL-2.0-only
/* The second pass: puts the records in time order, and hands them to the file's timing. */
#include <sys/stat.h>

#include "base/progress.h"
#include "perf/abi/order.h"
#include "perf/data/import.h"
#include "perf/data/session.h"

/* Past this, decompressed records are passed on even if earlier ones may follow. */
#define MAX_QUEUED (256 << 20)
#define KTHREADD_PID 2

struct second_pass {
	struct pp_perf_visitor visitor;
	struct pp_import_session session;
	const struct pp_timing_ops *ops;
	void *timing;
	struct pp_order order;
	uint64_t clock, nr_ordered;
	uint64_t written; /* by the wall clock */
	size_t stack_bytes;
	bool begun;
};

bool pp_is_perf_data(const void *data, size_t size)
{
	return size >= PP_PERF_MAGIC_SIZE &&
	       (!memcmp(data, PP_PERF_MAGIC, PP_PERF_MAGIC_SIZE) ||
		!memcmp(data, PP_PERF_SWAPPED_MAGIC, PP_PERF_MAGIC_SIZE) ||
		!memcmp(data, PP_PERF_OLD_MAGIC, PP_PERF_MAGIC_SIZE));
}

static uint32_t features_of(const struct pp_perf_summary *summary, const struct pp_evsel *evsel)
{
	bool exact = summary->timing >= PP_TIMING_SWITCHES;
	bool sees_all = summary->cpu_wide_switches || summary->timing == PP_TIMING_TRACEPOINTS;

	if (!evsel->nr_samples)
		return 0;
	switch (evsel->role) {
	case PP_ROLE_OFF_CPU:
		return PP_HAS_WAIT_STACKS;
	case PP_ROLE_LEAVING:
	case PP_ROLE_SCHED_SWITCH:
		return exact && (evsel->attr.sample_type & PERF_SAMPLE_CALLCHAIN) ?
			       PP_HAS_WAIT_STACKS :
			       0;
	case PP_ROLE_SCHED_WAKE:
		return exact && sees_all ? PP_HAS_WAKE_TIMES | PP_HAS_WAKERS : 0;
	default:
		return 0;
	}
}

static const char *call_graph_of(const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		return "dwarf";
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN ? "fp" : "none";
}

static uint64_t period_of(const struct pp_evsel *evsel)
{
	if (!evsel->attr.freq)
		return pp_evsel_is_clock(evsel) ? evsel->attr.sample_period : 0;
	if (evsel->attr.sample_freq && (pp_evsel_is_clock(evsel) || pp_evsel_is_cycles(evsel)))
		return PP_SEC / evsel->attr.sample_freq;
	return 0;
}

static struct pp_start describe(const struct pp_perf_summary *summary, struct pp_stacks *stacks)
{
	const struct pp_perf_file *file = summary->file;
	const GPtrArray *evsels = file->evlist.evsels;
	const struct pp_evsel *primary = summary->primary ?: evsels->pdata[0];
	struct pp_start start = {
		.source = "perf.data",
		.event = pp_stacks_string(stacks, primary->name),
		.target = pp_stacks_string(stacks, file->command ?: file->name),
		.safe_target = pp_stacks_string(stacks, file->safe_command),
		.kernel = pp_stacks_string(stacks, file->release),
		.call_graph = call_graph_of(&primary->attr),
		.target_kind = PP_TARGET_PROCESSES,
		.features = summary->timing == PP_TIMING_PERIODS ? 0 : PP_HAS_SWITCHES,
		.cpus = MIN(file->cpus, PP_MAX_LEVEL),
		.period = summary->timing == PP_TIMING_PERIODS ? 0 : period_of(primary),
		.realtime =
			file->realtime ? file->realtime + summary->first - file->realtime_at : 0,
	};

	for (size_t i = 0; i < evsels->len; i++) {
		const struct pp_evsel *evsel = evsels->pdata[i];

		start.features |= features_of(summary, evsel);
		if ((evsel->primary || !summary->primary) && !evsel->attr.exclude_kernel)
			start.features |= PP_HAS_KERNEL_SAMPLES;
		if (evsel->attr.enable_on_exec)
			start.target_kind = PP_TARGET_COMMAND;
	}
	if (file->all_cpus || summary->nr_idle || summary->cpu_wide_switches ||
	    summary->timing == PP_TIMING_TRACEPOINTS)
		start.target_kind = PP_TARGET_SYSTEM;
	return start;
}

/* Takes a COMM or FORK record that perf made from /proc. */
static void learn_thread(struct pp_import_session *session, const struct pp_perf_event *event)
{
	struct pp_task *task = pp_tasks_find(session->tasks, event->tid) ?:
				       pp_tasks_add(session->tasks, event->pid, event->tid);

	if (event->header.type == PERF_RECORD_COMM)
		pp_tasks_rename(session->tasks, task, event->comm, false, 0);
	else if (event->pid == event->tid && event->parent.pid == KTHREADD_PID)
		task->info.flags |= PP_THREAD_KERNEL;
	if (session->start.target_kind == PP_TARGET_COMMAND &&
	    event->tid == session->summary->first_named)
		task->info.flags |= PP_THREAD_ROOT;
}

static void learn_mapping(struct second_pass *import, struct pp_perf_event *event)
{
	struct pp_import_session *session = &import->session;
	struct pp_task *task = pp_tasks_find(session->tasks, event->pid);

	/* In a pid namespace, 2 is just another parent. */
	if (task && !task->id)
		task->info.flags &= ~PP_THREAD_KERNEL;
	event->mapping.seen_ns = import->written;
	pp_tasks_map(session->tasks, event);
}

static void begin(struct second_pass *import)
{
	if (!import->begun)
		import->ops->begin(import->timing);
	import->begun = true;
}

static void deliver(struct second_pass *import, const struct pp_order_item *queued)
{
	struct pp_import_session *session = &import->session;
	const struct pp_perf_summary *summary = session->summary;
	struct pp_perf_event event;
	uint32_t type;

	if (!pp_evlist_parse(&summary->file->evlist, queued->data, &event))
		return;
	event.time = queued->time;
	type = event.header.type;
	if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) {
		learn_mapping(import, &event);
	} else if (!import->begun && !event.time && type != PERF_RECORD_SAMPLE) {
		if (event.tid && (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK))
			learn_thread(session, &event);
	} else {
		begin(import);
		event.time = MAX(event.time, session->t0);
		if (type == PERF_RECORD_SAMPLE)
			pp_summary_complete_chain(summary, &event);
		import->ops->take(import->timing, &event);
	}
}

static int deliver_up_to(struct second_pass *import, uint64_t limit)
{
	struct pp_import_session *session = &import->session;
	struct pp_order *order = &import->order;
	const struct pp_order_item *queued;
	int err = 0;

	while (!err &&
	       (queued = pp_order_next(order, order->bytes > MAX_QUEUED ? UINT64_MAX : limit))) {
		size_t before = import->stack_bytes;

		deliver(import, queued);
		import->stack_bytes = MAX(before, pp_stacks_bytes(session->stacks));
		err = session->tasks->err ?:
					    pp_perf_file_spend(session->summary->file,
							       import->stack_bytes - before);
		if (limit == UINT64_MAX && order->nr % PP_ORDER_BLOCK == 0)
			pp_progress(import->visitor.task, import->nr_ordered - order->nr,
				    import->nr_ordered);
	}
	return err;
}

static int visit(struct pp_perf_visitor *visitor, const void *record, bool lasting,
		 struct pp_bytes payload)
{
	struct second_pass *import = (struct second_pass *)visitor;
	const struct pp_perf_summary *summary = import->session.summary;
	size_t block = import->nr_ordered / PP_ORDER_BLOCK;
	struct pp_perf_event event;

	if (!pp_summary_ordered(summary, record, &import->clock, &event))
		return 0;
	pp_order_add(&import->order, event.time, record, lasting ? 0 : event.header.size);
	import->nr_ordered++;
	if (block >= summary->block_starts->len)
		return deliver_up_to(import, UINT64_MAX);
	return deliver_up_to(import, g_array_index(summary->block_starts, uint64_t, block));
}

static int finish(struct second_pass *import)
{
	struct pp_import_session *session = &import->session;
	const struct pp_perf_summary *summary = session->summary;
	struct pp_record end = { .type = PP_REC_END };

	begin(import);
	end.time = session->end = import->ops->end(import->timing);
	pp_session_put_notes(session);
	if (!summary->file->cut && !summary->file->damaged && !summary->nr_malformed)
		pp_tasks_put(session->tasks, &end);
	return session->tasks->err;
}

static struct pp_resolver *new_resolver(const struct pp_perf_file *file, struct pp_stacks *stacks)
{
	struct pp_resolver *resolver =
		pp_resolver_new(stacks, &(struct pp_resolver_options){ .arch = file->arch });

	for (size_t i = 0; i < file->build_ids->len; i++) {
		const struct pp_mapping *entry =
			&g_array_index(file->build_ids, struct pp_mapping, i);

		pp_resolver_add_build_id(resolver, entry->path, &entry->build_id);
	}
	return resolver;
}

/* A binary that was written after the file is not the one that it profiled. */
static uint64_t when_written(const char *name)
{
	struct stat status;

	if (stat(name, &status) || !S_ISREG(status.st_mode))
		return g_get_real_time() * PP_USEC;
	return pp_timespec_ns(status.st_mtim);
}

static int convert(struct pp_perf_summary *summary, struct pp_stacks *stacks, struct pp_sink *sink)
{
	struct second_pass import = {
		.visitor = { visit, "reading" },
		.session = {
			.summary = summary,
			.stacks = stacks,
			.resolver = new_resolver(summary->file, stacks),
			.sink = sink,
			.start = describe(summary, stacks),
			.t0 = summary->first,
			.totals = { .lost = summary->lost, .throttles = summary->throttles },
			.counts = g_hash_table_new(pp_hash_word, NULL),
		},
		.ops = summary->timing >= PP_TIMING_SWITCHES ? &pp_exact_timing :
								     &pp_sampled_timing,
		.written = when_written(summary->file->name),
		.stack_bytes = pp_stacks_bytes(stacks),
	};
	struct pp_import_session *session = &import.session;
	struct pp_record start = { PP_REC_START, 0, session->t0, .start = session->start };
	int err;

	import.timing = import.ops->open(session);
	err = pp_sink_put(sink, &start) ?: pp_perf_file_walk(summary->file, &import.visitor);
	err = err ?: deliver_up_to(&import, UINT64_MAX);
	err = err ?: finish(&import);
	import.ops->close(import.timing);
	pp_order_clear(&import.order);
	g_hash_table_unref(session->counts);
	pp_resolver_free(session->resolver);
	return err;
}

int pp_import_perf_data(const void *data, size_t size, const char *name, struct pp_stacks *stacks,
			struct pp_sink *sink, uint64_t *nr_samples)
{
	struct pp_perf_file file;
	struct pp_perf_summary summary;
	int err = pp_perf_file_open(&file, data, size, name);

	if (!err) {
		err = pp_summary_read(&summary, &file) ?: convert(&summary, stacks, sink);
		*nr_samples = summary.nr_samples;
		pp_summary_clear(&summary);
	}
	pp_perf_file_close(&file);
	return err;
}
