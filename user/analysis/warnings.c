// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/warnings.h"
#include "base/clock.h"
#include "base/diag.h"
#include "base/text.h"

#define MISSING_SHARE 0.05
#define QUEUED_SHARE 0.1
#define QUEUED_NS (20 * PP_MSEC)
#define THROTTLED_SHARE 0.01
#define HIGH_SWITCH_RATE 20000 /* for each second of CPU time */
#define MANY_SWITCHES 5000

static PP_PRINTF(2, 3) void warn(GPtrArray *all, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	g_ptr_array_add(all, g_strdup_vprintf(fmt, args));
	va_end(args);
}

static void check_file(GPtrArray *all, const struct pp_profile *profile)
{
	const struct pp_tables *tables = profile->tables;

	if (!tables->ended)
		warn(all, "The recording is incomplete: it was cut short after %s.",
		     pp_format_time(tables->t1 - tables->t0).s);
	if (tables->nr_damaged)
		warn(all,
		     "The recording is incomplete: it is damaged in %u place%s. What was there is shown as [lost].",
		     tables->nr_damaged, tables->nr_damaged == 1 ? "" : "s");
	if (tables->totals.lost)
		warn(all,
		     "%" PRIu64
		     " records were lost because a buffer overran, so totals may lack a thread's waits or a level's time; a lower -F helps.",
		     tables->totals.lost);
	if (profile->blame.unattributed->running)
		warn(all, "%s of CPU time belongs to no recorded thread. It is shown as [lost].",
		     pp_format_time(profile->blame.unattributed->running).s);
	if (tables->command_ran_on)
		warn(all,
		     "The command ran on after the recording ended; this is only its first %s.",
		     pp_format_time(tables->t1 - tables->t0).s);
	if (tables->nr_inconsistent)
		warn(all,
		     "The clocks of %" PRIu64
		     " records or threads contradict the others, so totals may not add up.",
		     tables->nr_inconsistent);
}

static void check_target(GPtrArray *all, const struct pp_profile *profile)
{
	if (!profile->tables->nr_threads)
		warn(all, "Nothing matched: the target had no thread while it was recorded.");
	else if (!profile->total[PP_METRIC_CPU] && !profile->tables->nr_samples)
		warn(all, "No thread of the target ran while it was recorded.");
}

/* Whether the name ends in modifiers that ask for user code alone, as "cycles:upp" does. */
static bool leaves_out_the_kernel(const char *event)
{
	const char *modifiers = strrchr(event, ':');

	return modifiers && !modifiers[strspn(modifiers, ":upP")] && strchr(modifiers, 'u');
}

