// SPDX-License-Identifier: GPL-2.0-only
#include "core/registry.h"

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "core/member.h"
#include "core/probes.h"

/* How many contexts pp_context_bind() can make before a worker gets to run. */
#define PP_SPARES 8

/* For changes to pp_ambient and the lists below. Nests inside the scheduler's and perf's locks. */
static DEFINE_RAW_SPINLOCK(pp_contexts_lock);
/* In order of id, and read under RCU. A context stays until no CPU counts it. */
static LIST_HEAD(pp_contexts);
static LIST_HEAD(pp_spares);
static unsigned int pp_spare_count;
static u64 pp_last_id;

/* Those that hold memory, without the spares. */
static atomic_t pp_context_count;

/* Held while an implicit context is sought and made, so that a user cannot race past the limit. */
static DEFINE_MUTEX(pp_implicit_mutex);

/* Made by pp_context_bind() and not started yet. The list holds a reference to each. */
static LLIST_HEAD(pp_unstarted);

static struct workqueue_struct *pp_queue;

static void pp_context_free(struct pp_context *context)
{
	free_percpu(context->cpus);
	kfree(context);
}

/* Runs in a worker: it waits for other CPUs, and perf drops events with its own locks held. */
static void pp_context_release(struct work_struct *work)
{
	struct pp_context *context = container_of(work, struct pp_context, release);

	pp_members_close(context);
	raw_spin_lock_irq(&pp_contexts_lock);
	hlist_del_init_rcu(&context->ambient_node);
	raw_spin_unlock_irq(&pp_contexts_lock);

	/* After this no CPU counts it in, so those that have it counted in can be told. */
	synchronize_rcu();
	pp_recount_cpus(context);
	pp_probes_put(context->scope);

	raw_spin_lock_irq(&pp_contexts_lock);
	list_del_rcu(&context->node);
	raw_spin_unlock_irq(&pp_contexts_lock);
	/* Waits for readers of the list, and for a switch that is still counting it out. */
	synchronize_rcu();

	if (context->cgroup)
		cgroup_put(context->cgroup);
	put_task_struct(context->owner);
	pp_context_free(context);
	atomic_dec(&pp_context_count);
}

void pp_context_put(struct pp_context *context)
{
	if (refcount_dec_and_test(&context->refs))
		queue_work(pp_queue, &context->release);
}

static struct pp_context *pp_context_alloc(gfp_t gfp)
{
	struct pp_context *context;
	size_t size = struct_size(context, level_ns, nr_cpu_ids + 1);
	int cpu;

	/* kmalloc() aligns to a cache line only if the size is a power of two. */
	context = kzalloc(roundup_pow_of_two(size), gfp);
	if (!context)
		return NULL;
	context->cpus = alloc_percpu_gfp(struct pp_cpu_context, gfp);
	if (!context->cpus) {
		kfree(context);
		return NULL;
	}
	for_each_possible_cpu(cpu)
		per_cpu_ptr(context->cpus, cpu)->context = context;
	refcount_set(&context->refs, 1);
	INIT_WORK(&context->release, pp_context_release);
	INIT_LIST_HEAD(&context->members);
	raw_spin_lock_init(&context->lock);
	seqcount_init(&context->seq);
	return context;
}

/* From here on lookups find the context, and switches count an ambient one. */
static void pp_context_link(struct pp_context *context, const struct pp_spec *spec)
{
	lockdep_assert_held(&pp_contexts_lock);
	context->scope = spec->scope;
	context->cgroup = spec->cgroup;
	if (spec->cgroup)
		cgroup_get(spec->cgroup);
	context->owner = get_task_struct(spec->owner);
	context->excluded = spec->exclude_owner ? spec->owner->signal : NULL;
	context->user = task_uid(spec->owner);
	context->exec_id = READ_ONCE(spec->owner->self_exec_id);
	context->id = ++pp_last_id;
	atomic_inc(&pp_context_count);
	list_add_tail_rcu(&context->node, &pp_contexts);
	if (pp_context_is_ambient(context))
		hlist_add_head_rcu(&context->ambient_node, &pp_ambient);
}

static struct pp_context *pp_context_add(const struct pp_spec *spec, bool implicit, bool limited)
{
	struct pp_context *context = pp_context_alloc(GFP_KERNEL_ACCOUNT);
	int err;

	if (!context)
		return ERR_PTR(-ENOMEM);
	err = pp_probes_get(spec->scope);
	if (err) {
		pp_context_free(context);
		return ERR_PTR(err);
	}
	context->implicit = implicit;
	context->limited = limited;
	raw_spin_lock_irq(&pp_contexts_lock);
	pp_context_link(context, spec);
	raw_spin_unlock_irq(&pp_contexts_lock);

	if (pp_context_is_ambient(context)) {
		pp_mark_ambient_cpus(context);
		pp_recount_cpus(context);
		pp_context_start(context);
	} else {
		pp_members_reserve();
	}
	return context;
}

struct pp_context *pp_context_create(const struct pp_spec *spec)
{
	return pp_context_add(spec, false, false);
}

static bool pp_user_is_at_limit(void)
{
	const struct pp_context *context;
	unsigned int count = 0;

	lockdep_assert_held(&pp_implicit_mutex);
	rcu_read_lock();
	list_for_each_entry_rcu(context, &pp_contexts, node)
		count += context->limited && uid_eq(context->user, current_uid());
	rcu_read_unlock();
	return count >= PARPROF_CONTEXTS_PER_USER;
}

