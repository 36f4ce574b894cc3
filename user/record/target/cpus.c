// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "record/target/cpus.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

static bool parse_range(struct pp_cpus *cpus, const char *range)
{
	g_auto(GStrv) ends = g_strsplit(range, "-", 2);
	uint64_t first, last;

	if (!ends[0] || !pp_parse_count(ends[0], 0, PP_MAX_CPUS - 1, &first) ||
	    !pp_parse_count(ends[1] ?: ends[0], first, PP_MAX_CPUS - 1, &last))
		return false;
	for (uint64_t cpu = first; cpu <= last; cpu++)
		CPU_SET_S(cpu, sizeof(*cpus), cpus->sets);
	return true;
}

bool pp_cpus_parse(struct pp_cpus *cpus, const char *list)
{
	g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
	bool ok = ranges[0];

	for (char **range = ranges; *range && ok; range++)
		ok = parse_range(cpus, g_strstrip(*range));
	return ok;
}

char *pp_cpus_format(const struct pp_cpus *cpus)
{
	GString *list = g_string_new(NULL);

	for (unsigned int cpu = 0; cpu < PP_MAX_CPUS; cpu++) {
		if (!pp_cpus_has(cpus, cpu))
			continue;
		if (!cpu || !pp_cpus_has(cpus, cpu - 1))
			g_string_append_printf(list, "%s%u", list->len ? "," : "", cpu);
		else if (!pp_cpus_has(cpus, cpu + 1))
			g_string_append_printf(list, "-%u", cpu);
	}
	return g_string_free(list, false);
}

void pp_cpus_read(struct pp_cpus *cpus, const char *name)
{
	g_autofree char *path = g_build_filename(CPU_DIRECTORY, name, NULL);
	g_autofree char *list = NULL;

	if (g_file_get_contents(path, &list, NULL, NULL))
		pp_cpus_parse(cpus, list);
}

void pp_cpus_read_isolated(struct pp_cpus *cpus)
{
	pp_cpus_read(cpus, "isolated");
	pp_cpus_read(cpus, "nohz_full");
}

void pp_cpus_add_preferred(struct pp_cpus *cpus, const struct pp_cpus *allowed,
			   const struct pp_cpus *avoided)
{
	struct pp_cpus others;

	CPU_XOR_S(sizeof(others), others.sets, allowed->sets, avoided->sets);
	CPU_AND_S(sizeof(others), others.sets, others.sets, allowed->sets);
	CPU_OR_S(sizeof(*cpus), cpus->sets, cpus->sets,
		 pp_cpus_count(&others) ? others.sets : allowed->sets);
}

void pp_cpus_keep_off_isolated(void)
{
	struct pp_cpus allowed, isolated = {}, preferred = {};

	pp_cpus_read_isolated(&isolated);
	if (!pp_cpus_count(&isolated) || sched_getaffinity(0, sizeof(allowed), allowed.sets))
		return;
	pp_cpus_add_preferred(&preferred, &allowed, &isolated);
	sched_setaffinity(0, sizeof(preferred), preferred.sets);
}

bool pp_cpu_is_online(unsigned int cpu)
{
	struct pp_cpus online = {};

	pp_cpus_read(&online, "online");
	return pp_cpus_has(&online, cpu) || !pp_cpus_count(&online);
}

/* Hotplug removes this directory and makes it anew, and sysfs does not reuse inode numbers. */
static uint64_t generation_of(unsigned int cpu)
{
	g_autofree char *path = g_strdup_printf(CPU_DIRECTORY "/cpu%u/topology", cpu);
	struct stat st;

	return stat(path, &st) ? 0 : st.st_ino;
}

bool pp_cpu_was_plugged(unsigned int cpu, uint64_t *generation)
{
	uint64_t now = generation_of(cpu);

	if (now == *generation)
		return false;
	/* A CPU has its new generation a little before it takes events. */
	*generation = pp_cpu_is_online(cpu) ? now : 0;
	return true;
}
