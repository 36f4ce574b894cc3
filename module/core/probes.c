// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each CPU lists the contexts that it is counted in. A recount compares that list with the contexts
 * of a task and flips only the difference. So a switch inside a context writes nothing shared, and
 * no race with a change of membership can count out what was never counted in.
 */
#include "core/probes.h"

#include <linux/binfmts.h>
#include <linux/cgroup.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>
#include <trace/events/cgroup.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat.h"
#include "core/hook.h"
#include "core/member.h"

struct hlist_head pp_ambient __read_mostly;

static DEFINE_PER_CPU(struct pp_cpu_context *, pp_counted);

static DEFINE_PER_CPU(call_single_data_t, pp_recount_call);
/* A call_single_data_t takes one sender at a time. */
static DEFINE_RAW_SPINLOCK(pp_recount_lock);

static enum cpuhp_state pp_hotplug_state;

static __always_inline void pp_want(struct pp_cpu_context **counted, struct pp_context *context)
{
	struct pp_cpu_context *cpuctx = this_cpu_ptr(context->cpus);

	cpuctx->wanted = true;
	if (!cpuctx->share.in) {
		cpuctx->next = *counted;
		*counted = cpuctx;
	}
}

static __always_inline void pp_want_contexts_of(struct pp_cpu_context **counted,
						struct task_struct *task)
{
	struct pp_context *context;
	struct pp_member *member;

	if (is_idle_task(task))
		return;
	pp_for_each_membership(member, task) {
		if (!member->dormant)
			pp_want(counted, member->context);
	}
	hlist_for_each_entry_rcu(context, &pp_ambient, ambient_node, rcu_read_lock_sched_held()) {
		if (context->cgroup && !task_under_cgroup_hierarchy(task, context->cgroup))
			continue;
		if (task->signal != context->excluded)
			pp_want(counted, context);
	}
}

/* Flips the contexts that differ from what is wanted. @switches and @crossings are 0 or 1. */
static __always_inline void pp_apply(struct pp_cpu_context **link, u64 switches, u64 crossings)
{
	struct pp_cpu_context *cpuctx;

	lockdep_assert_irqs_disabled();
	while ((cpuctx = *link)) {
		struct pp_context *context = cpuctx->context;

		if (cpuctx->share.in || context->scope == PARPROF_SCOPE_SYSTEM) {
			cpuctx->switches += switches;
			cpuctx->cgroup_switches += crossings;
		}
		if (cpuctx->wanted != cpuctx->share.in)
			pp_context_flip(context, cpuctx);
		if (cpuctx->wanted)
			link = &cpuctx->next;
		else
			*link = cpuctx->next;
		cpuctx->wanted = false;
	}
}

static void pp_recount(void *unused)
{
	struct pp_cpu_context **counted = this_cpu_ptr(&pp_counted);

	pp_want_contexts_of(counted, current);
	pp_apply(counted, 0, 0);
}

void pp_count_current(struct pp_context *context)
{
	unsigned long flags;

	local_irq_save(flags);
	pp_recount(NULL);
	pp_context_start(context);
	local_irq_restore(flags);
}

/*
 * Whether a change to the task's contexts must be told to its CPU. A task that is on no run queue
 * has a switch ahead of it. The caller's barrier after the change pairs with that of schedule().
 */
static bool pp_may_be_running(const struct task_struct *task)
{
	return READ_ONCE(task->on_rq);
}

void pp_mark_cpu_of(struct pp_context *context, const struct task_struct *task)
{
	/* See pp_may_be_running(). */
	smp_mb();
	if (pp_may_be_running(task))
		per_cpu_ptr(context->cpus, task_cpu(task))->marked = true;
}

void pp_mark_ambient_cpus(struct pp_context *context)
{
	struct task_struct *process, *thread;
	int cpu;

	if (!context->cgroup) {
		for_each_possible_cpu(cpu)
			per_cpu_ptr(context->cpus, cpu)->marked = true;
		return;
	}
	rcu_read_lock();
	for_each_process_thread(process, thread) {
		if (task_under_cgroup_hierarchy(thread, context->cgroup))
			pp_mark_cpu_of(context, thread);
	}
	rcu_read_unlock();
}

static bool pp_needs_recount(int cpu, void *data)
{
	const struct pp_context *context = data;
	struct pp_cpu_context *cpuctx = per_cpu_ptr(context->cpus, cpu);
	bool marked = cpuctx->marked;

	cpuctx->marked = false;
	/* If the CPU is changing this, it is in a recount already. */
	return marked || data_race(cpuctx->share.in);
}

void pp_recount_cpus(struct pp_context *context)
{
	cpus_read_lock();
	on_each_cpu_cond(pp_needs_recount, pp_recount, context, true);
	cpus_read_unlock();
}

/* A call that is still pending makes this one fail, and serves as well. */
static void pp_recount_async(int cpu)
{
	lockdep_assert_irqs_disabled();
	raw_spin_lock(&pp_recount_lock);
	smp_call_function_single_async(cpu, per_cpu_ptr(&pp_recount_call, cpu));
	raw_spin_unlock(&pp_recount_lock);
}

void pp_recount_all_cpus_async(void)
{
	int cpu;

	for_each_online_cpu(cpu)
		pp_recount_async(cpu);
}