static struct pp_context *pp_implicit_add(const struct pp_spec *spec, bool limited)
{
	if (limited && pp_user_is_at_limit()) {
		/* Some may only be waiting to be freed. */
		flush_workqueue(pp_queue);
		if (pp_user_is_at_limit())
			return ERR_PTR(-ENOSPC);
	}
	return pp_context_add(spec, true, limited);
}

static bool pp_implicit_matches(const struct pp_context *context, const struct pp_spec *spec)
{
	return context->implicit && same_thread_group(context->owner, spec->owner) &&
	       context->scope == spec->scope && context->cgroup == spec->cgroup &&
	       !!context->excluded == spec->exclude_owner;
}

/*
 * A process that has gained rights, as by a setuid exec, gets another context. Whoever holds its
 * earlier events would otherwise see the tasks that it attaches to now.
 */
static struct pp_context *pp_implicit_find(const struct pp_spec *spec, bool limited)
{
	struct pp_context *context, *found = NULL;

	rcu_read_lock();
	list_for_each_entry_rcu(context, &pp_contexts, node) {
		if (pp_implicit_matches(context, spec) && context->limited == limited &&
		    uid_eq(context->user, current_uid()) &&
		    context->exec_id == current->self_exec_id &&
		    refcount_inc_not_zero(&context->refs)) {
			found = context;
			break;
		}
	}
	rcu_read_unlock();
	return found;
}

struct pp_context *pp_context_implicit(const struct pp_spec *spec)
{
	bool limited = spec->scope == PARPROF_SCOPE_THREADS && !pp_current_is_privileged();
	struct pp_context *context;

	mutex_lock(&pp_implicit_mutex);
	context = pp_implicit_find(spec, limited) ?: pp_implicit_add(spec, limited);
	mutex_unlock(&pp_implicit_mutex);
	return context;
}

void pp_contexts_reserve(void)
{
	while (READ_ONCE(pp_spare_count) < PP_SPARES) {
		struct pp_context *context = pp_context_alloc(GFP_KERNEL);

		if (!context)
			return;
		raw_spin_lock_irq(&pp_contexts_lock);
		list_add(&context->node, &pp_spares);
		WRITE_ONCE(pp_spare_count, pp_spare_count + 1);
		raw_spin_unlock_irq(&pp_contexts_lock);
	}
}

static void pp_refill_spares(struct work_struct *work)
{
	pp_contexts_reserve();
}

static DECLARE_WORK(pp_refill_work, pp_refill_spares);

/*
 * perf may add an event in the middle of a switch, where the CPU is counted for the next task and
 * current is still the last. So the first count waits until interrupts are on.
 */
static void pp_finish_binding(struct irq_work *work)
{
	struct llist_node *unstarted = llist_del_all(&pp_unstarted);
	struct pp_context *context, *next;

	if (unstarted)
		pp_recount_all_cpus_async();
	llist_for_each_entry_safe(context, next, unstarted, start_node) {
		pp_context_start(context);
		pp_context_put(context);
	}
	queue_work(pp_queue, &pp_refill_work);
}

static struct irq_work pp_bind_work = IRQ_WORK_INIT_HARD(pp_finish_binding);

static struct pp_context *pp_bind_spare(const struct pp_spec *spec)
{
	struct pp_context *context = list_first_entry_or_null(&pp_spares, struct pp_context, node);

	lockdep_assert_held(&pp_contexts_lock);
	if (context) {
		list_del(&context->node);
		WRITE_ONCE(pp_spare_count, pp_spare_count - 1);
		pp_probes_hold(spec->scope);
		context->implicit = true;
		refcount_inc(&context->refs);
		pp_context_link(context, spec);
		llist_add(&context->start_node, &pp_unstarted);
	}
	irq_work_queue(&pp_bind_work);
	return context;
}

struct pp_context *pp_context_bind(const struct pp_spec *spec)
{
	struct pp_context *context;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&pp_contexts_lock);
	hlist_for_each_entry(context, &pp_ambient, ambient_node) {
		if (pp_implicit_matches(context, spec) && refcount_inc_not_zero(&context->refs))
			break;
	}
	if (!context)
		context = pp_bind_spare(spec);
	raw_spin_unlock(&pp_contexts_lock);
	return context;
}

static struct pp_context *pp_context_in_range(u64 first, u64 last)
{
	struct pp_context *context, *found = NULL;

	rcu_read_lock();
	list_for_each_entry_rcu(context, &pp_contexts, node) {
		if (context->id >= first && context->id <= last &&
		    refcount_inc_not_zero(&context->refs)) {
			found = context;
			break;
		}
	}
	rcu_read_unlock();
	return found;
}

struct pp_context *pp_context_next(u64 id)
{
	return pp_context_in_range(id, U64_MAX);
}

struct pp_context *pp_context_find(u64 id)
{
	return pp_context_in_range(id, id);
}

struct pp_context *pp_context_named(u64 id)
{
	struct pp_context *context = pp_context_find(id);

	if (!context)
		return ERR_PTR(-ESRCH);
	if (READ_ONCE(context->published) && same_thread_group(context->owner, current))
		return context;
	pp_context_put(context);
	return ERR_PTR(-ESRCH);
}

unsigned int pp_contexts_count(void)
{
	return atomic_read(&pp_context_count);
}

int __init pp_contexts_init(void)
{
	pp_queue = alloc_workqueue("parprof", WQ_UNBOUND, 0);
	return pp_queue ? 0 : -ENOMEM;
}

void pp_contexts_exit(void)
{
	struct pp_context *context, *next;

	irq_work_sync(&pp_bind_work);
	destroy_workqueue(pp_queue);
	list_for_each_entry_safe(context, next, &pp_spares, node)
		pp_context_free(context);
	WARN_ON(pp_contexts_count());
}
