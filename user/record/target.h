/* SPDX-License-Identifier: GPL-2.0-only */
/* What is measured. Functions return 0, or a negative errno after telling the user. */
#ifndef PP_RECORD_TARGET_H
#define PP_RECORD_TARGET_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "file/records.h"

/* Zero it, call one of the functions that choose, and end with pp_target_clear(). */
struct pp_target {
	enum pp_target_kind kind;
	/* Processes or threads. For a command: its process, which has not yet called exec. */
	pid_t *pids;
	size_t nr_pids;
	int cgroup_fd; /* a cgroup v2 directory */
	char *name; /* as in struct pp_start; a cgroup's is its path within the hierarchy */
};

/* Adds the comma-separated @list. @kind is PP_TARGET_PROCESSES or PP_TARGET_THREADS. */
int pp_target_add_pids(struct pp_target *target, enum pp_target_kind kind, const char *list);
/* Takes a path in the file system or in the hierarchy, or a name that only one cgroup has. */
int pp_target_set_cgroup(struct pp_target *target, const char *name);
void pp_target_set_system(struct pp_target *target);
void pp_target_set_command(struct pp_target *target, pid_t pid, char *const *argv);
void pp_target_clear(struct pp_target *target);

/* Whether every process or thread that was named has ended. */
bool pp_target_gone(const struct pp_target *target);
/* The pid_t of each thread that was named, or is in a process that was. */
GArray *pp_target_threads(const struct pp_target *target);
/* How many CPUs the target may use. */
uint32_t pp_target_cpus(const struct pp_target *target);

#endif
