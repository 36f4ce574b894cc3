// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "record/target/cgroup.h"
#include "record/target/proc.h"

static void *find_mount(void *unused)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *entry;
	char *found = NULL;

	if (!mounts)
		return NULL;
	while (!found && (entry = getmntent(mounts)))
		if (!strcmp(entry->mnt_type, "cgroup2"))
			found = g_strdup(entry->mnt_dir);
	endmntent(mounts);
	return found;
}

const char *pp_cgroup_mount(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, find_mount, NULL);
}

static void list_below(GHashTable *paths, const char *path)
{
	g_autofree char *directory = g_build_filename(pp_cgroup_mount(), path, NULL);
	DIR *dir = opendir(directory);
	struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		g_autofree char *child = NULL;

		if (!strcmp(entry->d_name, ".")) {
			g_hash_table_insert(paths, GSIZE_TO_POINTER(entry->d_ino), g_strdup(path));
		} else if (entry->d_type == DT_DIR && strcmp(entry->d_name, "..") != 0) {
			child = g_build_filename(path, entry->d_name, NULL);
			list_below(paths, child);
		}
	}
	closedir(dir);
}

GHashTable *pp_cgroup_list(void)
{
	GHashTable *paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	if (pp_cgroup_mount())
		list_below(paths, "/");
	return paths;
}

static void add_threads(GArray *tids, const char *path)
{
	g_autofree char *members = g_build_filename(path, "cgroup.threads", NULL);
	g_autofree char *list = NULL;
	DIR *directory = opendir(path);
	const struct dirent *entry;

	g_file_get_contents(members, &list, NULL, NULL);
	for (char *at = list; at && g_ascii_isdigit(*at); at += *at == '\n') {
		pid_t tid = g_ascii_strtoll(at, &at, 10);

		/* Those of other pid namespaces are listed as 0. */
		if (tid)
			g_array_append_val(tids, tid);
	}
	while (directory && (entry = readdir(directory))) {
		g_autofree char *child = NULL;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		child = g_build_filename(path, entry->d_name, NULL);
		add_threads(tids, child);
	}
	if (directory)
		closedir(directory);
}

GArray *pp_cgroup_threads(int directory)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", directory);
	GArray *tids = g_array_new(false, false, sizeof(pid_t));

	add_threads(tids, path);
	return tids;
}

char *pp_cgroup_of(pid_t tid)
{
	g_autofree char *text = pp_proc_read(tid, "cgroup");
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);

	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, "0::/"))
			return g_strdup(*line + strlen("0::"));
	return NULL;
}

uint64_t pp_cgroup_throttled(const char *path)
{
	g_autofree char *stat = NULL, *parent = NULL;
	uint64_t own, above;

	if (!path || !pp_cgroup_mount())
		return 0;
	stat = g_build_filename(pp_cgroup_mount(), path, "cpu.stat", NULL);
	parent = g_path_get_dirname(path);
	own = pp_read_field(stat, "throttled_usec ", 0) * PP_USEC;
	above = strcmp(parent, path) != 0 ? pp_cgroup_throttled(parent) : 0;
	return MAX(own, above);
}
