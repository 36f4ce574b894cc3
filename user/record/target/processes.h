/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds running processes in /proc. A set of them is a table with each pid as a pointer. */
#ifndef PP_RECORD_TARGET_PROCESSES_H
#define PP_RECORD_TARGET_PROCESSES_H

#include <glib.h>
#include <sys/types.h>

GHashTable *pp_processes_children(pid_t parent);
/* An array of pid_t. It leaves out ourselves and the kernel's threads. */
GArray *pp_processes_of_user(uid_t uid);
/* Appends the descendants of the pid_t in @pids, but for ourselves and, through us, ours. */
void pp_processes_add_descendants(GArray *pids);

#endif
