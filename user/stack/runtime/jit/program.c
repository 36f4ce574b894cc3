// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "stack/maps/procfs.h"
#include "stack/runtime/jit/program.h"

#define DIRECTORY "/tmp"
#define MAX_ANCESTORS 16

struct pp_jit {
	unsigned int refs, nr_ancestors;
	struct pp_jit_watcher *watcher;
	struct pp_jit *parent;
	uint64_t started, updated;
	bool refused;

	/* Until it is finished. */
	struct pp_access *access;
	struct pp_access own_access; /* for a parent that is known only from /proc */
	struct pp_root *directory; /* a container's /tmp, which would go with its last process */
	int fd;
	struct pp_write_log *log;

	struct pp_jitmap *map; /* or NULL */
	char path[32];
};

struct pp_jit *pp_jit_get(struct pp_jit *jit)
{
	jit->refs++;
	return jit;
}

struct pp_jit *pp_jit_new(struct pp_jit_watcher *watcher, struct pp_access *access,
			  uint64_t started, struct pp_jit *parent)
{
	struct pp_jit *jit = g_new0(struct pp_jit, 1);

	*jit = (struct pp_jit){
		.refs = 1, .watcher = watcher, .started = started, .access = access, .fd = -1
	};
	if (parent && parent->nr_ancestors < MAX_ANCESTORS) {
		jit->parent = pp_jit_get(parent);
		jit->nr_ancestors = parent->nr_ancestors + 1;
	}
	return jit;
}

static void close_map(struct pp_jit *jit)
{
	g_clear_pointer(&jit->log, pp_write_log_free);
	if (jit->fd >= 0)
		close(jit->fd);
	jit->fd = -1;
}

static void close_files(struct pp_jit *jit)
{
	close_map(jit);
	g_clear_pointer(&jit->directory, pp_root_put);
	pp_access_release(&jit->own_access);
	jit->access = NULL;
}

void pp_jit_put(struct pp_jit *jit)
{
	for (struct pp_jit *parent; jit && !--jit->refs; jit = parent) {
		parent = jit->parent;
		close_files(jit);
		pp_jitmap_free(jit->map);
		g_free(jit);
	}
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

static int open_file(struct pp_jit *jit)
{
	struct pp_access inside;

	pp_access_find_root(jit->access);
	pp_access_identify(jit->access);
	snprintf(jit->path, sizeof(jit->path), DIRECTORY "/perf-%u.map", jit->access->inner_pid);
	if (jit->access->root && !jit->directory)
		jit->directory = pp_access_hold(jit->access, DIRECTORY);
	if (!jit->directory)
		return pp_access_open(jit->access, jit->path, PP_OPEN_NOFOLLOW);
	inside = *jit->access;
	inside.root = jit->directory;
	return pp_access_open(&inside, jit->path + strlen(DIRECTORY), PP_OPEN_NOFOLLOW);
}

static bool is_deleted(int fd)
{
	struct stat st;

	return !fstat(fd, &st) && !st.st_nlink;
}

static void open_map(struct pp_jit *jit)
{
	int fd = open_file(jit);

	if (fd < 0)
		return;
	if (!is_trusted(jit->access, fd)) {
		if (!jit->refused)
			pp_warn("ignoring %s: it has other links, or belongs to neither root nor the process's user",
				jit->path);
		jit->refused = true;
		close(fd);
		return;
	}
	close_map(jit);
	jit->fd = fd;
	jit->log = pp_write_log_new(jit->watcher, fd);
	jit->map = jit->map ?: pp_jitmap_new(jit->started);
	pp_jitmap_set_file(jit->map, fd);
}

static void read_map(struct pp_jit *jit, uint64_t until)
{
	g_autoptr(GArray) writes = jit->log ? pp_write_log_take(jit->log, until) : NULL;

	if (writes &&
	    !pp_jitmap_read(jit->map, (struct pp_timed_write *)writes->data, writes->len, until))
		pp_warn("%s is too large; the rest of its functions have no names", jit->path);
}

/* What we would have heard, had we been there when the process was forked. */
static void find_origin(struct pp_jit *jit)
{
	struct pp_process_origin origin;
	struct pp_jit *parent;

	if (jit->started || !pp_procfs_origin(jit->access->pid, &origin))
		return;
	jit->started = origin.started;
	if (!origin.forked_from || jit->parent || jit->nr_ancestors == MAX_ANCESTORS)
		return;
	parent = jit->parent = pp_jit_new(jit->watcher, NULL, 0, NULL);
	parent->nr_ancestors = jit->nr_ancestors + 1;
	parent->own_access.pid = parent->own_access.inner_pid = origin.forked_from;
	parent->access = &parent->own_access;
}

static void update(struct pp_jit *jit, uint64_t until)
{
	jit->updated = pp_now();
	find_origin(jit);
	read_map(jit, until);
	if (jit->fd >= 0 && !is_deleted(jit->fd))
		return;
	open_map(jit);
	read_map(jit, until);
}

void pp_jit_update(struct pp_jit *jit, uint64_t time)
{
	for (; jit; jit = jit->parent) {
		if (jit->access && time >= jit->updated)
			update(jit, UINT64_MAX);
	}
}

static void finish(struct pp_jit *jit, uint64_t until)
{
	if (!jit->access)
		return;
	update(jit, until);
	if (jit->map)
		pp_jitmap_finish(jit->map);
	close_files(jit);
}

void pp_jit_finish(struct pp_jit *jit)
{
	for (; jit; jit = jit->parent)
		finish(jit, UINT64_MAX);
}

void pp_jit_end(struct pp_jit *jit, uint64_t time)
{
	if (jit->refs > 1)
		finish(jit, time ?: UINT64_MAX);
	pp_jit_put(jit);
}

bool pp_jit_is_final(const struct pp_jit *jit)
{
	return !jit || (!jit->access && pp_jit_is_final(jit->parent));
}

bool pp_jit_covers(const struct pp_jit *jit, uint64_t addr)
{
	return jit &&
	       ((jit->map && pp_jitmap_covers(jit->map, addr)) || pp_jit_covers(jit->parent, addr));
}

/* A line that was there in time beats one that came late, and of equals the nearest map wins. */
void pp_jit_find(const struct pp_jit *own, uint64_t addr, uint64_t time,
		 struct pp_jit_answer *answer)
{
	struct pp_jit_function function;

	answer->path = NULL;
	answer->unflushed = 0;
	for (const struct pp_jit *jit = own; jit; jit = jit->parent) {
		if (jit->map)
			answer->unflushed += pp_jitmap_unflushed(jit->map, time);
		if (jit->map && pp_jitmap_find(jit->map, addr, time, &function) &&
		    (!answer->path || !function.late)) {
			answer->path = jit->path;
			answer->inherited = jit != own;
			answer->function = function;
			if (function.unsure && jit->log && !answer->unflushed)
				pp_write_log_poll(jit->log);
			if (!function.late)
				return;
		}
		time = MIN(time, jit->started);
	}
}

bool pp_jit_read_code(const struct pp_jit *jit, uint64_t addr, uint64_t *code)
{
	return jit->access && pp_access_read_memory(jit->access, addr, code, sizeof(*code));
}

bool pp_jit_parent_differs(const struct pp_jit *jit, uint64_t addr, uint64_t code)
{
	uint64_t theirs;

	return jit->parent && pp_jit_read_code(jit->parent, addr, &theirs) && theirs != code;
}
