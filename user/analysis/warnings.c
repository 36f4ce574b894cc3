// SPDX-License-Identifier: GPL-2.0-only
/* What the reader of a profile must know before believing it, or acting on it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/text.h"
#include "model/model.h"
#include "analysis/warnings.h"

#define MISSING_SHARE 0.05
#define QUEUED_SHARE 0.1
#define QUEUED_NS (20 * PP_MSEC)
#define THROTTLED_SHARE 0.01
#define HIGH_SWITCH_RATE 20000 /* for each second of CPU time */
#define MANY_SWITCHES 5000

static PP_PRINTF(2, 3) void warn(struct pp_model *model, const char *fmt, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	g_ptr_array_add(model->warnings, (void *)pp_stacks_string(model->profile.stacks, text));
}

static void check_file(struct pp_model *model)
{
	const struct pp_profile *profile = &model->profile;

	if (!model->ended)
		warn(model, "The recording is incomplete: it was cut short after %s.",
		     pp_format_time(profile->t1 - profile->t0).s);
	if (model->damage->len)
		warn(model,
		     "The recording is incomplete: it is damaged in %u place%s. What was there is shown as [lost].",
		     model->damage->len, model->damage->len == 1 ? "" : "s");
	if (profile->totals.lost)
		warn(model,
		     "%" PRIu64
		     " records were lost because a buffer overran, so totals may lack a thread's waits or a level's time; a lower -F helps.",
		     profile->totals.lost);
	if (model->unaccounted)
		warn(model, "%s of CPU time belongs to no recorded thread. It is shown as [lost].",
		     pp_format_time(model->unaccounted).s);
	if (profile->command_ran_on)
		warn(model,
		     "The command ran on after the recording ended; this is only its first %s.",
		     pp_format_time(profile->t1 - profile->t0).s);
	if (model->inconsistent)
		warn(model,
		     "The clocks of %" PRIu64
		     " records or threads contradict the others, so totals may not add up.",
		     model->inconsistent);
}

static void check_target(struct pp_model *model)
{
	const struct pp_profile *profile = &model->profile;

	if (profile->nr_threads == 1)
		warn(model, "Nothing matched: the target had no thread while it was recorded.");
	else if (!profile->total[PP_METRIC_CPU] && !profile->nr_samples)
		warn(model, "No thread of the target ran while it was recorded.");
}

/* Whether the name ends in modifiers that ask for user code alone, as "cycles:upp" does. */
static bool leaves_out_the_kernel(const char *event)
{
	const char *modifiers = strrchr(event, ':');

	return modifiers && !modifiers[strspn(modifiers, ":upP")] && strchr(modifiers, 'u');
}

static void check_source(struct pp_model *model)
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
	const struct pp_start *start = &model->profile.start;
	g_autoptr(GString) unseen = g_string_new(NULL);
	uint32_t seen = start->features;

	if (!(start->features & PP_HAS_SWITCHES)) {
		warn(model,
		     "This is only a CPU profile: without context switches there are no waits and no parallelism, and wall time equals CPU time.");
		return;
	}
	if (leaves_out_the_kernel(start->event) && !(seen & PP_HAS_KERNEL_SAMPLES)) {
		warn(model,
		     "The event %s leaves out kernel code, whose time goes to the user code around it.",
		     start->event);
		seen |= PP_HAS_KERNEL_SAMPLES;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
		if (!(seen & features[i].feature))
			g_string_append_printf(unseen, "%s%s", unseen->len ? "; " : "",
					       features[i].text);
	if (unseen->len)
		warn(model, "The source '%s' could not see: %s.", start->source, unseen->str);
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

static bool has_every_clock(const struct pp_model *model)
{
	return model->profile.complete && !model->profile.totals.lost && !model->inconsistent &&
	       !model->unaccounted;
}

/* Compares the samples taken with the CPU time that the scheduler measured. */
static void audit_samples(struct pp_model *model)
{
	struct pp_profile *profile = &model->profile;
	uint64_t taken = 0, expected = 0, missing;
	const char *cause;

	if (!profile->start.period || !(profile->start.features & PP_HAS_SWITCHES))
		return;
	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];

		expected += thread->running / profile->start.period;
		for (size_t j = 0; j < thread->nr_events; j++)
			taken += thread->events[j].kind == PP_EVENT_SAMPLE;
	}
	missing = pp_less(expected, taken);
	cause = cause_of_missing_samples(&profile->totals, missing, MAX(expected, 1));
	/* Time in a kernel that may not be sampled cannot be told from samples that are missing. */
	if (profile->start.features & PP_HAS_KERNEL_SAMPLES)
		profile->expected_samples = expected;
	else if (!cause)
		return;
	if (!cause && profile->nr_threads > missing)
		cause = "each new thread starts a sampling period afresh, and most ended within it";
	if (model->damage->len)
		cause = "the file is damaged";
	/* Threads that run in short bursts meet the sampling clock by chance. */
	if (missing > MISSING_SHARE * expected && missing > 3 * sqrt(expected))
		warn(model,
		     "%.0f%% of the samples are missing (%" PRIu64 " of %" PRIu64
		     " expected were taken), probably because %s.%s",
		     100.0 * missing / expected, taken, expected,
		     cause ?: "the kernel or a hypervisor held back the sampling interrupt",
		     has_every_clock(model) ? " Time totals are still right." : "");
}

