/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Opens files whose names or contents a target chose. The recorder is often root and the target is
 * not, so paths are resolved inside the target's root directory and with the target's rights, and
 * nothing but a regular file is ever opened.
 */
#ifndef PP_SYM_ACCESS_H
#define PP_SYM_ACCESS_H

#include <stdbool.h>
#include <stdint.h>

/* A root directory other than ours. */
struct pp_root {
	int fd;
	uint64_t mount, inode;
};

struct pp_access {
	uint32_t pid; /* 0 unless it is a process of this machine */
	bool has_owner;
	uint32_t uid, gid;
	struct pp_root *root; /* NULL for our own */
};

enum pp_open_flag {
	PP_OPEN_OUR_ROOT = 1 << 0,
	PP_OPEN_NOFOLLOW = 1 << 1, /* the last component may not be a symbolic link */
	PP_OPEN_PROC_LINK = 1 << 2, /* a link in /proc that we name: only its file is checked */
};

/* Returns a descriptor for reading, or -1. Never waits for another process. */
int pp_access_open(const struct pp_access *access, const char *path, unsigned int flags);

/*
 * Updates the owner from /proc, and gives the process's number in its own namespace if @inner_pid
 * is not NULL. Changes nothing if the process has gone.
 */
void pp_access_identify(struct pp_access *access, uint32_t *inner_pid);
/* Likewise for the root directory. */
void pp_access_find_root(struct pp_access *access);

void pp_access_copy(struct pp_access *to, const struct pp_access *from);
void pp_access_release(struct pp_access *access);

#endif
