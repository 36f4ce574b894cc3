/* SPDX-License-Identifier: GPL-2.0-only */
/* All that differs between kernels. Kbuild makes features.h by compiling module/features. */
#ifndef PP_COMPAT_H
#define PP_COMPAT_H

#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/sched/coredump.h>

#include "features.h"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_SMP) || !defined(CONFIG_PERF_EVENTS) || \
	!defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_CGROUPS) || !defined(CONFIG_NET)
#error "parprof needs a kernel with 64BIT, SMP, PERF_EVENTS, TRACEPOINTS, CGROUPS and NET"
#endif

#ifdef PP_HAVE_U64_CLONE_FLAGS
#define pp_clone_flags_t u64
#else
#define pp_clone_flags_t unsigned long
#endif

/* The test by which perf leaves a task at exec. Call it under RCU. */
#ifdef PP_HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

static inline bool pp_current_is_dumpable(void)
{
	return READ_ONCE(rcu_dereference(current->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
static inline bool pp_current_is_dumpable(void)
{
	return get_dumpable(current->mm) == SUID_DUMP_USER;
}
#endif

static inline struct cgroup *pp_event_cgroup(const struct perf_event *event)
{
#ifdef CONFIG_CGROUP_PERF
	if (event->cgrp)
		return event->cgrp->css.cgroup;
#endif
	return NULL;
}

/*
 * Only x86 has tracepoints for page faults, and the kernel's mappings in every page table. Its
 * hardware events all sample from NMI.
 */
#define PP_HAVE_FAULT_TRACEPOINTS IS_ENABLED(CONFIG_X86)
#define PP_HAVE_KERNEL_IN_MM IS_ENABLED(CONFIG_X86)
#define PP_HAVE_PMU_INTERRUPTS (!IS_ENABLED(CONFIG_X86))

#endif
