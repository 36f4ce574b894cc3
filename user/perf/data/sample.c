// SPDX-License-Identifier: GPL-2.0-only
/* Describes a sample: its stack, its cgroup, the counters that it read, its tracepoint's fields. */
#include "perf/abi/stack.h"
#include "perf/data/session.h"

#define MAX_ADVANCE (1ULL << 56)

static void add_value(struct pp_import_session *session, struct pp_imported_sample *imported,
		      const char *name, uint64_t value, bool known)
{
	if (imported->sample.nr_values < PP_MAX_VALUES)
		imported->values[imported->sample.nr_values++] =
			(struct pp_value){ pp_stacks_string(session->stacks, name),
					   known ? value : 0, known };
}

/* Each CPU's event has an id of its own, and an inherited one counts each thread apart. */
static uint64_t advance_of(struct pp_import_session *session, const struct pp_task *task,
			   const struct pp_evsel *evsel, struct pp_perf_count count)
{
	bool per_thread = evsel->attr.inherit && session->start.target_kind != PP_TARGET_SYSTEM;
	void *key = GSIZE_TO_POINTER(count.id ^ (per_thread ? (uint64_t)task->id << 36 : 0));
	uint64_t advance =
		count.value - GPOINTER_TO_SIZE(g_hash_table_lookup(session->counts, key));

	g_hash_table_insert(session->counts, key, GSIZE_TO_POINTER(count.value));
	return advance < MAX_ADVANCE ? advance : 0;
}

static bool is_gauge(const struct pp_evsel *evsel)
{
	return evsel->ours && !(evsel->attr.config & PARPROF_CONFIG_SUM) &&
	       (evsel->ours->kind == PARPROF_KIND_SAMPLE ||
		evsel->ours->number == PARPROF_EVENT_level);
}

/* Returns false unless @event is one of the module's clocks. */
static bool add_clock(struct pp_imported_sample *imported, const struct ppnl_event *event,
		      uint64_t advance)
{
	switch (event->number) {
	case PARPROF_EVENT_wall:
		imported->wall = advance;
		imported->has_wall = true;
		return true;
	case PARPROF_EVENT_running:
		imported->running = advance;
		imported->has_running = true;
		return true;
	case PARPROF_EVENT_parallelism:
		imported->parallelism = advance;
		return true;
	default:
		return false;
	}
}

static void read_counts(struct pp_import_session *session, const struct pp_task *task,
			const struct pp_perf_event *event, struct pp_imported_sample *imported)
{
	for (uint32_t i = 0; i < event->sample.nr_counts; i++) {
		struct pp_perf_count count = pp_perf_count(event, i);
		const struct pp_evsel *evsel =
			pp_evlist_find(&session->summary->file->evlist, count.id);
		uint64_t value;

		if (!evsel || evsel == pp_evsel_of(event))
			continue;
		value = is_gauge(evsel) ? count.value : advance_of(session, task, evsel, count);
		if (!evsel->ours)
			add_value(session, imported, evsel->name, value, true);
		else if (!add_clock(imported, evsel->ours, value))
			add_value(session, imported, evsel->ours->name, value,
				  value != PARPROF_UNKNOWN);
	}
}

static void read_fields(struct pp_import_session *session, const struct pp_tracepoint *tracepoint,
			struct pp_bytes raw, struct pp_imported_sample *imported)
{
	for (uint32_t i = 0; i < tracepoint->nr_fields; i++) {
		uint64_t value;
		bool known = pp_field_read(&tracepoint->fields[i], raw, &value);

		add_value(session, imported, tracepoint->fields[i].name, value, known);
	}
}

static void describe(struct pp_import_session *session, const struct pp_perf_event *event,
		     struct pp_imported_sample *imported)
{
	const struct pp_evsel *evsel = pp_evsel_of(event);
	struct pp_cpu_sample *sample = &imported->sample;

	*imported = (struct pp_imported_sample){};
	if (pp_perf_cpumode(event) >= PERF_RECORD_MISC_GUEST_KERNEL)
		sample->stack = pp_stacks_marker(session->stacks, "[guest]", 0);
	else
		sample->stack =
			pp_perf_stack(session->resolver, session->summary->file->arch, event);
	sample->event = pp_stacks_string(session->stacks,
					 evsel == session->summary->primary ? "" : evsel->name);
	sample->period = event->sample.period;
	sample->cpu = event->cpu < PP_MAX_LEVEL ? event->cpu : 0;
	sample->flags = evsel->primary ? 0 : PP_SAMPLE_SECONDARY;
	sample->values = imported->values;
	if (evsel->tracepoint && event->sample.raw.left)
		read_fields(session, evsel->tracepoint, event->sample.raw, imported);
}

void pp_session_read(struct pp_import_session *session, struct pp_task *task,
		     const struct pp_perf_event *event, struct pp_imported_sample *imported)
{
	const char *cgroup = g_hash_table_lookup(session->summary->cgroups,
						 GSIZE_TO_POINTER(event->sample.cgroup));

	if (cgroup && event->sample.cgroup)
		pp_tasks_move(session->tasks, task, cgroup, event->time);
	describe(session, event, imported);
	read_counts(session, task, event, imported);
}

const struct pp_stack *pp_session_put_idle(struct pp_import_session *session,
					   const struct pp_perf_event *event)
{
	struct pp_record record = { .type = PP_REC_SAMPLE, .time = event->time };
	struct pp_imported_sample imported;

	if (!session->idle_id) {
		struct pp_task idle = { .info = { .comm = "swapper", .cgroup = "" } };

		idle.info.flags = PP_THREAD_KERNEL;
		idle.info.process = ++session->tasks->last_process;
		pp_tasks_announce(session->tasks, &idle, event->time);
		session->idle_id = idle.id;
	}
	describe(session, event, &imported);
	record.thread = session->idle_id;
	record.sample = imported.sample;
	record.sample.flags = PP_SAMPLE_SECONDARY;
	pp_tasks_put(session->tasks, &record);
	return record.sample.stack;
}
