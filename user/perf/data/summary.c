// SPDX-License-Identifier: GPL-2.0-only
#include "perf/data/summary.h"
#include "perf/data/weight.h"

#define MAX_TIME (1ULL << 62)
#define MISC_LOST_SAMPLES_FILTERED (1 << 15)

/* Roughly what each takes to keep, the model's part included. */
#define THREAD_COST 1024
#define RECORD_COST 256

struct first_pass {
	struct pp_perf_visitor visitor;
	struct pp_perf_summary *summary;
	uint64_t clock, nr_ordered;
	uint64_t dropped, counted_as_dropped;
	size_t nr_threads;
	bool has_roles;
};

static bool is_ordered(const struct pp_perf_event *event)
{
	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		return !pp_offcpu_is_sum(event);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_LOST:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return true;
	default:
		return false;
	}
}

static void fill_in_time(struct pp_perf_event *event, uint64_t *clock)
{
	bool stamped = (event->attr->sample_type & PERF_SAMPLE_TIME) && event->attr->sample_id_all;

	/* Otherwise the time 0 marks what perf found in /proc, which precedes everything. */
	if (event->time >= MAX_TIME || (!event->time && !stamped))
		event->time = *clock;
	else if (event->time)
		*clock = event->time;
}

bool pp_summary_ordered(const struct pp_perf_summary *summary, const void *record, uint64_t *clock,
			struct pp_perf_event *event)
{
	if (pp_perf_header(record).type > PP_PERF_RECORD_CALLCHAIN_DEFERRED ||
	    !pp_evlist_parse(&summary->file->evlist, record, event) || !is_ordered(event))
		return false;
	fill_in_time(event, clock);
	return true;
}

/* A cookie is unique only within its thread. */
static void *deferred_key(uint64_t cookie, uint32_t tid)
{
	return GSIZE_TO_POINTER(cookie ^ (tid * 0x9e3779b97f4a7c15ULL));
}

void pp_summary_complete_chain(const struct pp_perf_summary *summary, struct pp_perf_event *event)
{
	struct pp_words *chain = &event->sample.chain;
	GBytes *rest;

	if (chain->nr < 2 || pp_word_at(chain->at, chain->nr - 2) != PP_PERF_CONTEXT_USER_DEFERRED)
		return;
	rest = g_hash_table_lookup(summary->deferred,
				   deferred_key(pp_word_at(chain->at, chain->nr - 1), event->tid));
	if (rest)
		event->sample.deferred =
			(struct pp_words){ g_bytes_get_data(rest, NULL),
					   g_bytes_get_size(rest) / sizeof(uint64_t) };
}

static void note_time(struct first_pass *pass, uint64_t time)
{
	struct pp_perf_summary *summary = pass->summary;
	uint64_t *earliest;

	if (pass->nr_ordered++ % PP_ORDER_BLOCK == 0)
		g_array_append_val(summary->block_starts, time);
	earliest = &g_array_index(summary->block_starts, uint64_t, summary->block_starts->len - 1);
	*earliest = MIN(*earliest, time);
	if (time)
		summary->first = MIN(summary->first ?: time, time);
	summary->last = MAX(summary->last, time);
}

static void note_siblings(struct pp_perf_summary *summary, const struct pp_perf_event *event)
{
	for (uint32_t i = 0; i < event->sample.nr_counts && !summary->has_siblings; i++) {
		const struct pp_evsel *sibling =
			pp_evlist_find(&summary->file->evlist, pp_perf_count(event, i).id);

		summary->has_siblings =
			sibling && sibling->ours && sibling->ours->number == PARPROF_EVENT_wall;
	}
}

