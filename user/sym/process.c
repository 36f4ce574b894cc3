// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "sym/process.h"

#define DELETED " (deleted)"
#define ANONYMOUS "//anon"
/* Of all processes together. Only a forged profile comes near. */
#define MAX_MAPPINGS (1 << 20)
#define JIT_RETRY (20 * PP_MSEC)

struct pp_process *pp_process_new(uint32_t pid, bool live, const struct pp_process *parent)
{
	struct pp_process *process = g_new0(struct pp_process, 1);

	if (parent)
		pp_access_copy(&process->access, &parent->access);
	process->access.pid = live ? pid : 0;
	process->inner_pid = pid;
	process->maps = parent ? pp_ranges_share(parent->maps) : pp_ranges_new(&pp_object_ops);
	return process;
}

void pp_process_free(struct pp_process *process)
{
	pp_jitmap_free(process->jit);
	pp_ranges_free(process->maps);
	pp_access_release(&process->access);
	g_free(process);
}

void pp_process_exec(struct pp_process *process)
{
	pp_ranges_free(process->maps);
	process->maps = pp_ranges_new(&pp_object_ops);
	g_clear_pointer(&process->jit, pp_jitmap_free);
	process->jit_retry = 0;
	process->identified = false;
	/* This is where root usually hands over to a user. */
	process->access.has_owner &= process->owner_reported;
}

void pp_process_set_owner(struct pp_process *process, uint32_t uid, uint32_t gid)
{
	process->owner_reported = true;
	process->access.has_owner = true;
	process->access.uid = uid;
	process->access.gid = gid;
}

/* A process that has gone by now keeps the root of its parent. */
static void identify(struct pp_process *process, const struct pp_mapping *mapping)
{
	struct pp_access *access = &process->access;

	if (!process->identified) {
		pp_access_find_root(access);
		if (!mapping->has_owner || access->root)
			pp_access_identify(access, &process->inner_pid);
		process->identified = true;
	}
	if (mapping->has_owner)
		pp_process_set_owner(process, mapping->uid, mapping->gid);
}

/* Anybody can create a file in /tmp, or link one there that is somebody else's. */
static bool is_trusted(const struct pp_access *access, int fd)
{
	struct stat st;

	if (fstat(fd, &st) || st.st_nlink > 1)
		return false;
	if (access->has_owner)
		return !st.st_uid || st.st_uid == access->uid;
	return st.st_uid ? st.st_uid == geteuid() : st.st_mode & S_IROTH;
}

static void open_jit(struct pp_process *process)
{
	int fd;

	if (pp_now() < process->jit_retry)
		return;
	process->jit_retry = pp_now() + JIT_RETRY;
	pp_access_find_root(&process->access);
	pp_access_identify(&process->access, &process->inner_pid);
	snprintf(process->jit_path, sizeof(process->jit_path), "/tmp/perf-%u.map",
		 process->inner_pid);
	fd = pp_access_open(&process->access, process->jit_path, PP_OPEN_NOFOLLOW);
	if (fd < 0)
		return;
	if (is_trusted(&process->access, fd)) {
		process->jit = pp_jitmap_new(fd);
		return;
	}
	pp_warn("ignoring %s: it has other links, or belongs to neither root nor the process's user",
		process->jit_path);
	process->jit_retry = UINT64_MAX;
	close(fd);
}

/* Most children never map anything before they exec, so fork leaves the copying to this. */
static void unshare_maps(struct pp_process *process, const struct pp_objects *objects)
{
	struct pp_ranges *shared = process->maps;

	if (!pp_ranges_is_shared(shared))
		return;
	process->maps = pp_objects_references(objects) < MAX_MAPPINGS ?
				pp_ranges_copy(shared) :
				pp_ranges_new(&pp_object_ops);
	pp_ranges_free(shared);
}

void pp_process_map(struct pp_process *process, struct pp_objects *objects,
		    const struct pp_mapping *mapping)
{
	struct pp_range range = { .start = mapping->start };
	g_autofree char *path =
		g_strdup(mapping->path && *mapping->path ? mapping->path : ANONYMOUS);
	struct pp_mapping file = *mapping;

	if (!mapping->len || __builtin_add_overflow(mapping->start, mapping->len, &range.end))
		return;
	if (g_str_has_suffix(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	file.path = path;
	/* What the kernel gives as the offset of other memory is its address, or nothing at all. */
	if (path[0] == '[')
		range.origin = mapping->start;
	else if (strcmp(path, ANONYMOUS) != 0)
		range.origin = mapping->start - mapping->pgoff;
	identify(process, mapping);
	range.value = pp_object_get(objects, &file, &process->access);
	unshare_maps(process, objects);
	pp_ranges_add(process->maps, &range);
	/* A container's /tmp goes with its last process, which may be before we see its stacks. */
	if (process->access.root && !process->jit && !strcmp(path, ANONYMOUS))
		open_jit(process);
}

static bool parse_maps_line(char *line, struct pp_mapping *mapping)
{
	char permissions[5];
	uint64_t end;
	int path;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping->start, &end, permissions, &mapping->pgoff, &mapping->inode,
		   &path) != 5)
		return false;
	mapping->len = end - mapping->start;
	mapping->path = line + path;
	return strchr(permissions, 'x');
}

/* Returns the number of mappings, or a negative errno. */
static int scan_file(struct pp_process *process, struct pp_objects *objects, const char *path)
{
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	char *line = NULL;
	int count = 0;

	if (!file)
		return -errno;
	while (getline(&line, &capacity, file) > 0) {
		struct pp_mapping mapping = {};

		if (!parse_maps_line(line, &mapping))
			continue;
		pp_process_map(process, objects, &mapping);
		count++;
	}
	free(line);
	fclose(file);
	return count;
}

int pp_process_scan(struct pp_process *process, struct pp_objects *objects)
{
	g_autofree char *maps = g_strdup_printf("/proc/%u/maps", process->access.pid);
	g_autofree char *tasks = g_strdup_printf("/proc/%u/task", process->access.pid);
	int count = scan_file(process, objects, maps);
	g_autoptr(GDir) dir = count ? NULL : g_dir_open(tasks, 0, NULL);
	const char *tid;

	/* Once the main thread has exited, only the others show the mappings. */
	while (dir && count <= 0 && (tid = g_dir_read_name(dir))) {
		g_autofree char *path = g_build_filename(tasks, tid, "maps", NULL);

		count = scan_file(process, objects, path);
	}
	return MIN(count, 0);
}

struct pp_jitmap *pp_process_jit(struct pp_process *process)
{
	if (!process->jit)
		open_jit(process);
	if (process->jit && !pp_jitmap_update(process->jit))
		pp_warn("%s is too large; the rest of its functions have no names",
			process->jit_path);
	return process->jit;
}
