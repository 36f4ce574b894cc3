// SPDX-License-Identifier: GPL-2.0-only
/* What the report should say about a perf.data file. */
#include <inttypes.h>

#include "perf/data/session.h"

#define MAX_LISTED 4

struct notes {
	struct pp_session *session;
	uint64_t time;
};

static PP_PRINTF(2, 3) void note(const struct notes *notes, const char *format, ...)
{
	struct pp_record record = { .type = PP_REC_NOTE, .time = notes->time };
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	record.note.text = pp_stacks_string(notes->session->stacks, text);
	pp_tasks_put(notes->session->tasks, &record);
}

static void note_faults(const struct notes *notes, const struct pp_survey *survey)
{
	const struct pp_perf_file *file = survey->file;

	if (file->damaged)
		note(notes, "The perf.data file is damaged; this is what precedes the damage.");
	else if (file->cut)
		note(notes,
		     "The perf.data file is truncated; this is what it holds. perf writes build ids and event names last, so names may be missing.");
	if (survey->nr_malformed)
		note(notes, "Malformed records were skipped: %" PRIu64 ".", survey->nr_malformed);
	if (survey->nr_unknown)
		note(notes, "Unknown records were skipped: %" PRIu64 ", the first of type %u.",
		     survey->nr_unknown, survey->unknown_type);
	if (file->has_trace)
		note(notes,
		     "The AUX area trace was skipped; perf inject --itrace turns it into samples.");
}

static void note_other_events(const struct notes *notes, const struct pp_catalog *catalog)
{
	g_autoptr(GString) names = g_string_new("");
	unsigned int nr = 0;

	for (size_t i = 0; i < catalog->counters->len; i++) {
		const struct pp_counter *counter = catalog->counters->pdata[i];

		if (counter->primary || !counter->nr_samples || counter->role != PP_ROLE_PLAIN)
			continue;
		if (++nr <= MAX_LISTED)
			g_string_append_printf(names, "%s%s", nr > 1 ? ", " : "", counter->name);
	}
	if (nr > MAX_LISTED)
		g_string_append_printf(names, " and %u more", nr - MAX_LISTED);
	if (nr)
		note(notes, "Samples of %s carry no time; parprof script shows them.", names->str);
}

static const char *basis_of_times(const struct pp_survey *survey)
{
	if (survey->paceless)
		return "on an arbitrary scale, since the file does not show its rate";
	if (survey->primary->attr.freq || pp_counter_is_cycles(survey->primary))
		return "from its sampling rate";
	return "of how long that many would take at the fastest rate seen, not of CPU time";
}

static void note_timing(const struct notes *notes, const struct pp_survey *survey)
{
	const struct pp_counter *primary = survey->primary;

	if (!survey->nr_samples)
		note(notes, "The perf.data file has no samples.");
	else if (!primary)
		note(notes,
		     "No event of the file samples running code; add -e cpu-clock to perf record.");
	if (survey->timing == PP_TIMING_PERIODS && primary && !pp_counter_is_clock(primary))
		note(notes,
		     "Shares are those of %s. Times are estimates %s; perf record --switch-events measures them.",
		     primary->name, basis_of_times(survey));
	if (survey->timing == PP_TIMING_SIBLINGS)
		note(notes,
		     "Wall time comes from the module's counters, which do not show what a stall waited for.");
	if (survey->timing >= PP_TIMING_SWITCHES && pp_offcpu_has_sums(survey->offcpu))
		note(notes,
		     "perf kept only each stack's total for waits under its --off-cpu-thresh, so which of them had which stack is inferred.");
	if (primary && !primary->attr.inherit && survey->nr_forks &&
	    notes->session->start.target_kind != PP_TARGET_SYSTEM)
		note(notes,
		     "perf did not follow new threads and processes, so their time is missing: %" PRIu64
		     ".",
		     survey->nr_forks);
	if (survey->nr_idle)
		note(notes, "Samples of the idle task carry no time: %" PRIu64 ".",
		     survey->nr_idle);
}

void pp_session_put_notes(struct pp_session *session, uint64_t time)
{
	const struct notes notes = { session, time };

	note_faults(&notes, session->survey);
	note_timing(&notes, session->survey);
	note_other_events(&notes, &session->survey->file->catalog);
}