static void check_source(GPtrArray *all, const struct pp_start *start)
{
	static const struct {
		uint32_t feature;
		const char *text;
	} features[] = {
		{ PP_HAS_WAIT_STACKS, "the stacks and classes of waits" },
		{ PP_HAS_WAKERS, "wakers (the critical path is inferred)" },
		{ PP_HAS_WAKE_TIMES, "when a wait became runnable (that time counts as blocked)" },
		{ PP_HAS_KERNEL_SAMPLES, "kernel code (its time goes to the user code around it)" },
	};
	g_autoptr(GString) unseen = g_string_new(NULL);
	uint32_t seen = start->features;

	if (!(start->features & PP_HAS_SWITCHES)) {
		warn(all,
		     "This is only a CPU profile: without context switches there are no waits and no parallelism, and wall time equals CPU time.");
		return;
	}
	if (leaves_out_the_kernel(start->event) && !(seen & PP_HAS_KERNEL_SAMPLES)) {
		warn(all,
		     "The event %s leaves out kernel code, whose time goes to the user code around it.",
		     start->event);
		seen |= PP_HAS_KERNEL_SAMPLES;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
		if (!(seen & features[i].feature))
			g_string_append_printf(unseen, "%s%s", unseen->len ? "; " : "",
					       features[i].text);
	if (unseen->len)
		warn(all, "The source '%s' could not see: %s.", start->source, unseen->str);
}

static const char *cause_of_missing_samples(const struct pp_checkpoint *totals, double missing,
					    double expected)
{
	if (totals->lost >= missing / 2)
		return "records were lost";
	if (totals->active < totals->enabled * (1 - missing / expected / 2))
		return "the event was multiplexed with others";
	if (totals->throttles)
		return "the kernel throttled sampling; see kernel.perf_event_max_sample_rate";
	return totals->lost ? "records were lost" : NULL;
}

static bool has_every_clock(const struct pp_profile *profile)
{
	return pp_is_complete(profile->tables) && !profile->tables->totals.lost &&
	       !profile->tables->nr_inconsistent && !profile->blame.unattributed->running;
}

uint64_t pp_expected_samples(const struct pp_tables *tables)
{
	uint64_t expected = 0;

	if (!tables->start.period || !pp_has_switches(tables))
		return 0;
	for (size_t i = 0; i < tables->nr_threads; i++)
		expected += tables->threads[i]->running / tables->start.period;
	return expected;
}

/* Compares the samples taken with the CPU time that the scheduler measured. */
static void audit_samples(GPtrArray *all, const struct pp_profile *profile)
{
	const struct pp_tables *tables = profile->tables;
	uint64_t taken = tables->nr_timed_samples, expected = pp_expected_samples(tables);
	uint64_t missing = pp_less(expected, taken);
	const char *cause;

	cause = cause_of_missing_samples(&tables->totals, missing, MAX(expected, 1));
	/* Time in a kernel that may not be sampled cannot be told from samples that are missing. */
	if (!cause && !(tables->start.features & PP_HAS_KERNEL_SAMPLES))
		return;
	if (!cause && profile->nr_threads > missing)
		cause = "each new thread starts a sampling period afresh, and most ended within it";
	if (tables->nr_damaged)
		cause = "the file is damaged";
	/* Threads that run in short bursts meet the sampling clock by chance. */
	if (missing > MISSING_SHARE * expected && missing > 3 * sqrt(expected))
		warn(all,
		     "%.0f%% of the samples are missing (%" PRIu64 " of %" PRIu64
		     " expected were taken), probably because %s.%s",
		     100.0 * missing / expected, taken, expected,
		     cause ?: "the kernel or a hypervisor held back the sampling interrupt",
		     has_every_clock(profile) ? " Time totals are still right." : "");
}

static void check_scheduling(GPtrArray *all, const struct pp_profile *profile)
{
	const struct pp_tables *tables = profile->tables;
	uint64_t elapsed = tables->t1 - tables->t0, cpu = profile->total[PP_METRIC_CPU];
	uint64_t queued = profile->queued[PP_METRIC_CRITICAL];
	uint64_t stalled = profile->queued[PP_METRIC_WALL];
	double rate = cpu ? (double)tables->totals.switches * PP_SEC / cpu : 0;

	if (queued > QUEUED_SHARE * elapsed && queued > QUEUED_NS)
		warn(all,
		     "CPUs were short: the critical path waited %s (%.0f%%) for one, mostly %s.",
		     pp_format_time(queued).s, 100.0 * queued / elapsed,
		     stalled > queued / 2 ? "while no thread of the target ran" :
					    "behind the target's own threads");
	if (tables->totals.cgroup_throttled > THROTTLED_SHARE * elapsed)
		warn(all, "The cgroup was throttled for %s; raise its cpu.max.",
		     pp_format_time(tables->totals.cgroup_throttled).s);
	if (rate > HIGH_SWITCH_RATE && tables->totals.switches > MANY_SWITCHES)
		warn(all,
		     "The switch rate is very high: a thread ran for only %s at a time on average. Hand over work in larger batches.",
		     pp_format_time(cpu / tables->totals.switches).s);
}

static const char *remedy(const struct pp_tables *tables, enum pp_doubt doubt)
{
	if (doubt == PP_DOUBT_TRUNCATED && !strcmp(tables->start.call_graph, "fp"))
		return "; --call-graph dwarf helps";
	if (doubt == PP_DOUBT_UNSAMPLED && tables->start.period)
		return "; a higher -F helps";
	return "";
}

static void check_doubts(GPtrArray *all, const struct pp_selection *selection,
			 enum pp_metric metric)
{
	static const struct {
		double least;
		const char *text;
	} kinds[PP_DOUBTS] = {
		[PP_DOUBT_LOST] = { 0.01,
				    "is in records that are missing, and is shown as [lost]" },
		[PP_DOUBT_UNSAMPLED] = { 0.1,
					 "is running code with no on-CPU samples, shown as [unknown]" },
		[PP_DOUBT_ESTIMATED] = { 0.05,
					 "is in threads too brief for a sample, and is estimated from the samples of like threads" },
		[PP_DOUBT_TRUNCATED] = { 0.01, "has a truncated stack, shown under [truncated]" },
		[PP_DOUBT_SHORTENED] = { 0,
					 "has stacks too deep for the memory here; their middle is shown as [omitted]" },
	};
	static const char *const times[PP_METRICS] = { "wall", "CPU", "threads'",
						       "critical path's" };

	for (int doubt = 0; doubt < PP_DOUBTS; doubt++) {
		double share =
			(double)selection->doubts[doubt][metric] / MAX(selection->total[metric], 1);

		if (share > kinds[doubt].least)
			warn(all, "%.0f%% of the %s time %s%s.", MAX(100 * share, 1), times[metric],
			     kinds[doubt].text, remedy(selection->tables, doubt));
	}
}

char **pp_warnings(const struct pp_selection *selection, enum pp_metric metric)
{
	const struct pp_profile *profile = selection->profile;
	GPtrArray *all = g_ptr_array_new();

	for (const char *const *note = profile->tables->notes; *note; note++)
		warn(all, "%s", *note);
	check_file(all, profile);
	check_target(all, profile);
	check_source(all, &profile->tables->start);
	audit_samples(all, profile);
	check_scheduling(all, profile);
	check_doubts(all, selection, metric);
	g_ptr_array_add(all, NULL);
	return (char **)g_ptr_array_free(all, FALSE);
}
