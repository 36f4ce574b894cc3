/* SPDX-License-Identifier: GPL-2.0-only */
/* The PMU. pmu.c checks what all events share, and hands each to the code of its kind. */
#ifndef PP_PMU_H
#define PP_PMU_H

#include <linux/perf_event.h>

#include "uapi/parprof.h"

/* The flags that choose a time event's context. */
#define PP_CONTEXT_FLAGS (PARPROF_CONFIG_GLOBAL | PARPROF_CONFIG_EXCLUDE_OWNER)

int pp_pmu_init(void);
void pp_pmu_exit(void);
u32 pp_pmu_type(void);
/* Bit n is set if event n exists. */
u64 pp_pmu_events(void);

/* time_event.c. An event's pmu_private is its context, at the latest from its first add(). */
int pp_time_event_init(struct perf_event *event);
int pp_time_event_add(struct perf_event *event);
void pp_time_event_start(struct perf_event *event);
void pp_time_event_read(struct perf_event *event);

/* sample_event.c. An event's pmu_private is its struct pp_sample_event. */
int pp_sample_event_init(struct perf_event *event);
void pp_sample_event_add(struct perf_event *event);
void pp_sample_event_del(struct perf_event *event);
void pp_sample_event_read(struct perf_event *event);

static inline unsigned int pp_event_number(const struct perf_event *event)
{
	return event->attr.config & PARPROF_CONFIG_EVENT;
}

static inline void pp_gauge_set(struct perf_event *event, u64 value)
{
	if (!(event->attr.config & PARPROF_CONFIG_SUM))
		local64_set(&event->count, value);
	else if (value != PARPROF_UNKNOWN)
		local64_add(value, &event->count);
}

#endif
