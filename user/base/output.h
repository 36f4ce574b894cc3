/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file that we write for the user. It takes its name only on commit, so a failure before that
 * costs no existing file, and no symbolic link that somebody else could have planted is followed.
 * Functions return 0, or a negative errno after telling the user.
 */
#ifndef PP_BASE_OUTPUT_H
#define PP_BASE_OUTPUT_H

#include <stdbool.h>
#include <sys/types.h>

struct pp_output {
	int fd;
	/* The rest is private. */
	int directory;
	char *path, *name;
	char *temporary; /* NULL after the commit, and for a device or pipe */
};

int pp_output_open(struct pp_output *output, const char *path, mode_t mode);
/* The descriptor stays open. With @keep_old, what had the name before becomes NAME.old. */
int pp_output_commit(struct pp_output *output, bool keep_old);
/* Without a commit, this removes the file. Accepts an output that failed to open. */
int pp_output_close(struct pp_output *output);

#endif
