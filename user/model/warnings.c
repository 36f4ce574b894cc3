// SPDX-License-Identifier: GPL-2.0-only
/* What the reader of a profile must know before believing it, or acting on it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/text.h"
#include "model/model.h"

#define MISSING_SHARE 0.05
#define UNSAMPLED_SHARE 0.1
#define TRUNCATED_SHARE 0.01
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
		     " records were lost because a buffer overran. Their time is shown as [lost]; a lower -F helps.",
		     profile->totals.lost);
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
	else if (!profile->nr_samples &&
		 profile->total[PP_METRIC_CPU] > UNSAMPLED_SHARE * (profile->t1 - profile->t0))
		warn(model,
		     "There are no on-CPU samples for %s of CPU time, so running code is [unknown]; a higher -F helps.",
		     pp_format_time(profile->total[PP_METRIC_CPU]).s);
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

	if (!(start->features & PP_HAS_SWITCHES)) {
		warn(model,
		     "This is only a CPU profile: without context switches there are no waits and no parallelism, and wall time equals CPU time.");
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
		if (!(start->features & features[i].feature))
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
	if (model->damage->len)
		cause = "the file is damaged";
	/* Threads that run in short bursts meet the sampling clock by chance. */
	if (missing > MISSING_SHARE * expected && missing > 3 * sqrt(expected))
		warn(model,
		     "%.0f%% of the samples are missing (%" PRIu64 " of %" PRIu64
		     " expected were taken), probably because %s. Time totals are still right.",
		     100.0 * missing / expected, taken, expected,
		     cause ?: "the kernel or a hypervisor held back the sampling interrupt");
}

static void check_stacks(struct pp_model *model)
{
	const struct pp_profile *profile = &model->profile;
	uint64_t total = profile->total[PP_METRIC_THREAD];

	if (profile->truncated > TRUNCATED_SHARE * total)
		warn(model,
		     "%.0f%% of the threads' time has a truncated stack, shown under [truncated]%s.",
		     100.0 * profile->truncated / total,
		     strcmp(profile->start.call_graph, "fp") ? "" : "; --call-graph dwarf helps");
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
	check_stacks(model);
	check_scheduling(model);
}
