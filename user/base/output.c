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

static int open_file(struct pp_output *output, mode_t mode)
{
	g_autofree char *temporary = g_strdup_printf(".parprof-%08x.tmp", g_random_int());
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
	struct stat st;

	if (fstatat(output->directory, output->name, &st, AT_SYMLINK_NOFOLLOW)) {
		if (errno != ENOENT)
			return -errno;
		st.st_mode = S_IFREG;
	}
	if (S_ISDIR(st.st_mode) || g_str_has_suffix(output->path, "/"))
		return -EISDIR;
	if (S_ISREG(st.st_mode)) {
		output->fd = openat(output->directory, temporary, flags | O_CREAT | O_EXCL, mode);
		if (output->fd >= 0)
			output->temporary = g_steal_pointer(&temporary);
	} else if (!trusted(&st) && !S_ISLNK(st.st_mode)) {
		return -EPERM;
	} else {
		/* /dev/stdout and /dev/fd/N are links that the system put there. */
		if (strcmp(output->path, "/dev/stdout") != 0 &&
		    !g_str_has_prefix(output->path, "/dev/fd/"))
			flags |= O_NOFOLLOW;
		output->fd = openat(output->directory, output->name, flags);
	}
	return output->fd < 0 ? -errno : 0;
}

static int complain(const struct pp_output *output, int err)
{
	pp_error("cannot write to %s: %s; choose another place with -o", output->path,
		 err == -ELOOP ? "it would go through a symbolic link" : strerror(-err));
	return err;
}

int pp_output_open(struct pp_output *output, const char *path, mode_t mode)
{
	g_autofree char *directory = g_path_get_dirname(path);
	int err;

	*output = (struct pp_output){
		.fd = -1,
		.directory = open_directory(directory),
		.path = g_strdup(path),
		.name = g_path_get_basename(path),
	};
	err = output->directory < 0 ? output->directory : open_file(output, mode);
	return err ? complain(output, err) : 0;
}

int pp_output_commit(struct pp_output *output, bool keep_old)
{
	g_autofree char *old = g_strconcat(output->name, ".old", NULL);
	int dir = output->directory;

	if (!output->temporary)
		return 0;
	if (keep_old && renameat(dir, output->name, dir, old) && errno != ENOENT) {
		int err = -errno;

		pp_error(
			"cannot keep %s as %s: %m; move that away, or choose another place with -o",
			output->path, old);
		return err;
	}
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
