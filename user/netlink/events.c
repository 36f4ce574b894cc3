// SPDX-License-Identifier: GPL-2.0-only
#include "netlink/events.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#define ROW(name, number, kind, unit) { #name, number, PARPROF_KIND_##kind, unit },

const struct ppnl_event ppnl_events[] = { PARPROF_EVENTS(ROW){ 0 } };

const struct ppnl_event *ppnl_event_find(const char *name)
{
	for (const struct ppnl_event *event = ppnl_events; event->name; event++) {
		if (!strcmp(event->name, name))
			return event;
	}
	return NULL;
}

int ppnl_event_attr(const struct ppnl_info *info, const char *name, uint64_t context,
		    const struct parprof_note *note, struct perf_event_attr *attr)
{
	const struct ppnl_event *event = ppnl_event_find(name);

	if (!event)
		return -ENOENT;
	if (!(info->events & (1ULL << event->number)))
		return -EOPNOTSUPP;
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = info->pmu_type,
		.config = event->number,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	if (event->kind == PARPROF_KIND_TIME || info->features & PARPROF_FEATURE_SAMPLE_CONTEXT)
		attr->config1 = context;
	if (event->kind == PARPROF_KIND_SAMPLE)
		attr->config2 = (uintptr_t)note;
	return 0;
}
