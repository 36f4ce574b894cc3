/* SPDX-License-Identifier: GPL-2.0-only */
/* What is measured. Functions return 0, or a negative errno after telling the user. */
#ifndef PP_RECORD_TARGET_TARGET_H
#define PP_RECORD_TARGET_TARGET_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "file/records.h"
#include "record/target/cpus.h"

/* Zero it, call one of the functions that choose, and end with pp_target_clear(). */
struct pp_target {
	enum pp_target_kind kind;
	/* Processes or threads. For a command: its process, which has not yet called exec. */
	pid_t *pids;
	size_t nr_pids;
	int cgroup_fd; /* a cgroup v2 directory */
	char *name; /* as in struct pp_start; a cgroup's is its path within the hierarchy */
	/* A command's whole line, else NULL. It may hold secrets, so never print it. */
	char *typed;
	/* With -C, the system or the cgroup counts only while it runs on these. NULL without. */
	struct pp_cpus *only_cpus;
	/* The descendants that @pids have when measuring starts belong to the target too. */
	bool descendants;
	bool by_user; /* nobody named @pids, so one that is out of reach is no error */
};

/* Adds the comma-separated @list. @kind is PP_TARGET_PROCESSES or PP_TARGET_THREADS. */
int pp_target_add_pids(struct pp_target *target, enum pp_target_kind kind, const char *list);
/* Leaves the target's name as it is. */
void pp_target_add_pid(struct pp_target *target, pid_t pid);
/* The processes of the user with this name or id. */
int pp_target_set_user(struct pp_target *target, const char *user);
/* Takes a path in the file system or in the hierarchy, or a name that only one cgroup has. */
int pp_target_set_cgroup(struct pp_target *target, const char *name);
/* Adds a @list such as "0-3,8" to @only_cpus. */
int pp_target_add_cpus(struct pp_target *target, const char *list);
/* All that runs on those. */
void pp_target_set_cpus(struct pp_target *target);
void pp_target_set_system(struct pp_target *target);
/* One that is @delayed will be running when measuring starts, and so is PP_TARGET_PROCESSES. */
void pp_target_set_command(struct pp_target *target, pid_t pid, char *const *argv, bool delayed);
/* Sets @descendants, and adds those that there are now. */
void pp_target_follow_descendants(struct pp_target *target);
void pp_target_clear(struct pp_target *target);

/* Whether every process or thread that was named has ended. */
bool pp_target_gone(const struct pp_target *target);
/* The pid_t of each process or thread that was named, and with @descendants of those too. */
GArray *pp_target_named(const struct pp_target *target);
/* The pid_t of each thread that the target has now, on whichever CPU. */
GArray *pp_target_threads(const struct pp_target *target);
/* Adds the CPUs that the target's threads may use now. */
void pp_target_usable_cpus(const struct pp_target *target, struct pp_cpus *cpus);
/* The same without isolated CPUs, unless a thread has no others. */
void pp_target_expected_cpus(const struct pp_target *target, struct pp_cpus *cpus);
/* How many CPUs the target may use. */
uint32_t pp_target_cpus(const struct pp_target *target);

/* Whether what runs on @cpu can count: true for all CPUs without -C. */
static inline bool pp_target_has_cpu(const struct pp_target *target, unsigned int cpu)
{
	return !target->only_cpus || pp_cpus_has(target->only_cpus, cpu);
}

#endif