/* Returns the memory that the sample will take. */
static uint64_t note_sample(struct pp_perf_summary *summary, struct pp_perf_event *event)
{
	struct pp_evsel *evsel = pp_evsel_of(event);
	struct pp_perf_event out, in;

	summary->nr_samples++;
	evsel->nr_samples++;
	if (evsel->role == PP_ROLE_OFF_CPU) {
		if (pp_offcpu_is_sum(event))
			pp_offcpu_add_sum(summary->offcpu, event);
		return RECORD_COST + event->header.size;
	}
	if (evsel->role == PP_ROLE_SCHED_SWITCH && pp_sched_trace_note(summary->sched, event) &&
	    pp_sched_trace_split(summary->sched, event, &out, &in)) {
		pp_initial_note(summary->initial, &out);
		pp_initial_note(summary->initial, &in);
	}
	summary->nr_idle += !event->tid && evsel->role == PP_ROLE_PLAIN;
	pp_initial_note(summary->initial, event);
	pp_weight_note(summary->marks, event);
	note_siblings(summary, event);
	return RECORD_COST + event->sample.nr_counts * 64ULL +
	       (evsel->tracepoint ? evsel->tracepoint->nr_fields * sizeof(struct pp_value) : 0);
}

static void note_lost_samples(struct first_pass *pass, const struct pp_perf_event *event)
{
	if (event->header.misc & MISC_LOST_SAMPLES_FILTERED)
		return;
	/* Those without a time are perf's closing count of what LOST records already told. */
	if (event->time)
		pass->summary->lost += event->lost;
	else
		pass->counted_as_dropped += event->lost;
}

/* Returns the memory that the record will take. */
static uint64_t note_event(struct first_pass *pass, struct pp_perf_event *event)
{
	struct pp_perf_summary *summary = pass->summary;

	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		return note_sample(summary, event);
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_SWITCH:
		summary->cpu_wide_switches |= event->header.type == PERF_RECORD_SWITCH_CPU_WIDE;
		summary->nr_switches += event->time && event->tid != PP_PERF_NONE;
		pp_initial_note(summary->initial, event);
		return RECORD_COST / 2;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		summary->nr_forks += event->time && event->header.type == PERF_RECORD_FORK;
		pp_initial_note(summary->initial, event);
		pp_weight_note(summary->marks, event);
		return THREAD_COST;
	case PERF_RECORD_COMM:
		summary->first_named = summary->first_named ?: event->tid;
		return THREAD_COST + event->header.size;
	case PERF_RECORD_LOST:
		pass->dropped += event->lost;
		return RECORD_COST;
	case PERF_RECORD_LOST_SAMPLES:
		note_lost_samples(pass, event);
		return 0;
	case PERF_RECORD_THROTTLE:
		summary->throttles++;
		return 0;
	case PERF_RECORD_CGROUP:
		g_hash_table_insert(summary->cgroups, GSIZE_TO_POINTER(event->cgroup.id),
				    g_strdup(event->cgroup.path));
		return RECORD_COST + event->header.size;
	case PP_PERF_RECORD_CALLCHAIN_DEFERRED:
		g_hash_table_insert(summary->deferred,
				    deferred_key(event->deferred.cookie, event->tid),
				    g_bytes_new(event->deferred.chain.at,
						event->deferred.chain.nr * sizeof(uint64_t)));
		return RECORD_COST + event->header.size;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return RECORD_COST + event->header.size;
	default:
		return 0;
	}
}

static int visit(struct pp_perf_visitor *visitor, const void *record, bool lasting,
		 struct pp_bytes payload)
{
	struct first_pass *pass = (struct first_pass *)visitor;
	struct pp_perf_summary *summary = pass->summary;
	uint32_t type = pp_perf_header(record).type;
	size_t threads_before = pass->nr_threads;
	struct pp_perf_event event;
	uint64_t cost;

