// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/output.h"
#include "base/text.h"

#define MAGIC_SIZE 8

static bool trusted(const struct stat *st)
{
	return !st->st_uid || st->st_uid == geteuid();
}

/* Opens the directory @path, through no link but root's and our own. */
static int open_directory(const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", -1);
	int fd = open(path[0] == '/' ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	for (char **part = parts; *part && fd >= 0; part++) {
		int next, flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
		struct stat st;
		bool link;

		if (!**part)
			continue;
		link = !fstatat(fd, *part, &st, AT_SYMLINK_NOFOLLOW) && S_ISLNK(st.st_mode);
		next = openat(fd, *part, link && trusted(&st) ? flags : flags | O_NOFOLLOW);
		if (next < 0)
			next = link && !trusted(&st) ? -ELOOP : -errno;
		close(fd);
		fd = next;
	}
	return fd;
}

static int complain(const struct pp_output *output, int err)
{
	pp_error("cannot write to %s: %s; choose another place with -o", output->path,
		 err == -ELOOP ? "it would go through a symbolic link" : strerror(-err));
	return err;
}

/* The descriptor for which @path is a name, or -1. */
static int descriptor_named(const char *path)
{
	static const char *const streams[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr" };
	static const char *const lists[] = { "/dev/fd", "/proc/self/fd", "/proc/thread-self/fd",
					     NULL };
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *directory = g_path_get_dirname(whole);
	uint64_t fd;

	for (fd = 0; fd < G_N_ELEMENTS(streams); fd++)
		if (!strcmp(whole, streams[fd]))
			return fd;
	if (g_strv_contains(lists, directory) &&
	    pp_parse_count(strrchr(whole, '/') + 1, 0, INT_MAX, &fd))
		return fd;
	return -1;
}

/* To open its name would lose the offset and O_APPEND, and fails for a socket. */
static int share_descriptor(struct pp_output *output, int fd)
{
	/* One that closes on exec is our own, and not the caller's. */
	if (fcntl(fd, F_GETFD) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return -EBADF;
	output->in_place = true;
	output->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return output->fd < 0 ? -errno : 0;
}

static int open_in_place(struct pp_output *output, const struct stat *st)
{
	if (S_ISLNK(st->st_mode))
		return -ELOOP;
	if (!trusted(st))
		return -EPERM;
	output->in_place = true;
	output->fd = openat(output->directory, output->name,
			    O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
	return output->fd < 0 ? -errno : 0;
}

static char *temporary_name(void)
{
	return g_strdup_printf(".parprof-%08x.tmp", g_random_int());
}

/* A file without a name leaves nothing behind however we die, but NFS and FAT have none. */
static int create(struct pp_output *output, mode_t mode)
{
	g_autofree char *temporary = temporary_name();
	int flags = O_WRONLY | O_CLOEXEC;

	output->fd = openat(output->directory, ".", flags | O_TMPFILE, mode);
	if (output->fd < 0 && errno == EOPNOTSUPP) {
		output->fd = openat(output->directory, temporary, flags | O_CREAT | O_EXCL, mode);
		if (output->fd >= 0)
			output->temporary = g_steal_pointer(&temporary);
	}
	return output->fd < 0 ? -errno : 0;
}

/* Sets @old to what has the name now, or zeroes it. */
static int open_output(struct pp_output *output, const char *path, mode_t mode, struct stat *old)
{
	g_autofree char *directory = g_path_get_dirname(path);
	int fd = descriptor_named(path);

	*old = (struct stat){};
	*output = (struct pp_output){
		.fd = -1,
		.directory = -1,
		.path = g_strdup(path),
		.name = g_path_get_basename(path),
	};
	if (fd >= 0)
		return share_descriptor(output, fd);
	output->directory = open_directory(directory);
	if (output->directory < 0)
		return output->directory;
	if (fstatat(output->directory, output->name, old, AT_SYMLINK_NOFOLLOW) && errno != ENOENT)
		return -errno;
	if (S_ISDIR(old->st_mode) || g_str_has_suffix(path, "/"))
		return -EISDIR;
	output->replaces = S_ISREG(old->st_mode) && old->st_size;
	return !old->st_mode || S_ISREG(old->st_mode) ? create(output, mode) :
							open_in_place(output, old);
}

/*
 * Only a file that we have just created changes hands, and by its descriptor, so no link can pass
 * another off for it. Unless @replaced is NULL, it must have been that user's too.
 */
static void give_to_sudo_user(const struct pp_output *output, const struct stat *replaced)
{
	uint64_t uid, gid = (gid_t)-1;

	if (output->in_place || getuid() ||
	    !pp_parse_count(getenv("SUDO_UID") ?: "", 1, (uid_t)-2, &uid) ||
	    (replaced && replaced->st_uid != uid))
		return;
	pp_parse_count(getenv("SUDO_GID") ?: "", 0, (gid_t)-2, &gid);
	if (fchown(output->fd, uid, gid))
		pp_warn("%s stays root's: %m; read it with sudo", output->path);
}

static int refuse_recording(const struct pp_output *output)
{
	/* Ours, perf's in both byte orders, and perf's first format. */
	static const char *const magics[] = { "PARPROF\n", "PERFILE2", "2ELIFREP", "PERFFILE",
					      NULL };
	int fd = openat(output->directory, output->name,
			O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	char magic[MAGIC_SIZE + 1] = {};
	int err = fd < 0 || read(fd, magic, MAGIC_SIZE) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	if (err) {
		pp_error(
			"cannot tell whether %s is a recording: %s; remove it, or give -o another name",
			output->path, strerror(-err));
	} else if (g_strv_contains(magics, magic)) {
		pp_error("%s is a recording, and would be lost; remove it, or give -o another name",
			 output->path);
		err = -EEXIST;
	}
	return err;
}

int pp_output_open(struct pp_output *output, const char *path, mode_t mode)
{
	struct stat old;
	int err = open_output(output, path, mode, &old);

	if (err)
		return complain(output, err);
	err = output->replaces ? refuse_recording(output) : 0;
	if (!err)
		give_to_sudo_user(output, old.st_mode ? &old : NULL);
	return err;
}

int pp_output_open_recording(struct pp_output *output, const char *path)
{
	struct stat old;
	int err = open_output(output, path, 0600, &old);

	if (err)
		return complain(output, err);
	give_to_sudo_user(output, NULL);
	return 0;
}

/* linkat() replaces nothing, so the way to the name leads through a temporary one. */
static int link_temporary(struct pp_output *output)
{
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", output->fd);
	g_autofree char *temporary = temporary_name();

	if (linkat(AT_FDCWD, self, output->directory, temporary, AT_SYMLINK_FOLLOW))
		return -errno;
	output->temporary = g_steal_pointer(&temporary);
	return 0;
}

/* An empty file is not worth the place of the one before it. */
static int move_to_old(const struct pp_output *output)
{
	g_autofree char *old = g_strconcat(output->name, ".old", NULL);
	int err, dir = output->directory;
	struct stat st;

	if (fstatat(dir, output->name, &st, AT_SYMLINK_NOFOLLOW) || !st.st_size ||
	    !renameat(dir, output->name, dir, old))
		return 0;
	err = -errno;
	pp_error("cannot keep %s as %s: %m; move that away, or choose another place with -o",
		 output->path, old);
	return err;
}

int pp_output_commit(struct pp_output *output, bool keep_old)
{
	int err, dir = output->directory;

	if (output->in_place)
		return 0;
	/* Network file systems report a full disk only when a descriptor is closed. */
	err = close(fcntl(output->fd, F_DUPFD_CLOEXEC, 0)) ? -errno : 0;
	if (!err && !output->temporary)
		err = link_temporary(output);
	if (err)
		return complain(output, err);
	err = keep_old ? move_to_old(output) : 0;
	if (err)
		return err;
	if (renameat(dir, output->temporary, dir, output->name))
		return complain(output, -errno);
	g_clear_pointer(&output->temporary, g_free);
	return 0;
}

int pp_output_close(struct pp_output *output)
{
	int err = 0;

	if (output->fd >= 0 && close(output->fd))
		err = complain(output, -errno);
	if (output->temporary)
		unlinkat(output->directory, output->temporary, 0);
	if (output->directory >= 0)
		close(output->directory);
	g_free(output->temporary);
	g_free(output->name);
	g_free(output->path);
	*output = (struct pp_output){ .fd = -1, .directory = -1 };
	return err;
}
