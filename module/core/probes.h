/* SPDX-License-Identifier: GPL-2.0-only */
/* The scheduler probes, which keep each CPU counted in the contexts of the task that it runs. */
#ifndef PP_PROBES_H
#define PP_PROBES_H

#include "core/context.h"

/* The ambient contexts, under RCU. */
extern struct hlist_head pp_ambient;

int pp_probes_init(void);
void pp_probes_exit(void);

/* Registers the probes that a scope needs, and lets them go. Both may sleep. */
int pp_probes_get(enum parprof_scope scope);
void pp_probes_put(enum parprof_scope scope);
/* Another use of probes that the caller has got already. Those of a cgroup cover the system. */
void pp_probes_hold(enum parprof_scope scope);

/* For when the current task has joined or left @context. Starts it, if need be. */
void pp_count_current(struct pp_context *context);

/*
 * For when other tasks have. Mark the CPUs that may be running a new member, and then recount,
 * which may sleep. It interrupts only those, and those that have the context counted in.
 */
void pp_mark_cpu_of(struct pp_context *context, const struct task_struct *task);
void pp_mark_ambient_cpus(struct pp_context *context);
void pp_recount_cpus(struct pp_context *context);
/* Needs interrupts off, and waits for no other CPU. */
void pp_recount_all_cpus_async(void);

#endif
