// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "record/source/leader.h"
#include "record/target/proc.h"

#define MIN_CLOCK_PERIOD (10 * PP_USEC) /* the kernel's */
#define CACHE(cache, op, result)                                          \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct known_event {
	const char *name;
	uint32_t type, config;
} events[] = {
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "L1-dcache-loads", PERF_TYPE_HW_CACHE, CACHE(L1D, READ, ACCESS) },
	{ "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, CACHE(L1D, READ, MISS) },
	{ "L1-icache-load-misses", PERF_TYPE_HW_CACHE, CACHE(L1I, READ, MISS) },
	{ "LLC-loads", PERF_TYPE_HW_CACHE, CACHE(LL, READ, ACCESS) },
	{ "LLC-load-misses", PERF_TYPE_HW_CACHE, CACHE(LL, READ, MISS) },
	{ "dTLB-load-misses", PERF_TYPE_HW_CACHE, CACHE(DTLB, READ, MISS) },
	{ "iTLB-load-misses", PERF_TYPE_HW_CACHE, CACHE(ITLB, READ, MISS) },
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	/* The same samples, since we keep only those of the target. */
	{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
};

const char *const *pp_leader_names(void)
{
	static const char *names[G_N_ELEMENTS(events) + 1];

	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		names[i] = events[i].name;
	return names;
}

bool pp_leader_is_raw(const char *name)
{
	return name[0] == 'r' &&
	       g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, NULL, NULL);
}

int pp_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group, unsigned long flags)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int pp_leader_open(const struct pp_leader *leader, struct perf_event_attr attr, pid_t pid, int cpu,
		   unsigned long flags)
{
	int fd = -ENOENT;

	for (unsigned int i = 0; i < leader->nr_attrs && (fd == -ENOENT || fd == -EINVAL); i++) {
		attr.type = leader->attrs[i].type;
		attr.config = leader->attrs[i].config;
		fd = pp_event_open(&attr, pid, cpu, -1, flags);
	}
	return fd;
}

/* Where cores differ, each kind has a PMU with a list of CPUs, and a generic event must name one. */
static void spread_over_core_pmus(struct pp_leader *leader)
{
	struct perf_event_attr generic = leader->attrs[0];
	glob_t found;

	if (glob("/sys/bus/event_source/devices/cpu_*/cpus", 0, NULL, &found))
		return;
	leader->nr_attrs = MIN(found.gl_pathc, PP_MAX_CORE_PMUS);
	for (unsigned int i = 0; i < leader->nr_attrs; i++) {
		g_autofree char *pmu = g_path_get_dirname(found.gl_pathv[i]);
		g_autofree char *path = g_build_filename(pmu, "type", NULL);
		uint64_t type = pp_read_number(path, 0);

		leader->attrs[i] = generic;
		if (generic.type == PERF_TYPE_RAW)
			leader->attrs[i].type = type;
		else
			leader->attrs[i].config |= type << PERF_PMU_TYPE_SHIFT;
	}
	globfree(&found);
}

uint32_t pp_leader_max_frequency(void)
{
	return MAX(pp_read_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX), 1);
}

static void set_rate(struct pp_leader *leader, const char *name, uint64_t period)
{
	struct perf_event_attr *attr = leader->attrs;
	bool is_timer = g_str_has_suffix(name, "-clock");

	/* Unlike a frequency, a period is not refused once the kernel has lowered its limit. */
	if (is_timer) {
		leader->is_steady = !period;
		period = period ? MAX(period, MIN_CLOCK_PERIOD) : PP_SEC / leader->frequency;
		leader->period = period;
		leader->frequency = MAX(PP_SEC / period, 1);
	} else if (!period && g_str_has_suffix(name, "cycles")) {
		leader->period = PP_SEC / leader->frequency;
	}
	attr->freq = !period;
	attr->sample_period = period ?: leader->frequency;
	leader->has_address = attr->type == PERF_TYPE_SOFTWARE && !is_timer;
}