	if (type >= PP_USER_RECORD_FIRST && type <= PP_USER_RECORD_LAST)
		return pp_perf_file_learn(summary->file, record, payload);
	if (!type || type > PP_PERF_RECORD_CALLCHAIN_DEFERRED) {
		if (!summary->nr_unknown++)
			summary->unknown_type = type;
		return 0;
	}
	/* Even in pipe mode, all that describes the events precedes their samples. */
	if (type == PERF_RECORD_SAMPLE && !pass->has_roles) {
		pp_evlist_assign_roles(&summary->file->evlist);
		pass->has_roles = true;
	}
	if (!pp_evlist_parse(&summary->file->evlist, record, &event)) {
		summary->nr_malformed++;
		return 0;
	}
	if (is_ordered(&event)) {
		fill_in_time(&event, &pass->clock);
		note_time(pass, event.time);
	}
	cost = note_event(pass, &event);
	pass->nr_threads = pp_initial_size(summary->initial);
	return pp_perf_file_spend(summary->file,
				  cost + (pass->nr_threads - threads_before) * THREAD_COST);
}

static uint32_t count_cpus(const struct pp_perf_summary *summary)
{
	uint32_t used = 0;

	for (uint32_t cpu = 0; cpu < PP_MAX_LEVEL; cpu++)
		used += pp_initial_saw_cpu(summary->initial, cpu);
	return used ?: summary->file->cpus;
}

static void conclude(struct pp_perf_summary *summary)
{
	uint64_t *block_starts = (uint64_t *)summary->block_starts->data;

	for (size_t i = summary->block_starts->len; i > 1; i--)
		block_starts[i - 2] = MIN(block_starts[i - 2], block_starts[i - 1]);
	if (summary->nr_switches)
		summary->timing = PP_TIMING_SWITCHES;
	else if (summary->first && pp_sched_trace_is_whole(summary->sched))
		summary->timing = PP_TIMING_TRACEPOINTS;
	else if (summary->first && summary->has_siblings)
		summary->timing = PP_TIMING_SIBLINGS;
	summary->primary =
		pp_weight_choose(&summary->file->evlist, summary->timing >= PP_TIMING_SWITCHES);
	if (summary->primary)
		summary->arbitrary_scale = !pp_weight_calibrate(&(struct pp_calibration){
			&summary->file->evlist, summary->primary, summary->marks, summary->first,
			summary->last, count_cpus(summary) });
	pp_offcpu_seal(summary->offcpu);
}

int pp_summary_read(struct pp_perf_summary *summary, struct pp_perf_file *file)
{
	struct first_pass pass = { .visitor = { visit, "surveying" }, .summary = summary };
	int err;

	*summary = (struct pp_perf_summary){
		.file = file,
		.block_starts = g_array_new(false, false, sizeof(uint64_t)),
		.marks = g_array_new(false, false, sizeof(struct pp_weight_mark)),
		.initial = pp_initial_new(),
		.offcpu = pp_offcpu_new(),
		.sched = pp_sched_trace_new(),
		.deferred = g_hash_table_new_full(pp_hash_word, NULL, NULL,
						  (GDestroyNotify)g_bytes_unref),
		.cgroups = g_hash_table_new_full(pp_hash_word, NULL, NULL, g_free),
	};
	err = pp_perf_file_walk(file, &pass.visitor);
	if (err)
		return err;
	if (!file->evlist.evsels->len)
		return pp_perf_file_invalid(file, "it is cut short or damaged before its events");
	if (file->has_trace && !summary->nr_samples)
		return pp_perf_file_unsupported(
			file, "only an AUX area trace (Intel PT, CoreSight, SPE or the like)",
			"turn that into samples with perf inject --itrace=i100usg --strip");
	summary->lost += MAX(pass.dropped, pass.counted_as_dropped);
	conclude(summary);
	return 0;
}

void pp_summary_clear(struct pp_perf_summary *summary)
{
	g_array_unref(summary->block_starts);
	g_array_unref(summary->marks);
	pp_initial_free(summary->initial);
	pp_offcpu_free(summary->offcpu);
	pp_sched_trace_free(summary->sched);
	g_hash_table_unref(summary->deferred);
	g_hash_table_unref(summary->cgroups);
}
