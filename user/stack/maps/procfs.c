// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "stack/maps/procfs.h"

#define PF_FORKNOEXEC 0x40

static bool parse_region(char *line, struct pp_region *region)
{
	struct pp_mapping *mapping = &region->mapping;
	char permissions[5];
	uint64_t end;
	int path;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping->start, &end, permissions, &mapping->pgoff, &mapping->inode,
		   &path) != 5)
		return false;
	mapping->len = end - mapping->start;
	mapping->path = g_strdup(line + path);
	region->executable = strchr(permissions, 'x');
	return true;
}

static void clear_region(void *region)
{
	g_free((char *)((struct pp_region *)region)->mapping.path);
}

static bool read_regions(GArray *regions, const char *path)
{
	FILE *file = fopen(path, "re");
	g_autofree char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return false;
	while (getline(&line, &capacity, file) > 0) {
		struct pp_region region = {};

		if (parse_region(line, &region))
			g_array_append_val(regions, region);
	}
	fclose(file);
	return true;
}

GArray *pp_procfs_regions(uint32_t pid)
{
	g_autofree char *maps = g_strdup_printf("/proc/%u/maps", pid);
	g_autofree char *tasks = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GArray) regions = g_array_new(false, false, sizeof(struct pp_region));
	g_autoptr(GDir) dir = NULL;
	const char *tid;

	g_array_set_clear_func(regions, clear_region);
	if (!read_regions(regions, maps))
		return NULL;
	/* Once the main thread has exited, only the others show the mappings. */
	dir = regions->len ? NULL : g_dir_open(tasks, 0, NULL);
	while (dir && !regions->len && (tid = g_dir_read_name(dir))) {
		g_autofree char *path = g_build_filename(tasks, tid, "maps", NULL);

		read_regions(regions, path);
	}
	return g_steal_pointer(&regions);
}

bool pp_procfs_origin(uint32_t pid, struct pp_process_origin *origin)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
	uint64_t ticks, age, now = pp_now();
	g_autofree char *stat = NULL;
	unsigned int parent, flags;
	struct timespec uptime;
	const char *fields;

	fields = pid && g_file_get_contents(path, &stat, NULL, NULL) ? strrchr(stat, ')') : NULL;
	if (!fields ||
	    sscanf(fields,
		   ") %*c %u %*d %*d %*d %*d %u %*u %*u %*u %*u %*u %*u %*d %*d %*d %*d %*d %*d %" SCNu64,
		   &parent, &flags, &ticks) != 3)
		return false;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	age = pp_timespec_ns(uptime) - ticks * (PP_SEC / sysconf(_SC_CLK_TCK));
	origin->started = age < now ? now - age : 1;
	origin->forked_from = flags & PF_FORKNOEXEC ? parent : 0;
	return true;
}