/* Out of line, so that a switch between outsiders need not save the registers that this uses. */
static noinline void pp_switch_contexts(struct task_struct *prev, struct task_struct *next)
{
	struct pp_cpu_context **counted = this_cpu_ptr(&pp_counted);
	struct pp_member *member;

	pp_want_contexts_of(counted, next);
	pp_apply(counted, 1, task_dfl_cgroup(prev) != task_dfl_cgroup(next));
	if (unlikely(READ_ONCE(prev->__state) == TASK_DEAD)) {
		pp_for_each_membership(member, prev)
			pp_member_leave(member);
	}
}

static void pp_on_sched_switch(void *data, bool preempt, struct task_struct *prev,
			       struct task_struct *next, unsigned int prev_state)
{
	if (raw_cpu_read(pp_counted) || !hlist_empty(&pp_ambient) || prev_state == TASK_DEAD ||
	    pp_member_first(next))
		pp_switch_contexts(prev, next);
}

/* Unlike sched_process_fork, this also sees the threads of io_uring. */
static void pp_on_task_newtask(void *data, struct task_struct *task, pp_clone_flags_t flags)
{
	struct pp_member *member;

	rcu_read_lock();
	pp_for_each_membership(member, current)
		pp_member_join(member->context, task, member->dormant);
	rcu_read_unlock();
}

static void pp_on_sched_process_exec(void *data, struct task_struct *task, pid_t old_pid,
				     struct linux_binprm *program)
{
	struct pp_member *member;

	rcu_read_lock();
	pp_for_each_membership(member, current) {
		/* perf has just taken its events off such a task, and their context must follow. */
		if (member->context->implicit && !pp_current_is_dumpable())
			pp_member_leave(member);
		else
			WRITE_ONCE(member->dormant, false);
		pp_count_current(member->context);
	}
	rcu_read_unlock();
}

static void pp_recount_cpu_of(const struct task_struct *task)
{
	if (pp_may_be_running(task))
		pp_recount_async(task_cpu(task));
}

/* Running tasks may have moved. Interrupts are off, so we cannot wait for their CPUs. */
static void pp_on_cgroup_attach_task(void *data, struct cgroup *cgroup, const char *path,
				     struct task_struct *task, bool whole_process)
{
	struct task_struct *thread;

	/* See pp_may_be_running(). */
	smp_mb();
	if (!whole_process) {
		pp_recount_cpu_of(task);
		return;
	}
	rcu_read_lock();
	for_each_thread(task, thread)
		pp_recount_cpu_of(thread);
	rcu_read_unlock();
}

/* A CPU that goes offline may make its last switch untraced. */
static int pp_on_cpu_dead(unsigned int cpu)
{
	unsigned long flags;

	local_irq_save(flags);
	pp_apply(per_cpu_ptr(&pp_counted, cpu), 0, 0);
	local_irq_restore(flags);
	return 0;
}

static struct pp_hook pp_switch_hook = { "sched_switch", pp_on_sched_switch };
static struct pp_hook pp_fork_hook = { "task_newtask", pp_on_task_newtask };
static struct pp_hook pp_exec_hook = { "sched_process_exec", pp_on_sched_process_exec };
static struct pp_hook pp_move_hook = { "cgroup_attach_task", pp_on_cgroup_attach_task };

static struct pp_hook *const pp_scope_hooks[][4] = {
	[PARPROF_SCOPE_PROCESSES] = { &pp_switch_hook, &pp_fork_hook, &pp_exec_hook },
	[PARPROF_SCOPE_THREADS] = { &pp_switch_hook, &pp_fork_hook, &pp_exec_hook },
	[PARPROF_SCOPE_CGROUP] = { &pp_switch_hook, &pp_move_hook },
	[PARPROF_SCOPE_SYSTEM] = { &pp_switch_hook },
};

int pp_probes_get(enum parprof_scope scope)
{
	return pp_hooks_get(pp_scope_hooks[scope]);
}

void pp_probes_hold(enum parprof_scope scope)
{
	pp_hooks_hold(pp_scope_hooks[scope]);
}

void pp_probes_put(enum parprof_scope scope)
{
	pp_hooks_put(pp_scope_hooks[scope]);
}

int __init pp_probes_init(void)
{
	int cpu, state;

	/* Probes are registered untyped. These fail the build if a signature has changed. */
	check_trace_callback_type_sched_switch(pp_on_sched_switch);
	check_trace_callback_type_task_newtask(pp_on_task_newtask);
	check_trace_callback_type_sched_process_exec(pp_on_sched_process_exec);
	check_trace_callback_type_cgroup_attach_task(pp_on_cgroup_attach_task);

	for_each_possible_cpu(cpu)
		INIT_CSD(per_cpu_ptr(&pp_recount_call, cpu), pp_recount, NULL);
	state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "parprof:dead", NULL,
					  pp_on_cpu_dead);
	if (state < 0)
		return state;
	pp_hotplug_state = state;
	return 0;
}

void pp_probes_exit(void)
{
	tracepoint_synchronize_unregister();
	/* Calls that the last probes sent have begun after the first, and ended after the second. */
	kick_all_cpus_sync();
	synchronize_rcu();
	cpuhp_remove_state_nocalls(pp_hotplug_state);
}
