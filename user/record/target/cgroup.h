/* SPDX-License-Identifier: GPL-2.0-only */
/* The cgroup v2 hierarchy. Paths here are within it, and start with a slash. */
#ifndef PP_RECORD_TARGET_CGROUP_H
#define PP_RECORD_TARGET_CGROUP_H

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* Where it is mounted, or NULL. */
const char *pp_cgroup_mount(void);
/* Maps the id of every cgroup, as a pointer, to its path. */
GHashTable *pp_cgroup_list(void);
/* The pid_t of each thread in the cgroup that is open as @directory, or in one below it. */
GArray *pp_cgroup_threads(int directory);
/* For g_free(); NULL if unknown. */
char *pp_cgroup_of(pid_t tid);
/* The longest that cpu.max has held back the cgroup @path or one above it, in nanoseconds. */
uint64_t pp_cgroup_throttled(const char *path);

#endif
