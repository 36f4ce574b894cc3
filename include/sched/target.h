/* SPDX-License-Identifier: GPL-2.0-only */
/* Which threads count. The idle task never does, and neither does the recorder. */
#ifndef PP_SCHED_TARGET_H
#define PP_SCHED_TARGET_H

#include "sched/types.h"

/* Recordings store these numbers. */
enum pp_target_kind {
	PP_TARGET_COMMAND, /* a process from its next exec on, and its descendants */
	PP_TARGET_PROCESSES, /* all of their threads, and what those start */
	PP_TARGET_THREADS, /* and what they start */
	PP_TARGET_CGROUP, /* and the cgroups below it */
	PP_TARGET_SYSTEM,
};

/*
 * Whether a thread is a member by where it is, so that it may come and go. Otherwise it was named
 * or has inherited its membership, which lasts until it dies.
 */
static inline bool pp_target_is_ambient(enum pp_target_kind kind)
{
	return kind >= PP_TARGET_CGROUP;
}

#endif
