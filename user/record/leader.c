// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/leader.h"
#include "record/system.h"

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
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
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

static void describe(struct pp_leader *leader, const char *name, uint32_t frequency)
{
	struct perf_event_attr *attr = leader->attrs;
	bool is_clock;

	*leader = (struct pp_leader){ .name = name, .nr_attrs = 1 };
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = PERF_TYPE_RAW,
		.config = g_ascii_strtoull(name + 1, NULL, 16),
		.freq = 1,
		.sample_freq = frequency,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		if (!strcmp(name, events[i].name)) {
			attr->type = events[i].type;
			attr->config = events[i].config;
		}
	}
	is_clock = g_str_has_suffix(name, "cycles") || g_str_has_suffix(name, "-clock");
	leader->period = is_clock ? PP_SEC / frequency : 0;
	leader->has_address = attr->type == PERF_TYPE_SOFTWARE && !is_clock;
	if (attr->type != PERF_TYPE_SOFTWARE)
		spread_over_core_pmus(leader);
}

/* A refusal for lack of permission says nothing about the event, and is the source's to explain. */
static bool exists(const struct pp_leader *leader)
{
	struct perf_event_attr attr = leader->attrs[0];
	int fd;

	attr.disabled = 1;
	attr.exclude_kernel = 1;
	attr.sample_freq = 1;
	fd = pp_event_open(&attr, 0, -1, -1, 0);
	if (fd >= 0)
		close(fd);
	return fd >= 0 || fd == -EACCES || fd == -EPERM;
}

bool pp_leader_choose(struct pp_leader *leader, const char *name, uint32_t frequency, char **why)
{
	int64_t limit = pp_read_number("/proc/sys/kernel/perf_event_max_sample_rate", frequency);

	if (frequency > limit) {
		*why = g_strdup_printf(
			"this kernel allows %ld samples a second, not %u; lower -F, or raise kernel.perf_event_max_sample_rate",
			limit, frequency);
		return false;
	}
	describe(leader, name ?: "cycles", frequency);
	if (exists(leader))
		return true;
	if (name) {
		*why = g_strdup_printf("this machine cannot sample %s; try -e cpu-clock", name);
		return false;
	}
	describe(leader, "cpu-clock", frequency);
	return true;
}
