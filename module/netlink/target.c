// SPDX-License-Identifier: GPL-2.0-only
#include "netlink/target.h"

#include <linux/cgroup.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <net/genetlink.h>

#include "core/member.h"
#include "core/probes.h"
#include "core/registry.h"

struct pp_socket_context {
	struct list_head node;
	const struct net *net;
	u32 portid;
	struct pp_context *context;
};

static LIST_HEAD(pp_targets);
static DEFINE_MUTEX(pp_targets_mutex);

static void pp_join_task(struct pp_context *context, const struct task_struct *task, bool dormant)
{
	pp_member_join(context, task, dormant);
	if (!dormant)
		pp_mark_cpu_of(context, task);
}

/*
 * No thread escapes the walk. One that starts behind it has a parent that has joined, and one that
 * starts earlier is by then on the end of the list.
 */
static bool pp_join_pid(struct pp_context *context, pid_t pid, bool dormant)
{
	struct task_struct *task, *thread;
	bool alive = false;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (task && context->scope == PARPROF_SCOPE_THREADS) {
		pp_join_task(context, task, dormant);
		alive = !READ_ONCE(task->exit_state);
	} else if (task) {
		for_each_thread(task, thread) {
			pp_join_task(context, thread, dormant);
			alive |= !READ_ONCE(thread->exit_state);
		}
	}
	rcu_read_unlock();
	return alive;
}

static struct pp_context *pp_create_for_tasks(struct genl_info *request, const struct pp_spec *spec,
					      bool on_exec)
{
	const struct nlattr *list = request->attrs[PARPROF_A_PIDS];
	const u32 *pids = nla_data(list);
	struct pp_context *context;

	if (!nla_len(list) || nla_len(list) % sizeof(*pids)) {
		NL_SET_ERR_MSG_ATTR(request->extack, list, "not a list of pids");
		return ERR_PTR(-EINVAL);
	}
	context = pp_context_create(spec);
	if (IS_ERR(context))
		return context;
	for (size_t i = 0; i < nla_len(list) / sizeof(*pids); i++) {
		if (!pp_join_pid(context, pids[i], on_exec)) {
			pp_context_put(context);
			return ERR_PTR(-ESRCH);
		}
		cond_resched();
	}
	if (!on_exec) {
		pp_recount_cpus(context);
		pp_context_start(context);
	}
	return context;
}

static struct pp_context *pp_create_for_cgroup(struct genl_info *request, struct pp_spec *spec)
{
	struct pp_context *context;

	spec->cgroup = cgroup_get_from_fd(nla_get_u32(request->attrs[PARPROF_A_CGROUP_FD]));
	if (IS_ERR(spec->cgroup))
		return ERR_PTR(-EBADF);
	context = pp_context_create(spec);
	cgroup_put(spec->cgroup);
	return context;
}

static struct pp_context *pp_create(struct genl_info *request)
{
	struct nlattr **attrs = request->attrs;
	u32 flags = attrs[PARPROF_A_FLAGS] ? nla_get_u32(attrs[PARPROF_A_FLAGS]) : 0;
	struct pp_spec spec = { .owner = current,
				.exclude_owner = flags & PARPROF_F_EXCLUDE_OWNER };
	bool on_exec = flags & PARPROF_F_ON_EXEC;
	bool tasks;

	if (GENL_REQ_ATTR_CHECK(request, PARPROF_A_SCOPE))
		return ERR_PTR(-EINVAL);
	spec.scope = nla_get_u32(attrs[PARPROF_A_SCOPE]);
	tasks = spec.scope == PARPROF_SCOPE_PROCESSES || spec.scope == PARPROF_SCOPE_THREADS;
	if (tasks != !!attrs[PARPROF_A_PIDS] || (!tasks && on_exec) ||
	    (spec.scope == PARPROF_SCOPE_CGROUP) != !!attrs[PARPROF_A_CGROUP_FD]) {
		GENL_SET_ERR_MSG(request, "the attributes do not fit the scope");
		return ERR_PTR(-EINVAL);
	}
	if (tasks)
		return pp_create_for_tasks(request, &spec, on_exec);
	if (spec.scope == PARPROF_SCOPE_CGROUP)
		return pp_create_for_cgroup(request, &spec);
	return pp_context_create(&spec);
}

struct pp_context *pp_target_create(struct genl_info *request)
{
	struct pp_context *context = pp_create(request);
	struct pp_socket_context *target;

	if (IS_ERR(context))
		return context;
	target = kmalloc(sizeof(*target), GFP_KERNEL_ACCOUNT);
	if (!target || !try_module_get(THIS_MODULE)) {
		pp_context_put(context);
		context = ERR_PTR(target ? -ENODEV : -ENOMEM);
		kfree(target);
		return context;
	}
	refcount_inc(&context->refs);
	WRITE_ONCE(context->published, true);
	target->net = genl_info_net(request);
	target->portid = request->snd_portid;
	target->context = context;

	mutex_lock(&pp_targets_mutex);
	list_add(&target->node, &pp_targets);
	mutex_unlock(&pp_targets_mutex);
	return context;
}

bool pp_target_destroy(const struct net *net, u32 portid, u64 id)
{
	struct pp_socket_context *target, *next;
	bool found = false;

	mutex_lock(&pp_targets_mutex);
	list_for_each_entry_safe(target, next, &pp_targets, node) {
		if (target->net != net || target->portid != portid ||
		    (id != PP_ALL_TARGETS && id != target->context->id))
			continue;
		list_del(&target->node);
		WRITE_ONCE(target->context->published, false);
		pp_context_put(target->context);
		kfree(target);
		/* Unloading waits for our callers, so this may be the last reference. */
		module_put(THIS_MODULE);
		found = true;
	}
	mutex_unlock(&pp_targets_mutex);
	return found;
}
