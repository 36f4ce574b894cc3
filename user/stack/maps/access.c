// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "stack/maps/access.h"

#define MAX_GROUPS 256

struct credentials {
	uid_t uid;
	gid_t gid;
	int nr_groups;
	gid_t groups[MAX_GROUPS];
	uint32_t inner_pid;
};

/* Reads up to @max numbers from the line of /proc/PID/status that starts with @key. */
static int status_numbers(const char *status, const char *key, uint32_t *numbers, int max)
{
	const char *at = strstr(status, key);
	int count = 0;
	char *end;

	if (!at)
		return 0;
	for (at += strlen(key); count < max; at = end) {
		at += strspn(at, " \t");
		if (!g_ascii_isdigit(*at))
			break;
		numbers[count++] = strtoul(at, &end, 10);
	}
	return count;
}

static bool read_credentials(uint32_t pid, struct credentials *ids)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	g_autofree char *status = NULL;
	uint32_t pids[64];
	int levels;

	if (!pid || !g_file_get_contents(path, &status, NULL, NULL))
		return false;
	/* The real ids: whoever starts a setuid program does not gain its rights. */
	if (!status_numbers(status, "\nUid:", &ids->uid, 1) ||
	    !status_numbers(status, "\nGid:", &ids->gid, 1))
		return false;
	ids->nr_groups = status_numbers(status, "\nGroups:", ids->groups, MAX_GROUPS);
	levels = status_numbers(status, "\nNStgid:", pids, G_N_ELEMENTS(pids));
	ids->inner_pid = levels ? pids[levels - 1] : pid;
	/* A process that is reaped while we read has no ids left. */
	return ids->inner_pid;
}

void pp_access_identify(struct pp_access *access)
{
	struct credentials ids;

	if (!read_credentials(access->pid, &ids))
		return;
	access->has_owner = true;
	access->uid = ids.uid;
	access->gid = ids.gid;
	access->inner_pid = ids.inner_pid;
}

static void close_root(gpointer root)
{
	close(((struct pp_root *)root)->fd);
}

static bool describe_root(int dir, const char *path, struct pp_root *root)
{
	struct statx st;

	if (statx(dir, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &st))
		return false;
	root->mount = st.stx_mnt_id;
	root->inode = st.stx_ino;
	return true;
}

static bool same_root(const struct pp_root *a, const struct pp_root *b)
{
	return a->mount == b->mount && a->inode == b->inode;
}

void pp_access_find_root(struct pp_access *access)
{
	struct pp_root theirs, ours;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", access->pid);
	if (!access->pid || !describe_root(AT_FDCWD, path, &theirs))
		return;
	if (access->root && same_root(&theirs, access->root))
		return;
	if (describe_root(AT_FDCWD, "/", &ours) && same_root(&theirs, &ours)) {
		pp_access_release(access);
		return;
	}
	theirs.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (theirs.fd < 0)
		return;
	pp_access_release(access);
	access->root = g_rc_box_dup(sizeof(theirs), &theirs);
}

void pp_access_copy(struct pp_access *to, const struct pp_access *from)
{
	*to = *from;
	if (to->root)
		g_rc_box_acquire(to->root);
}

void pp_root_put(struct pp_root *root)
{
	g_rc_box_release_full(root, close_root);
}

void pp_access_release(struct pp_access *access)
{
	g_clear_pointer(&access->root, pp_root_put);
}

/* Unlike setgroups(), the bare system call changes the calling thread only, as setfsuid() does. */
static bool assume(const struct credentials *ids)
{
	if (syscall(SYS_setgroups, ids->nr_groups, ids->groups))
		return false;
	setfsgid(ids->gid);
	setfsuid(ids->uid);
	return (uid_t)setfsuid(-1) == ids->uid && (gid_t)setfsgid(-1) == ids->gid;
}

static bool mode_allows(const struct stat *st, const struct credentials *reader)
{
	bool member = st->st_gid == reader->gid;

	for (int i = 0; i < reader->nr_groups; i++)
		member |= st->st_gid == reader->groups[i];
	return st->st_mode & (st->st_uid == reader->uid ? S_IRUSR : member ? S_IRGRP : S_IROTH);
}

/* An O_PATH descriptor: opening a FIFO or a device for real could block, or do worse. */
static int look_up(const struct pp_access *access, const char *path, unsigned int flags)
{
	bool inside = access->root && !(flags & PP_OPEN_OUR_ROOT);
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | (flags & PP_OPEN_NOFOLLOW ? O_NOFOLLOW : 0),
		.resolve = RESOLVE_NO_MAGICLINKS | (inside ? RESOLVE_IN_ROOT : 0),
	};
	int dir = inside ? access->root->fd : AT_FDCWD;
	int fd = syscall(SYS_openat2, dir, path, &how, sizeof(how));

	/* Some sandboxes do not know the call. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM) && !inside)
		fd = open(path, how.flags);
	return fd;
}

/* Consumes @handle. The kernel checks our rights; @reader, if given, must have them too. */
static int open_handle(int handle, const struct credentials *reader)
{
	struct stat st;
	char path[40];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the holder of a lease on the file could keep us waiting. */
	if (!fstat(handle, &st) && S_ISREG(st.st_mode) && st.st_size &&
	    (!reader || mode_allows(&st, reader)))
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd;
}

int pp_access_open(const struct pp_access *access, const char *path, unsigned int flags)
{
	bool proc_link = flags & PP_OPEN_PROC_LINK;
	int handle = proc_link ? open(path, O_PATH | O_CLOEXEC) : -1;
	struct credentials ours, theirs;
	bool assumed;
	int fd;

	if (proc_link && handle < 0)
		return -1;
	if (!access->has_owner || !access->uid || access->uid == geteuid())
		return open_handle(proc_link ? handle : look_up(access, path, flags), NULL);

	if (!read_credentials(access->pid, &theirs) || theirs.uid != access->uid)
		theirs.nr_groups = 0;
	theirs.uid = access->uid;
	theirs.gid = access->gid;
	ours.uid = geteuid();
	ours.gid = getegid();
	ours.nr_groups = getgroups(MAX_GROUPS, ours.groups);

	assumed = ours.nr_groups >= 0 && assume(&theirs);
	/* Only root loses its power over files by changing its id. */
	fd = open_handle(proc_link ? handle : look_up(access, path, flags),
			 assumed && !ours.uid ? NULL : &theirs);
	if (ours.nr_groups >= 0)
		assume(&ours);
	return fd;
}

struct pp_root *pp_access_hold(const struct pp_access *access, const char *path)
{
	struct pp_root root = { .fd = look_up(access, path, PP_OPEN_NOFOLLOW) };
	struct stat st;

	if (root.fd < 0)
		return NULL;
	/* A link could lead to where the process's user may not go. */
	if (!fstat(root.fd, &st) && S_ISDIR(st.st_mode))
		return g_rc_box_dup(sizeof(root), &root);
	close(root.fd);
	return NULL;
}

/* Unlike /proc/PID/mem, this needs no descriptor, and never touches a device's memory. */
bool pp_access_read_memory(const struct pp_access *access, uint64_t addr, void *bytes, size_t size)
{
	struct iovec ours = { bytes, size }, theirs = { GSIZE_TO_POINTER(addr), size };

	return access->pid &&
	       process_vm_readv(access->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}
