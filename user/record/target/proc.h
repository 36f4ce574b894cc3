/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc and its kin say about the running system. */
#ifndef PP_RECORD_TARGET_PROC_H
#define PP_RECORD_TARGET_PROC_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The number that the file @path begins with. */
int64_t pp_read_number(const char *path, int64_t otherwise);
/* The number after @key at the start of a line of @path, as in /proc/PID/status or cpu.stat. */
int64_t pp_read_field(const char *path, const char *key, int64_t otherwise);
/* Whether we have the capability @cap, or CAP_SYS_ADMIN. */
bool pp_capable(int cap);
/* The thread's file @name, for g_free(), or NULL. */
char *pp_proc_read(pid_t tid, const char *name);
/* Appends a pid_t for each entry of the directory @path that is a number. */
void pp_proc_add_ids(GArray *ids, const char *path);

/* A set, with each pid as a pointer. */
GHashTable *pp_processes_children(pid_t parent);
/* An array of pid_t. It leaves out ourselves and the kernel's threads. */
GArray *pp_processes_of_user(uid_t uid);
/* Appends the descendants of the pid_t in @pids, but for ourselves and, through us, ours. */
void pp_processes_add_descendants(GArray *pids);

#endif
