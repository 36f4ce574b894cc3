// SPDX-License-Identifier: GPL-2.0-only
/*
 * The time events. Each counts how far its CPU's share grows while it is active. That serves every
 * kind of target, since perf keeps an event active only while its task or cgroup is on the CPU.
 */
#include <linux/cgroup.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "compat.h"
#include "core/member.h"
#include "core/probes.h"
#include "core/registry.h"
#include "pmu/pmu.h"

/* In hw.prev_count, when start() could not read the share. */
#define PP_NO_BASELINE U64_MAX

/* In hw.flags: the target has yet to join the context, with the memory in hw.config_base. */
#define PP_MUST_JOIN BIT(0)
/* In hw.flags: the event has no context yet. */
#define PP_MUST_BIND BIT(1)

static bool pp_is_per_task(const struct perf_event *event)
{
	return event->attach_state & PERF_ATTACH_TASK;
}

static bool pp_follows_tasks(const struct pp_context *context)
{
	return context->implicit && !pp_context_is_ambient(context);
}

static bool pp_excludes_owner(const struct perf_event *event)
{
	return event->attr.config & PARPROF_CONFIG_EXCLUDE_OWNER;
}

/* Of an event that gets its context from pp_time_event_bind(); else NULL. */
static struct task_struct *pp_opener(const struct perf_event *event)
{
	return (struct task_struct *)event->hw.event_base;
}

/*
 * perf asks whether the caller may count a CPU only after event_init(), which would by then have
 * patched the kernel and interrupted every CPU. Only recent kernels export that test, but all make
 * it for a kernel counter too.
 */
static int pp_allow_cpu(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = 1,
	};
	struct perf_event *trial;

	if (pp_current_is_privileged())
		return 0;
	trial = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	return IS_ERR(trial) ? PTR_ERR(trial) : perf_event_release_kernel(trial);
}

static void pp_time_event_destroy(struct perf_event *event)
{
	kfree((void *)event->hw.config_base);
	if (event->pmu_private)
		pp_context_put(event->pmu_private);
	if (pp_opener(event)) {
		put_task_struct(pp_opener(event));
		pp_probes_put(PARPROF_SCOPE_CGROUP);
	}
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
	if (pp_follows_tasks(context) && !pp_context_counts_current(context)) {
		pp_member_join(context, current, false);
		pp_count_current(context);
	}
}

static int pp_set_context(struct perf_event *event, struct pp_context *context)
{
	if (IS_ERR(context))
		return PTR_ERR(context);
	event->pmu_private = context;
	return 0;
}

static int pp_open_global(struct perf_event *event)
{
	struct pp_spec spec = {
		.scope = PARPROF_SCOPE_SYSTEM,
		.owner = current,
		.exclude_owner = pp_excludes_owner(event),
	};
	int err;

	/* The machine's level shows what other users do. */
	if (pp_is_per_task(event))
		err = perfmon_capable() ? 0 : -EACCES;
	else
		err = pp_allow_cpu(event->cpu);
	return err ?: pp_set_context(event, pp_context_implicit(&spec));
}

/* perf has yet to check that the caller may trace the target, so joining waits for add(). */
static int pp_open_per_task(struct perf_event *event)
{
	struct pp_spec spec = { .scope = PARPROF_SCOPE_THREADS, .owner = current };
	struct pp_member *spare;
	int err;

	if (pp_excludes_owner(event))
		return -EINVAL;
	spare = pp_member_alloc();
	if (!spare)
		return -ENOMEM;
	err = pp_set_context(event, pp_context_implicit(&spec));
	if (err) {
		kfree(spare);
		return err;
	}
	event->hw.flags = PP_MUST_JOIN;
	event->hw.config_base = (unsigned long)spare;
	return 0;
}

/*
 * perf sets event->cgrp only after event_init(), so the choice between a cgroup and the machine
 * waits for add(). This does all that may sleep, for either.
 */
static int pp_open_cpu_wide(struct perf_event *event)
{
	int err = pp_allow_cpu(event->cpu) ?: pp_probes_get(PARPROF_SCOPE_CGROUP);

	if (err)
		return err;
	pp_contexts_reserve();
	event->hw.flags = PP_MUST_BIND;
	event->hw.event_base = (unsigned long)get_task_struct(current);
	return 0;
}

static int pp_time_event_open(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->config2 || (attr->config1 && attr->config & PP_CONTEXT_FLAGS))
		return -EINVAL;
	if (pp_event_number(event) == PARPROF_EVENT_stall && pp_is_per_task(event))
		return -EINVAL;
	if (attr->config1)
		return pp_set_context(event, pp_context_named(attr->config1));
	if (attr->config & PARPROF_CONFIG_GLOBAL)
		return pp_open_global(event);
	return pp_is_per_task(event) ? pp_open_per_task(event) : pp_open_cpu_wide(event);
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

static void pp_time_event_join(struct perf_event *event)
{
	struct pp_member *spare = (struct pp_member *)event->hw.config_base;

	pp_member_join_with(event->pmu_private, current, false, &spare);
	pp_count_current(event->pmu_private);
	event->hw.config_base = (unsigned long)spare;
}

/* After a failure perf tries again, and shows the time in which the event was not running. */
static int pp_time_event_bind(struct perf_event *event)
{
	struct cgroup *cgroup = pp_event_cgroup(event);
	struct pp_spec spec = {
		.scope = cgroup ? PARPROF_SCOPE_CGROUP : PARPROF_SCOPE_SYSTEM,
		.cgroup = cgroup,
		.owner = pp_opener(event),
		.exclude_owner = pp_excludes_owner(event),
	};

	if (cgroup && cgroup->root != &cgrp_dfl_root)
		return -EOPNOTSUPP;
	WRITE_ONCE(event->pmu_private, pp_context_bind(&spec));
	return event->pmu_private ? 0 : -EAGAIN;
}

int pp_time_event_add(struct perf_event *event)
{
	int err = 0;

	if (likely(!event->hw.flags))
		return 0;
	if (event->hw.flags & PP_MUST_JOIN)
		pp_time_event_join(event);
	else
		err = pp_time_event_bind(event);
	if (!err)
		event->hw.flags = 0;
	return err;
}

static bool pp_read_tally(const struct perf_event *event, u64 *value)
{
	struct pp_integrals sums;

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
	struct pp_context *context = READ_ONCE(event->pmu_private);
	u64 stall;

	/* perf marks an event active before its first add(), and an NMI may read it then. */
	if (unlikely(!context))
		return;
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
