/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * perf calls read() alike for a sample and for read(2), and passes it no registers. So each kind of
 * leader has a finder, which gives a sample only where it can show that one is being taken.
 */
#ifndef PP_SAMPLE_EVENT_H
#define PP_SAMPLE_EVENT_H

#include <linux/perf_event.h>

#include "core/context.h"
#include "pmu/sample.h"

struct pp_hook;

struct pp_sample_event {
	struct perf_event *event;
	const struct pp_finder *finder; /* NULL if the leader has none */
	const struct parprof_note *note; /* or NULL */
	struct pp_context *context; /* NULL for any task */
	/* The finder's own: a list of the events on this CPU, and the leader's overflows so far. */
	struct hlist_node cpu_node;
	u64 interrupts_seq;
	u64 interrupts;
};

/* The functions run with interrupts off, on the event's CPU. All but @find may be NULL. */
struct pp_finder {
	struct pp_hook *const *hooks;
	/* Called when the event gets on the CPU. If it links @cpu_node, that is undone for it. */
	void (*add)(struct pp_sample_event *sibling);
	bool (*find)(const struct pp_sample_event *sibling, struct pp_sample *sample);
};

/* interrupt.c */
extern const struct pp_finder pp_clock_finder, pp_hardware_finder;
/* fault.c, with PP_HAVE_FAULT_TRACEPOINTS */
extern const struct pp_finder pp_fault_finder;

/* Whether the event describes samples of the current task at @ip. */
bool pp_sample_event_covers(const struct pp_sample_event *sibling, unsigned long ip);

#endif