static void check_scheduling(struct pp_model *model)
{
	const struct pp_profile *profile = &model->profile;
	uint64_t elapsed = profile->t1 - profile->t0, cpu = profile->total[PP_METRIC_CPU];
	uint64_t queued = 0, stalled = 0;
	double rate = cpu ? (double)profile->totals.switches * PP_SEC / cpu : 0;

	for (size_t i = 0; i < profile->nr_slices; i++) {
		if (profile->slices[i].state == PP_STATE_RUNNABLE) {
			queued += profile->slices[i].critical;
			stalled += profile->slices[i].wall;
		}
	}
	if (queued > QUEUED_SHARE * elapsed && queued > QUEUED_NS)
		warn(model,
		     "CPUs were short: the critical path waited %s (%.0f%%) for one, mostly %s.",
		     pp_format_time(queued).s, 100.0 * queued / elapsed,
		     stalled > queued / 2 ? "while no thread of the target ran" :
					    "behind the target's own threads");
	if (profile->totals.cgroup_throttled > THROTTLED_SHARE * elapsed)
		warn(model, "The cgroup was throttled for %s; raise its cpu.max.",
		     pp_format_time(profile->totals.cgroup_throttled).s);
	if (rate > HIGH_SWITCH_RATE && profile->totals.switches > MANY_SWITCHES)
		warn(model,
		     "The switch rate is very high: a thread ran for only %s at a time on average. Hand over work in larger batches.",
		     pp_format_time(cpu / profile->totals.switches).s);
}

void pp_find_warnings(struct pp_model *model)
{
	check_file(model);
	check_target(model);
	check_source(model);
	audit_samples(model);
	check_scheduling(model);
}

struct pp_doubts pp_sum_doubts(const struct pp_profile *profile, const struct pp_filter *filter)
{
	struct pp_doubts doubts = {};

	for (size_t i = 0; i < profile->nr_slices; i++) {
		const struct pp_slice *slice = &profile->slices[i];
		uint64_t ns[PP_METRICS];

		if (!pp_filter_weigh(profile, filter, slice, ns))
			continue;
		pp_add_metrics(doubts.total, ns);
		for (int doubt = 0; slice->doubts >> doubt; doubt++)
			if (slice->doubts & 1 << doubt)
				pp_add_metrics(doubts.ns[doubt], ns);
	}
	return doubts;
}

static const char *remedy(const struct pp_profile *profile, enum pp_doubt doubt)
{
	if (doubt == PP_DOUBT_TRUNCATED && !strcmp(profile->start.call_graph, "fp"))
		return "; --call-graph dwarf helps";
	if (doubt == PP_DOUBT_UNSAMPLED && profile->start.period)
		return "; a higher -F helps";
	return "";
}

char **pp_warnings(const struct pp_profile *profile, const struct pp_doubts *doubts,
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
	const GPtrArray *general = profile->model->warnings;
	GPtrArray *all = g_ptr_array_new();

	for (size_t i = 0; i < general->len; i++)
		g_ptr_array_add(all, g_strdup(general->pdata[i]));
	for (int doubt = 0; doubt < PP_DOUBTS; doubt++) {
		double share = (double)doubts->ns[doubt][metric] / MAX(doubts->total[metric], 1);

		if (share > kinds[doubt].least)
			g_ptr_array_add(all,
					g_strdup_printf("%.0f%% of the %s time %s%s.",
							MAX(100 * share, 1), times[metric],
							kinds[doubt].text, remedy(profile, doubt)));
	}
	g_ptr_array_add(all, NULL);
	return (char **)g_ptr_array_free(all, FALSE);
}
