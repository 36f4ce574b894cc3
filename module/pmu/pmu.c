// SPDX-License-Identifier: GPL-2.0-only
#include "pmu/pmu.h"

#include <linux/module.h>

#define PP_CONFIG_BITS (PARPROF_CONFIG_EVENT | PARPROF_CONFIG_SUM | PP_CONTEXT_FLAGS)

#define PP_BIT(name, number, kind, unit) | BIT_ULL(number)
#define PP_SAMPLE_BIT(name, number, kind, unit) \
	| (PARPROF_KIND_##kind == PARPROF_KIND_SAMPLE ? BIT_ULL(number) : 0)

#define PP_SAMPLE_EVENTS (0 PARPROF_EVENTS(PP_SAMPLE_BIT))
#define PP_GAUGES (PP_SAMPLE_EVENTS | BIT_ULL(PARPROF_EVENT_level))

static struct pmu pp_pmu;

static bool pp_event_is(const struct perf_event *event, u64 set)
{
	return set & BIT_ULL(pp_event_number(event));
}

/*
 * perf does not ask for the count of an event that is off its CPU, so leave none that could be
 * taken for a present value. It adds a child's count to the parent's.
 */
static void pp_gauge_clear(struct perf_event *event)
{
	bool unknown = pp_event_is(event, PP_SAMPLE_EVENTS) && !event->parent;

	pp_gauge_set(event, unknown ? PARPROF_UNKNOWN : 0);
}

static int pp_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type != pp_pmu.type && attr->type != PARPROF_PMU_FIXED_TYPE)
		return -ENOENT;
	if (attr->config & ~PP_CONFIG_BITS || pp_event_number(event) >= BITS_PER_TYPE(u64) ||
	    !pp_event_is(event, pp_pmu_events()))
		return -EINVAL;
	if (is_sampling_event(event) || has_branch_stack(event))
		return -EOPNOTSUPP;
	if (pp_event_is(event, PP_GAUGES))
		pp_gauge_clear(event);
	else if (attr->config & PARPROF_CONFIG_SUM)
		return -EINVAL;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (pp_event_is(event, PP_SAMPLE_EVENTS))
		return pp_sample_event_init(event);
	return pp_time_event_init(event);
}

static void pp_event_read(struct perf_event *event)
{
	if (pp_event_is(event, PP_SAMPLE_EVENTS))
		pp_sample_event_read(event);
	else
		pp_time_event_read(event);
}

static void pp_event_start(struct perf_event *event, int flags)
{
	if (!(event->hw.state & PERF_HES_STOPPED))
		return;
	if (!pp_event_is(event, PP_GAUGES))
		pp_time_event_start(event);
	/* An NMI must not find the event started before its baseline is. */
	barrier();
	event->hw.state = 0;
}

/* Throttling calls this from NMI, and for every member of a group. */
static void pp_event_stop(struct perf_event *event, int flags)
{
	if (!pp_event_is(event, PP_GAUGES))
		pp_time_event_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int pp_event_add(struct perf_event *event, int flags)
{
	int err = 0;

	lockdep_assert_irqs_disabled();
	if (pp_event_is(event, PP_SAMPLE_EVENTS))
		pp_sample_event_add(event);
	else
		err = pp_time_event_add(event);
	if (!err && flags & PERF_EF_START)
		pp_event_start(event, flags);
	/* A read() that was preempted after asking us would find what pp_event_del() left. */
	if (!err && pp_event_number(event) == PARPROF_EVENT_level &&
	    !(event->attr.config & PARPROF_CONFIG_SUM))
		pp_time_event_read(event);
	return err;
}

static void pp_event_del(struct perf_event *event, int flags)
{
	pp_event_stop(event, PERF_EF_UPDATE);
	if (!pp_event_is(event, PP_GAUGES))
		return;
	pp_gauge_clear(event);
	if (pp_event_is(event, PP_SAMPLE_EVENTS))
		pp_sample_event_del(event);
}

static ssize_t pp_show_text(struct device *device, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%s\n",
			  container_of(attr, struct perf_pmu_events_attr, attr)->event_str);
}

#define PP_FILE(file, text)                                                               \
	(&(struct perf_pmu_events_attr){                                                  \
		.attr = { .attr = { .name = file, .mode = 0444 }, .show = pp_show_text }, \
		.event_str = text,                                                        \
	}                                                                                 \
		  .attr.attr)

#define PP_EVENT_FILES(name, number, kind, unit) \
	PP_FILE(#name, "event=" #number), PP_FILE(#name ".unit", unit),

static struct attribute *pp_event_files[] = { PARPROF_EVENTS(PP_EVENT_FILES) NULL };

static struct attribute *pp_format_files[] = {
	PP_FILE("event", "config:0-7"),	    PP_FILE("global", "config:8"),
	PP_FILE("sum", "config:9"),	    PP_FILE("exclude_owner", "config:10"),
	PP_FILE("context", "config1:0-63"), NULL,
};

static const struct attribute_group pp_event_group = { .name = "events", .attrs = pp_event_files };
static const struct attribute_group pp_format_group = { .name = "format",
							.attrs = pp_format_files };
static const struct attribute_group *pp_groups[] = { &pp_event_group, &pp_format_group, NULL };

static struct pmu pp_pmu = {
	.module = THIS_MODULE,
	/* A software event may join any group, whatever its leader. */
	.task_ctx_nr = perf_sw_context,
	.capabilities = PERF_PMU_CAP_NO_INTERRUPT,
	.attr_groups = pp_groups,
	.event_init = pp_event_init,
	.add = pp_event_add,
	.del = pp_event_del,
	.start = pp_event_start,
	.stop = pp_event_stop,
	.read = pp_event_read,
};

u32 pp_pmu_type(void)
{
	return pp_pmu.type;
}

u64 pp_pmu_events(void)
{
	return 0 PARPROF_EVENTS(PP_BIT);
}

int __init pp_pmu_init(void)
{
	return perf_pmu_register(&pp_pmu, PARPROF_PMU_NAME, -1);
}

void pp_pmu_exit(void)
{
	perf_pmu_unregister(&pp_pmu);
}
