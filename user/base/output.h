/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file that we write for the user. It takes its name only on commit, so a failure before that
 * costs no existing file, and no symbolic link that somebody else could have planted is followed.
 * Under sudo it belongs to the user who ran sudo. Devices, pipes and names for our descriptors,
 * such as /dev/stdout, are written in place.
 * Functions return 0, or a negative errno after telling the user.
 */
#ifndef PP_BASE_OUTPUT_H
#define PP_BASE_OUTPUT_H

#include <stdbool.h>
#include <sys/types.h>

struct pp_output {
	int fd;
	char *path;
	bool in_place; /* it is no file of our making, and has no use for a commit */
	bool replaces; /* a file that is not empty has its name */

	/* The rest is private. */
	int directory;
	char *name;
	char *temporary; /* its name before the commit, if it has one */
};

/* Refuses to replace a recording, ours or perf's. Waits for a FIFO's reader. */
int pp_output_open(struct pp_output *output, const char *path, mode_t mode);
/* The same for a recording, which is private and may take the place of another. */
int pp_output_open_recording(struct pp_output *output, const char *path);
/* Call it once; the descriptor stays open. With @keep_old, what had the name becomes NAME.old. */
int pp_output_commit(struct pp_output *output, bool keep_old);
/* Without a commit, this removes the file. Accepts an output that failed to open. */
int pp_output_close(struct pp_output *output);

#endif
