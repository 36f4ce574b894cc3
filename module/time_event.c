// SPDX-License-Identifier: GPL-2.0-only
/*
 * The time events. Each counts how far its CPU's tally grows while it is active. That serves every
 * kind of target, since perf keeps an event active only while its task or cgroup is on the CPU.
 */
#include <asm/syscall.h>
#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "compat.h"
#include "member.h"
#include "pmu.h"
#include "probes.h"

/* In hw.prev_count, when start() could not read the tally. */
#define PP_NO_BASELINE U64_MAX

/* In hw.flags: the target has yet to join the context, with the memory in hw.config_base. */
#define PP_MUST_JOIN 1

static bool pp_is_per_task(const struct perf_event *event)
{
	return event->attach_state & PERF_ATTACH_TASK;
}

static bool pp_follows_tasks(const struct pp_context *context)
{
	return context->implicit && !pp_context_is_ambient(context);
}

static struct pp_context *pp_named_context(u64 id)
{
	struct pp_context *context = pp_context_find(id);

	if (!context)
		return ERR_PTR(-ESRCH);
	if (READ_ONCE(context->published) && same_thread_group(context->owner, current))
		return context;
	pp_context_put(context);
	return ERR_PTR(-ESRCH);
}

/*
 * perf tells an event its cgroup only after event_init(), and calls us next where we can neither
 * allocate nor fail the open. So look at the arguments of the system call in progress. The
 * descriptor may change before perf reads it; pp_time_event_add() catches that.
 */
static struct pp_context *pp_cpu_wide_context(struct pp_spec *spec)
{
	struct pp_context *context;
	unsigned long args[6];

	syscall_get_arguments(current, task_pt_regs(current), args);
	if (!(args[4] & PERF_FLAG_PID_CGROUP))
		return pp_context_implicit(spec);
	spec->scope = PARPROF_SCOPE_CGROUP;
	spec->cgroup = cgroup_get_from_fd(args[1]);
	if (IS_ERR(spec->cgroup))
		return ERR_CAST(spec->cgroup);
	context = pp_context_implicit(spec);
	cgroup_put(spec->cgroup);
	return context;
}

static bool pp_has_default_context(const struct perf_event *event)
{
	return !event->attr.config1 && !(event->attr.config & PARPROF_CONFIG_GLOBAL);
}

static struct pp_context *pp_choose_context(const struct perf_event *event)
{
	struct pp_spec spec = {
		.scope = PARPROF_SCOPE_SYSTEM,
		.exclude_owner = event->attr.config & PARPROF_CONFIG_EXCLUDE_OWNER,
	};

	if (event->attr.config1)
		return spec.exclude_owner ? ERR_PTR(-EINVAL) :
					    pp_named_context(event->attr.config1);
	if (pp_has_default_context(event) && !pp_is_per_task(event))
		return pp_cpu_wide_context(&spec);
	if (pp_has_default_context(event)) {
		spec.scope = PARPROF_SCOPE_THREADS;
		return spec.exclude_owner ? ERR_PTR(-EINVAL) : pp_context_implicit(&spec);
	}
	/* The machine's level shows what other users do. perf itself guards CPU-wide events. */
	if (pp_is_per_task(event) && !perfmon_capable())
		return ERR_PTR(-EACCES);
	return pp_context_implicit(&spec);
}

static void pp_time_event_destroy(struct perf_event *event)
{
	kfree((void *)event->hw.config_base);
	pp_context_put(event->pmu_private);
}

static bool pp_current_is_counted(struct pp_context *context)
{
	return this_cpu_read(context->cpus->tally.in);
}

/* Runs in fork(), which would fail if this did. */
static void pp_time_event_inherit(struct perf_event *event)
{
	struct pp_context *context = event->parent->pmu_private;

	refcount_inc(&context->refs);
	event->pmu_private = context;
	/*
	 * If the event has been disabled so far, the forking task is no member yet. It must become
	 * one now: perf may later swap its events with the child's, and call add() for neither.
	 */
	if (pp_follows_tasks(context) && !pp_current_is_counted(context)) {
		pp_member_join(context, current, false);
		pp_count_current(context);
	}
}

static int pp_time_event_open(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct pp_context *context;

	if (attr->config2 || (attr->config1 && attr->config & PARPROF_CONFIG_GLOBAL))
		return -EINVAL;
	if (pp_event_number(event) == PARPROF_EVENT_stall && pp_is_per_task(event))
		return -EINVAL;
	context = pp_choose_context(event);
	if (IS_ERR(context))
		return PTR_ERR(context);
	/* perf has yet to check that the caller may trace the target, so joining waits for add(). */
	if (pp_follows_tasks(context)) {
		event->hw.flags = PP_MUST_JOIN;
		event->hw.config_base = (unsigned long)pp_member_alloc();
		if (!event->hw.config_base) {
			pp_context_put(context);
			return -ENOMEM;
		}
	}
	event->pmu_private = context;
	return 0;
}

int pp_time_event_init(struct perf_event *event)
{
	int err = 0;

	if (event->parent)
		pp_time_event_inherit(event);
	else
		err = pp_time_event_open(event);
	if (!err)
		event->destroy = pp_time_event_destroy;
	return err;
}

int pp_time_event_add(struct perf_event *event)
{
	struct pp_context *context = event->pmu_private;

	if (unlikely(event->hw.flags & PP_MUST_JOIN)) {
		struct pp_member *spare = (struct pp_member *)event->hw.config_base;

		pp_member_join_with(context, current, false, &spare);
		pp_count_current(context);
		event->hw.config_base = (unsigned long)spare;
		event->hw.flags = 0;
	}
	if (pp_has_default_context(event) && context->cgroup != pp_event_cgroup(event))
		return -EINVAL;
	return 0;
}

static bool pp_read_tally(const struct perf_event *event, u64 *value)
{
	struct pp_sums sums;

	if (!pp_context_read(event->pmu_private, &sums))
		return false;
	if (pp_event_number(event) == PARPROF_EVENT_wall)
		*value = sums.wall;
	else if (pp_event_number(event) == PARPROF_EVENT_running)
		*value = sums.running;
	else
		*value = sums.parallelism;
	return true;
}

void pp_time_event_start(struct perf_event *event)
{
	u64 baseline = PP_NO_BASELINE;

	if (pp_event_number(event) != PARPROF_EVENT_stall)
		pp_read_tally(event, &baseline);
	local64_set(&event->hw.prev_count, baseline);
}

static void pp_count_growth(struct perf_event *event)
{
	u64 last = local64_read(&event->hw.prev_count);
	u64 value;

	if (event->hw.state & PERF_HES_STOPPED || !pp_read_tally(event, &value))
		return;
	/* The fast clock may step back a little when it is adjusted. */
	if (last != PP_NO_BASELINE && (s64)(value - last) <= 0)
		return;
	/* This fails if an NMI has read the event meanwhile, and so has counted more than we would. */
	if (local64_cmpxchg(&event->hw.prev_count, last, value) == last && last != PP_NO_BASELINE)
		local64_add(value - last, &event->count);
}

void pp_time_event_read(struct perf_event *event)
{
	struct pp_context *context = event->pmu_private;
	u64 stall;

	switch (pp_event_number(event)) {
	case PARPROF_EVENT_level:
		pp_gauge_set(event, READ_ONCE(context->clock.level));
		break;
	case PARPROF_EVENT_stall:
		if (pp_context_read_stall(context, &stall) && stall > local64_read(&event->count))
			local64_set(&event->count, stall);
		break;
	default:
		pp_count_growth(event);
	}
}
