// SPDX-License-Identifier: GPL-2.0-only
/* The life of a context. */
#include "context.h"

#include <linux/capability.h>
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "member.h"
#include "probes.h"

/* In order of id. A context stays here, and counts against its user, until it is freed. */
static LIST_HEAD(pp_contexts);
static DEFINE_MUTEX(pp_contexts_mutex);
static u64 pp_last_id;

/* Held while an implicit context is sought and made, which is too long to keep readers waiting. */
static DEFINE_MUTEX(pp_implicit_mutex);

static struct workqueue_struct *pp_release_queue;

static void pp_context_free(struct pp_context *context)
{
	if (context->cgroup)
		cgroup_put(context->cgroup);
	put_task_struct(context->owner);
	free_percpu(context->cpus);
	kfree(context);
}

/* Runs in a worker: it waits for every CPU, and perf drops events with its own locks held. */
static void pp_context_release(struct work_struct *work)
{
	struct pp_context *context = container_of(work, struct pp_context, release);

	pp_members_close(context);
	pp_probes_detach(context);
	synchronize_rcu();

	mutex_lock(&pp_contexts_mutex);
	list_del(&context->node);
	mutex_unlock(&pp_contexts_mutex);
	pp_context_free(context);
}

void pp_context_put(struct pp_context *context)
{
	if (refcount_dec_and_test(&context->refs))
		queue_work(pp_release_queue, &context->release);
}

static struct pp_context *pp_context_alloc(const struct pp_spec *spec)
{
	struct pp_context *context;
	size_t size = struct_size(context, level_ns, nr_cpu_ids + 1);
	int cpu;

	/* kmalloc() aligns to a cache line only if the size is a power of two. */
	context = kzalloc(roundup_pow_of_two(size), GFP_KERNEL_ACCOUNT);
	if (!context)
		return NULL;
	context->cpus = alloc_percpu_gfp(struct pp_cpu_context, GFP_KERNEL_ACCOUNT);
	if (!context->cpus) {
		kfree(context);
		return NULL;
	}
	for_each_possible_cpu(cpu)
		per_cpu_ptr(context->cpus, cpu)->context = context;
	context->scope = spec->scope;
	context->cgroup = spec->cgroup;
	if (spec->cgroup)
		cgroup_get(spec->cgroup);
	context->owner = get_task_struct(current);
	context->excluded = spec->exclude_owner ? current->signal : NULL;
	context->user = current_uid();
	refcount_set(&context->refs, 1);
	INIT_WORK(&context->release, pp_context_release);
	INIT_LIST_HEAD(&context->members);
	raw_spin_lock_init(&context->lock);
	seqcount_init(&context->seq);
	return context;
}

static struct pp_context *pp_context_add(const struct pp_spec *spec, bool implicit, bool limited)
{
	struct pp_context *context = pp_context_alloc(spec);
	int err;

	if (!context)
		return ERR_PTR(-ENOMEM);
	context->implicit = implicit;
	context->limited = limited;
	err = pp_probes_attach(context);
	if (err) {
		pp_context_free(context);
		return ERR_PTR(err);
	}
	if (pp_context_is_ambient(context))
		pp_context_start(context);
	else
		pp_members_reserve();

	mutex_lock(&pp_contexts_mutex);
	context->id = ++pp_last_id;
	list_add_tail(&context->node, &pp_contexts);
	mutex_unlock(&pp_contexts_mutex);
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

	mutex_lock(&pp_contexts_mutex);
	list_for_each_entry(context, &pp_contexts, node)
		count += context->limited && uid_eq(context->user, current_uid());
	mutex_unlock(&pp_contexts_mutex);
	return count >= PARPROF_CONTEXTS_PER_USER;
}

static struct pp_context *pp_implicit_add(const struct pp_spec *spec)
{
	bool limited = !ns_capable_noaudit(&init_user_ns, CAP_PERFMON) &&
		       !ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);

	lockdep_assert_held(&pp_implicit_mutex);
	if (limited && pp_user_is_at_limit()) {
		/* Some may only be waiting to be freed. */
		flush_workqueue(pp_release_queue);
		if (pp_user_is_at_limit())
			return ERR_PTR(-ENOSPC);
	}
	return pp_context_add(spec, true, limited);
}

static struct pp_context *pp_implicit_find(const struct pp_spec *spec)
{
	struct pp_context *context, *found = NULL;

	mutex_lock(&pp_contexts_mutex);
	list_for_each_entry(context, &pp_contexts, node) {
		if (context->implicit && same_thread_group(context->owner, current) &&
		    context->scope == spec->scope && context->cgroup == spec->cgroup &&
		    !!context->excluded == spec->exclude_owner &&
		    refcount_inc_not_zero(&context->refs)) {
			found = context;
			break;
		}
	}
	mutex_unlock(&pp_contexts_mutex);
	return found;
}

struct pp_context *pp_context_implicit(const struct pp_spec *spec)
{
	struct pp_context *context;

	mutex_lock(&pp_implicit_mutex);
	context = pp_implicit_find(spec) ?: pp_implicit_add(spec);
	mutex_unlock(&pp_implicit_mutex);
	return context;
}

static struct pp_context *pp_context_in_range(u64 first, u64 last)
{
	struct pp_context *context, *found = NULL;

	mutex_lock(&pp_contexts_mutex);
	list_for_each_entry(context, &pp_contexts, node) {
		if (context->id >= first && context->id <= last &&
		    refcount_inc_not_zero(&context->refs)) {
			found = context;
			break;
		}
	}
	mutex_unlock(&pp_contexts_mutex);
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

unsigned int pp_contexts_count(void)
{
	const struct list_head *node;
	unsigned int count = 0;

	mutex_lock(&pp_contexts_mutex);
	list_for_each(node, &pp_contexts)
		count++;
	mutex_unlock(&pp_contexts_mutex);
	return count;
}

int __init pp_contexts_init(void)
{
	pp_release_queue = alloc_workqueue("parprof", WQ_UNBOUND, 0);
	return pp_release_queue ? 0 : -ENOMEM;
}

void pp_contexts_exit(void)
{
	destroy_workqueue(pp_release_queue);
	WARN_ON(!list_empty(&pp_contexts));
}
