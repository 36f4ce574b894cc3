// SPDX-License-Identifier: GPL-2.0-only
#include "perf/data/survey.h"
#include "perf/data/pace.h"
#include "perf/data/weight.h"

#define MAX_TIME (1ULL << 62)
#define MISC_LOST_SAMPLES_FILTERED (1 << 15)

/* Roughly what each takes to keep, the model's part included. */
#define THREAD_COST 1024
#define RECORD_COST 256

struct pass {
	struct pp_visitor visitor;
	struct pp_survey *survey;
	uint64_t clock, nr_ordered;
	uint64_t dropped, counted_as_dropped;
	size_t nr_threads;
	bool reviewed;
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

static void settle_time(struct pp_perf_event *event, uint64_t *clock)
{
	bool stamped = (event->attr->sample_type & PERF_SAMPLE_TIME) && event->attr->sample_id_all;

	/* Otherwise the time 0 marks what perf found in /proc, which precedes everything. */
	if (event->time >= MAX_TIME || (!event->time && !stamped))
		event->time = *clock;
	else if (event->time)
		*clock = event->time;
}

bool pp_survey_ordered(const struct pp_survey *survey, const void *record, uint64_t *clock,
		       struct pp_perf_event *event)
{
	if (pp_perf_header(record).type > PP_PERF_RECORD_CALLCHAIN_DEFERRED ||
	    !pp_catalog_parse(&survey->file->catalog, record, event) || !is_ordered(event))
		return false;
	settle_time(event, clock);
	return true;
}

/* A cookie is unique only within its thread. */
static void *deferred_key(uint64_t cookie, uint32_t tid)
{
	return GSIZE_TO_POINTER(cookie ^ (tid * 0x9e3779b97f4a7c15ULL));
}

void pp_survey_complete_chain(const struct pp_survey *survey, struct pp_perf_event *event)
{
	struct pp_words *chain = &event->sample.chain;
	GBytes *rest;

	if (chain->nr < 2 || pp_word_at(chain->at, chain->nr - 2) != PP_PERF_CONTEXT_USER_DEFERRED)
		return;
	rest = g_hash_table_lookup(survey->deferred,
				   deferred_key(pp_word_at(chain->at, chain->nr - 1), event->tid));
	if (rest)
		event->sample.deferred =
			(struct pp_words){ g_bytes_get_data(rest, NULL),
					   g_bytes_get_size(rest) / sizeof(uint64_t) };
}

static void note_time(struct pass *pass, uint64_t time)
{
	struct pp_survey *survey = pass->survey;
	uint64_t *earliest;

	if (pass->nr_ordered++ % PP_SURVEY_BLOCK == 0)
		g_array_append_val(survey->horizons, time);
	earliest = &g_array_index(survey->horizons, uint64_t, survey->horizons->len - 1);
	*earliest = MIN(*earliest, time);
	if (time)
		survey->first = MIN(survey->first ?: time, time);
	survey->last = MAX(survey->last, time);
}

static void note_siblings(struct pp_survey *survey, const struct pp_perf_event *event)
{
	for (uint32_t i = 0; i < event->sample.nr_counts && !survey->has_siblings; i++) {
		const struct pp_counter *sibling =
			pp_catalog_find(&survey->file->catalog, pp_perf_count(event, i).id);

		survey->has_siblings =
			sibling && sibling->ours && sibling->ours->number == PARPROF_EVENT_wall;
	}
}

/* Returns the memory that the sample will take. */
static uint64_t note_sample(struct pp_survey *survey, struct pp_perf_event *event)
{
	struct pp_counter *counter = pp_counter_of(event);
	struct pp_perf_event out, in;

	survey->nr_samples++;
	counter->nr_samples++;
	if (counter->role == PP_ROLE_OFF_CPU) {
		if (pp_offcpu_is_sum(event))
			pp_offcpu_add_sum(survey->offcpu, event);
		return RECORD_COST + event->header.size;
	}
	if (counter->role == PP_ROLE_SCHED_SWITCH && pp_sched_trace_note(survey->sched, event) &&
	    pp_sched_trace_split(survey->sched, event, &out, &in)) {
		pp_census_note(survey->census, &out);
		pp_census_note(survey->census, &in);
	}
	survey->nr_idle += !event->tid && counter->role == PP_ROLE_PLAIN;
	pp_census_note(survey->census, event);
	pp_pace_observe(survey, event);
	note_siblings(survey, event);
	return RECORD_COST + event->sample.nr_counts * 64ULL +
	       (counter->tracepoint ? counter->tracepoint->nr_fields * sizeof(struct pp_value) : 0);
}

static void note_lost_samples(struct pass *pass, const struct pp_perf_event *event)
{
	if (event->header.misc & MISC_LOST_SAMPLES_FILTERED)
		return;
	/* Those without a time are perf's closing count of what LOST records already told. */
	if (event->time)
		pass->survey->lost += event->lost;
	else
		pass->counted_as_dropped += event->lost;
}

/* Returns the memory that the record will take. */
static uint64_t note_event(struct pass *pass, struct pp_perf_event *event)
{
	struct pp_survey *survey = pass->survey;

	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		return note_sample(survey, event);
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_SWITCH:
		survey->cpu_wide_switches |= event->header.type == PERF_RECORD_SWITCH_CPU_WIDE;
		survey->nr_switches += event->time && event->tid != PP_PERF_NONE;
		pp_census_note(survey->census, event);
		return RECORD_COST / 2;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		survey->nr_forks += event->time && event->header.type == PERF_RECORD_FORK;
		pp_census_note(survey->census, event);
		pp_pace_observe(survey, event);
		return THREAD_COST;
	case PERF_RECORD_COMM:
		survey->first_named = survey->first_named ?: event->tid;
		return THREAD_COST + event->header.size;
	case PERF_RECORD_LOST:
		pass->dropped += event->lost;
		return RECORD_COST;
	case PERF_RECORD_LOST_SAMPLES:
		note_lost_samples(pass, event);
		return 0;
	case PERF_RECORD_THROTTLE:
		survey->throttles++;
		return 0;
	case PERF_RECORD_CGROUP:
		g_hash_table_insert(survey->cgroups, GSIZE_TO_POINTER(event->cgroup.id),
				    g_strdup(event->cgroup.path));
		return RECORD_COST + event->header.size;
	case PP_PERF_RECORD_CALLCHAIN_DEFERRED:
		g_hash_table_insert(survey->deferred,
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

static int visit(struct pp_visitor *visitor, const void *record, bool lasting,
		 struct pp_bytes payload)
{
	struct pass *pass = (struct pass *)visitor;
	struct pp_survey *survey = pass->survey;
	uint32_t type = pp_perf_header(record).type;
	size_t threads_before = pass->nr_threads;
	struct pp_perf_event event;
	uint64_t cost;

	if (type >= PP_USER_RECORD_FIRST && type <= PP_USER_RECORD_LAST)
		return pp_perf_file_learn(survey->file, record, payload);
	if (!type || type > PP_PERF_RECORD_CALLCHAIN_DEFERRED) {
		if (!survey->nr_unknown++)
			survey->unknown_type = type;
		return 0;
	}
	/* Even in pipe mode, all that describes the events precedes their samples. */
	if (type == PERF_RECORD_SAMPLE && !pass->reviewed) {
		pp_catalog_review(&survey->file->catalog);
		pass->reviewed = true;
	}
	if (!pp_catalog_parse(&survey->file->catalog, record, &event)) {
		survey->nr_malformed++;
		return 0;
	}
	if (is_ordered(&event)) {
		settle_time(&event, &pass->clock);
		note_time(pass, event.time);
	}
	cost = note_event(pass, &event);
	pass->nr_threads = pp_census_size(survey->census);
	return pp_perf_file_spend(survey->file,
				  cost + (pass->nr_threads - threads_before) * THREAD_COST);
}

static void conclude(struct pp_survey *survey)
{
	uint64_t *horizons = (uint64_t *)survey->horizons->data;

	for (size_t i = survey->horizons->len; i > 1; i--)
		horizons[i - 2] = MIN(horizons[i - 2], horizons[i - 1]);
	if (survey->nr_switches)
		survey->timing = PP_TIMING_SWITCHES;
	else if (survey->first && pp_sched_trace_is_whole(survey->sched))
		survey->timing = PP_TIMING_TRACEPOINTS;
	else if (survey->first && survey->has_siblings)
		survey->timing = PP_TIMING_SIBLINGS;
	survey->primary =
		pp_weight_choose(&survey->file->catalog, survey->timing >= PP_TIMING_SWITCHES);
	pp_pace_set(survey);
	pp_offcpu_seal(survey->offcpu);
}

int pp_survey_take(struct pp_survey *survey, struct pp_perf_file *file)
{
	struct pass pass = { .visitor = { visit, "surveying" }, .survey = survey };
	int err;

	*survey = (struct pp_survey){
		.file = file,
		.horizons = g_array_new(false, false, sizeof(uint64_t)),
		.marks = g_array_new(false, false, sizeof(struct pp_pace_mark)),
		.census = pp_census_new(),
		.offcpu = pp_offcpu_new(),
		.sched = pp_sched_trace_new(),
		.deferred = g_hash_table_new_full(pp_hash_word, NULL, NULL,
						  (GDestroyNotify)g_bytes_unref),
		.cgroups = g_hash_table_new_full(pp_hash_word, NULL, NULL, g_free),
	};
	err = pp_perf_file_walk(file, &pass.visitor);
	if (err)
		return err;
	if (!file->catalog.counters->len)
		return pp_perf_file_invalid(file, "it is cut short or damaged before its events");
	if (file->has_trace && !survey->nr_samples)
		return pp_perf_file_unsupported(
			file, "only an AUX area trace (Intel PT, CoreSight, SPE or the like)",
			"turn that into samples with perf inject --itrace=i100usg --strip");
	survey->lost += MAX(pass.dropped, pass.counted_as_dropped);
	conclude(survey);
	return 0;
}

void pp_survey_clear(struct pp_survey *survey)
{
	g_array_unref(survey->horizons);
	g_array_unref(survey->marks);
	pp_census_free(survey->census);
	pp_offcpu_free(survey->offcpu);
	pp_sched_trace_free(survey->sched);
	g_hash_table_unref(survey->deferred);
	g_hash_table_unref(survey->cgroups);
}
