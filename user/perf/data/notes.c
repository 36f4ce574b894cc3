// SPDX-License-Identifier: GPL-2.0-only
/* What the report should say about a perf.data file. */
#include <inttypes.h>

#include "perf/data/session.h"

#define MAX_LISTED 4

static PP_PRINTF(2, 3) void note(struct pp_import_session *session, const char *format, ...)
{
	struct pp_record record = { .type = PP_REC_NOTE, .time = session->end };
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	record.note.text = pp_stacks_string(session->stacks, text);
	pp_tasks_put(session->tasks, &record);
}

static void note_faults(struct pp_import_session *session, const struct pp_perf_summary *summary)
{
	const struct pp_perf_file *file = summary->file;

	if (file->damaged)
		note(session, "The perf.data file is damaged; this is what precedes the damage.");
	else if (file->cut)
		note(session,
		     "The perf.data file is truncated; this is what it holds. perf writes build ids and event names last, so names may be missing.");
	if (summary->nr_malformed)
		note(session, "Malformed records were skipped: %" PRIu64 ".",
		     summary->nr_malformed);
	if (summary->nr_unknown)
		note(session, "Unknown records were skipped: %" PRIu64 ", the first of type %u.",
		     summary->nr_unknown, summary->unknown_type);
	if (file->has_trace)
		note(session,
		     "The AUX area trace was skipped; perf inject --itrace turns it into samples.");
}

static void note_other_events(struct pp_import_session *session, const struct pp_evlist *evlist)
{
	g_autoptr(GString) names = g_string_new("");
	unsigned int nr = 0;

	for (size_t i = 0; i < evlist->evsels->len; i++) {
		const struct pp_evsel *evsel = evlist->evsels->pdata[i];

		if (evsel->primary || !evsel->nr_samples || evsel->role != PP_ROLE_PLAIN)
			continue;
		if (++nr <= MAX_LISTED)
			g_string_append_printf(names, "%s%s", nr > 1 ? ", " : "", evsel->name);
	}
	if (nr > MAX_LISTED)
		g_string_append_printf(names, " and %u more", nr - MAX_LISTED);
	if (nr)
		note(session, "Samples of %s carry no time; parprof script shows them.",
		     names->str);
}

static const char *basis_of_times(const struct pp_perf_summary *summary)
{
	if (summary->arbitrary_scale)
		return "on an arbitrary scale, since the file does not show its rate";
	if (summary->primary->attr.freq || pp_evsel_is_cycles(summary->primary))
		return "from its sampling rate";
	return "of how long that many would take at the fastest rate seen, not of CPU time";
}

static void note_timing(struct pp_import_session *session, const struct pp_perf_summary *summary)
{
	const struct pp_evsel *primary = summary->primary;

	if (!summary->nr_samples)
		note(session, "The perf.data file has no samples.");
	else if (!primary)
		note(session,
		     "No event of the file samples running code; add -e cpu-clock to perf record.");
	if (summary->timing == PP_TIMING_PERIODS && primary && !pp_evsel_is_clock(primary))
		note(session,
		     "Shares are those of %s. Times are estimates %s; perf record --switch-events measures them.",
		     primary->name, basis_of_times(summary));
	if (summary->timing == PP_TIMING_SIBLINGS)
		note(session,
		     "Wall time comes from the module's counters, which do not show what a stall waited for.");
	if (summary->timing >= PP_TIMING_SWITCHES && pp_offcpu_has_sums(summary->offcpu))
		note(session,
		     "perf kept only each stack's total for waits under its --off-cpu-thresh, so which of them had which stack is inferred.");
	if (primary && !primary->attr.inherit && summary->nr_forks &&
	    session->start.target_kind != PP_TARGET_SYSTEM)
		note(session,
		     "perf did not follow new threads and processes, so their time is missing: %" PRIu64
		     ".",
		     summary->nr_forks);
	if (summary->nr_idle)
		note(session, "Samples of the idle task carry no time: %" PRIu64 ".",
		     summary->nr_idle);
}

void pp_session_put_notes(struct pp_import_session *session)
{

	note_faults(session, session->summary);
	note_timing(session, session->summary);
	note_other_events(session, &session->summary->file->evlist);
}
