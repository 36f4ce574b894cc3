/* SPDX-License-Identifier: GPL-2.0-only */
/* The scheduler's tracepoints, as perf sched record takes them. */
#ifndef PP_IMPORT_SCHED_H
#define PP_IMPORT_SCHED_H

#include "perf/event.h"

struct pp_sched;

struct pp_sched *pp_sched_new(void);
void pp_sched_free(struct pp_sched *sched);

/* First pass: takes a sched_switch sample. Returns whether its CPU's last one led to it. */
bool pp_sched_note(struct pp_sched *sched, const struct pp_perf_event *event);
/* Whether the samples tell every switch of their CPUs, and not just those of a few tasks. */
bool pp_sched_is_whole(const struct pp_sched *sched);

/* Makes the two switch records that a sched_switch sample stands for. */
bool pp_sched_split(const struct pp_sched *sched, const struct pp_perf_event *event,
		    struct pp_perf_event *out, struct pp_perf_event *in);
/* The tid that a sched_waking or sched_wakeup sample woke, or 0. */
uint32_t pp_sched_woken(const struct pp_perf_event *event, bool *by_interrupt);

#endif
