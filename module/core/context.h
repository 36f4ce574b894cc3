/* SPDX-License-Identifier: GPL-2.0-only */
/* Contexts: the sets of threads whose parallelism is counted. */
#ifndef PP_CONTEXT_H
#define PP_CONTEXT_H

#include <linux/cache.h>
#include <linux/capability.h>
#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/llist.h>
#include <linux/lockdep.h>
#include <linux/refcount.h>
#include <linux/seqlock.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/user_namespace.h>
#include <linux/workqueue.h>

#include "sched/level.h"
#include "uapi/parprof.h"

struct cgroup;
struct signal_struct;
struct task_struct;

/* A context's state on one CPU. Only that CPU writes it, with interrupts off. */
struct pp_cpu_context {
	struct pp_level_cpu share;
	struct pp_context *context;
	/* The CPU's other contexts that are counted in. */
	struct pp_cpu_context *next;
	bool wanted;
	/* It may be running a task that has joined. Alone of these, set from other CPUs. */
	bool marked;
	u64 switches;
	u64 cgroup_switches;
};

struct pp_context {
	/* Switches read these, and nothing writes them once the context has started. */
	struct hlist_node ambient_node;
	struct pp_cpu_context __percpu *cpus;
	enum parprof_scope scope;
	struct cgroup *cgroup;
	/* The process whose threads are never members, or NULL. @owner keeps it from being reused. */
	const struct signal_struct *excluded;
	u64 start;
	u64 id;
	struct task_struct *owner; /* the thread that made it; all of its process may use it */
	u64 exec_id; /* the owner's program and user, when it was made */
	kuid_t user;
	bool implicit; /* made for perf events, not over netlink */
	bool limited; /* made for tasks, without CAP_PERFMON */
	bool published; /* its id may be used in config1 */

	/* Forks and exits write these. */
	refcount_t refs ____cacheline_aligned;
	struct list_head node;
	struct llist_node start_node;
	struct work_struct release;
	/* Under the lock of member.c. */
	struct list_head members;
	bool closed;
	u32 threads;
	u64 threads_seen;
	u64 missed;

	/* A change of level writes these: one cache line up to level 2, and two above it. */
	raw_spinlock_t lock ____cacheline_aligned;
	seqcount_t seq;
	struct pp_level_clock clock;
	u64 level_ns[];
};

struct pp_snapshot {
	u64 start;
	u64 now;
	u64 switches;
	u64 cgroup_switches;
	u32 level;
	u32 level_count;
	u64 level_ns[];
};

/* Whether membership follows from where a task is, with no list of members. */
static inline bool pp_context_is_ambient(const struct pp_context *context)
{
	return context->scope == PARPROF_SCOPE_CGROUP || context->scope == PARPROF_SCOPE_SYSTEM;
}

static inline bool pp_context_counts_current(const struct pp_context *context)
{
	return this_cpu_read(context->cpus->share.in);
}

/* perfmon_capable(), without the audit record of a refusal. */
static inline bool pp_current_is_privileged(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/* CLOCK_MONOTONIC, safe in NMI and under the scheduler's locks. */
static inline u64 pp_now(void)
{
	return ktime_get_mono_fast_ns();
}

/* Starts the histogram, unless it has started. */
void pp_context_start(struct pp_context *context);
/* Returns NULL for lack of memory. Free the result with kfree(). */
struct pp_snapshot *pp_context_snapshot(struct pp_context *context);
/* These two need interrupts off. They fail only in NMI, if the context is being updated. */
bool pp_context_read(struct pp_context *context, struct pp_integrals *sums);
bool pp_context_read_stall(struct pp_context *context, u64 *stall);

/*
 * Counts a CPU in or out, with interrupts off. The time is read inside the write section, so no
 * reader can have run the old level past it, and counts never go back.
 */
static __always_inline void pp_context_flip(struct pp_context *context,
					    struct pp_cpu_context *cpuctx)
{
	lockdep_assert_irqs_disabled();
	raw_spin_lock(&context->lock);
	raw_write_seqcount_begin(&context->seq);
	pp_level_flip(&context->clock, context->level_ns, &cpuctx->share, pp_now());
	raw_write_seqcount_end(&context->seq);
	raw_spin_unlock(&context->lock);
}

#endif
