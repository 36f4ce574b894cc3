/* SPDX-License-Identifier: GPL-2.0-only */
/* The scheduler's tracepoints, as perf sched record takes them. */
#ifndef PP_PERF_DATA_SCHED_TRACE_H
#define PP_PERF_DATA_SCHED_TRACE_H

#include "perf/abi/event.h"

struct pp_sched_trace;

struct pp_sched_trace *pp_sched_trace_new(void);
void pp_sched_trace_free(struct pp_sched_trace *sched);

/* First pass: takes a sched_switch sample. Returns whether its CPU's last one led to it. */
bool pp_sched_trace_note(struct pp_sched_trace *sched, const struct pp_perf_event *event);
/* Whether the samples tell every switch of their CPUs, and not just those of a few tasks. */
bool pp_sched_trace_is_whole(const struct pp_sched_trace *sched);

/* Makes the two switch records that a sched_switch sample stands for. */
bool pp_sched_trace_split(const struct pp_sched_trace *sched, const struct pp_perf_event *event,
			  struct pp_perf_event *out, struct pp_perf_event *in);
/* The tid that a sched_waking or sched_wakeup sample woke, or 0. */
uint32_t pp_sched_trace_woken(const struct pp_perf_event *event, bool *by_interrupt);

#endif
