/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread's state and stacks from /proc, where no event has told them. */
#ifndef PP_RECORD_EVENTS_SNAPSHOT_H
#define PP_RECORD_EVENTS_SNAPSHOT_H

#include <glib.h>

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

/* Returns false if the thread has ended. */
bool pp_proc_read_thread(pid_t tid, struct pp_proc_thread *thread);

/* Copies the stacks of a blocked thread without stopping it, as far as we may. */
void pp_proc_capture(struct pp_proc_thread *thread);
/* Names what was captured, and frees it. Returns NULL if that was nothing. */
const struct pp_stack *pp_proc_unwind(struct pp_proc_thread *thread, struct pp_resolver *resolver,
				      struct pp_stacks *stacks);
void pp_proc_release(struct pp_proc_thread *thread);

#endif