static void describe(struct pp_leader *leader, const char *name, unsigned int precise,
		     const struct pp_source_options *options)
{
	const char *mode = options->exclude_kernel ? "u" : options->exclude_user ? "k" : "";
	struct perf_event_attr *attr = leader->attrs;

	*leader = (struct pp_leader){
		.frequency = MIN(options->frequency, pp_leader_max_frequency()),
		.nr_attrs = 1,
	};
	g_snprintf(leader->name, sizeof(leader->name), "%s%s%s%.*s", name,
		   *mode || precise ? ":" : "", mode, precise, "ppp");
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = PERF_TYPE_RAW,
		.config = g_ascii_strtoull(name + 1, NULL, 16),
		.exclude_user = options->exclude_user,
		.exclude_kernel = options->exclude_kernel,
		.exclude_hv = !!*mode,
		.precise_ip = precise,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		if (!strcmp(name, events[i].name)) {
			attr->type = events[i].type;
			attr->config = events[i].config;
		}
	}
	set_rate(leader, name, options->period);
	if (options->data_address)
		attr->sample_type = PERF_SAMPLE_ADDR;
	/* How much of the time is in the kernel is unknown, and so how many samples to expect. */
	if (options->exclude_user)
		leader->period = 0;
	if (attr->type != PERF_TYPE_SOFTWARE)
		spread_over_core_pmus(leader);
}

/* A refusal for lack of permission says nothing about the event, and is the source's to explain. */
static bool exists(const struct pp_leader *leader)
{
	/* A kind of core may be wholly offline. */
	for (unsigned int i = 0; i < leader->nr_attrs; i++) {
		struct perf_event_attr attr = leader->attrs[i];
		int fd;

		/* Even a disabled event with a frequency would start the tick on every CPU. */
		attr.freq = attr.exclude_user = 0;
		attr.sample_period = INT32_MAX;
		attr.disabled = attr.exclude_kernel = 1;
		fd = pp_event_open(&attr, 0, -1, -1, 0);
		if (fd >= 0)
			close(fd);
		if (fd >= 0 || fd == -EACCES || fd == -EPERM)
			return true;
	}
	return false;
}

static bool has_tickless_cpus(void)
{
	struct pp_cpus tickless = {};

	pp_cpus_read(&tickless, "nohz_full");
	return pp_cpus_count(&tickless);
}

static bool is_cycles(const char *name)
{
	return !strcmp(name, "cycles") || !strcmp(name, "cpu-cycles");
}

bool pp_leader_choose(struct pp_leader *leader, const struct pp_source_options *options, char **why)
{
	/* To keep a counter at a frequency, the kernel runs the tick even on nohz_full CPUs. */
	bool spare_tick = !options->period && has_tickless_cpus();
	const char *name = options->event ?: spare_tick ? "cpu-clock" : "cycles";

	for (int precise = MIN(options->precise, PP_MAX_PRECISE); precise >= 0; precise--) {
		describe(leader, name, precise, options);
		if (exists(leader))
			return true;
	}
	if (!is_cycles(name)) {
		*why = g_strdup_printf("this machine cannot sample %s; try -e cpu-clock", name);
		return false;
	}
	describe(leader, "cpu-clock", 0, options);
	return true;
}

void pp_leader_explain(const struct pp_source_options *options)
{
	g_autofree char *why = NULL;
	struct pp_leader leader;

	if (!pp_leader_choose(&leader, options, &why))
		return;
	if (!options->period && pp_leader_max_frequency() < options->frequency)
		pp_notice(
			"taking %u samples a second, not %u, as kernel.perf_event_max_sample_rate allows no more",
			leader.frequency, options->frequency);
	if (options->event && !g_str_has_prefix(leader.name, options->event))
		pp_notice("this machine cannot sample %s, so sampling %s", options->event,
			  leader.name);
	else if (options->precise != PP_MOST_PRECISE &&
		 leader.attrs[0].precise_ip < options->precise)
		pp_notice("this machine is less precise than that, so sampling %s", leader.name);
	if (leader.attrs[0].freq && has_tickless_cpus())
		pp_notice("%s at a frequency runs the tick on nohz_full CPUs; with -c it does not",
			  leader.name);
}
