/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Opens files whose names or contents a target chose. The recorder is often root and the target is
 * not, so paths are resolved inside the target's root directory and with the target's rights, and
 * nothing but a regular file is ever opened.
 */
#ifndef PP_STACK_MAPS_ACCESS_H
#define PP_STACK_MAPS_ACCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A root directory other than ours. */
struct pp_root {
	int fd;
	uint64_t mount, inode;
};

struct pp_access {
	uint32_t pid; /* 0 unless it is a process of this machine */
	uint32_t inner_pid; /* what it calls itself, in its own namespace */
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

/* The directory @path as a root, which outlives the namespace that it was in; or NULL. */
struct pp_root *pp_access_hold(const struct pp_access *access, const char *path);
void pp_root_put(struct pp_root *root);
/* Reads all of @size bytes from the process's memory, or returns false. */
bool pp_access_read_memory(const struct pp_access *access, uint64_t addr, void *bytes, size_t size);

/* Updates the owner and the inner pid from /proc. Changes nothing if the process has gone. */
void pp_access_identify(struct pp_access *access);
/* Likewise for the root directory. */
void pp_access_find_root(struct pp_access *access);

void pp_access_copy(struct pp_access *to, const struct pp_access *from);
void pp_access_release(struct pp_access *access);

#endif
