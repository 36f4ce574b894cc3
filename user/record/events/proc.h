/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc says about the threads that were there before the events were. */
#ifndef PP_RECORD_EVENTS_PROC_H
#define PP_RECORD_EVENTS_PROC_H

#include <glib.h>

#include "record/target/target.h"
#include "stack/resolver.h"

struct pp_proc_thread {
	pid_t pid, tid;
	char comm[64];
	char state; /* as ps shows it */
	uint32_t cpu; /* where it last ran */
	bool kernel;

	/* What it was blocked in, no later than @captured; or 0 if nobody has looked. */
	uint64_t captured, ip, sp;
	GBytes *user_stack;
	char *kernel_stack;
};

/* An array of pid_t. */
GArray *pp_proc_list_threads(const struct pp_target *target);
/* Returns false if the thread has ended. */
bool pp_proc_read_thread(pid_t tid, struct pp_proc_thread *thread);
/* The thread's path in the cgroup v2 hierarchy, for g_free(), or NULL. */
char *pp_proc_cgroup(pid_t tid);

/* Copies the stacks of a blocked thread without stopping it, as far as we may. */
void pp_proc_capture(struct pp_proc_thread *thread);
/* Names what was captured, and frees it. Returns NULL if that was nothing. */
const struct pp_stack *pp_proc_unwind(struct pp_proc_thread *thread, struct pp_resolver *sym,
				      struct pp_stacks *stacks);
void pp_proc_release(struct pp_proc_thread *thread);

#endif
