/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc says about the threads that were there before the events were. */
#ifndef PP_RECORD_EVENTS_PROC_H
#define PP_RECORD_EVENTS_PROC_H

#include <glib.h>

#include "record/target.h"
#include "sym/sym.h"

struct pp_proc_thread {
	pid_t pid, tid;
	char comm[64];
	char state; /* as ps shows it */
	uint32_t cpu; /* where it last ran */
	bool kernel;
};

/* An array of pid_t. */
GArray *pp_proc_list_threads(const struct pp_target *target);
/* Returns false if the thread has ended. */
bool pp_proc_read_thread(pid_t tid, struct pp_proc_thread *thread);
/* The thread's path in the cgroup v2 hierarchy, for g_free(), or NULL. */
char *pp_proc_cgroup(pid_t tid);
/* The stack of a blocked thread, without stopping it. NULL if we may not look. */
const struct pp_stack *pp_proc_stack(const struct pp_proc_thread *thread, struct pp_sym *sym,
				     struct pp_stacks *stacks);

#endif
