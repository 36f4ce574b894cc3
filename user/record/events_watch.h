/* SPDX-License-Identifier: GPL-2.0-only */
/* The perf events with which the events source watches a target. */
#ifndef PP_RECORD_EVENTS_WATCH_H
#define PP_RECORD_EVENTS_WATCH_H

#include <glib.h>

#include "record/events_rings.h"
#include "record/leader.h"
#include "record/source.h"

struct pp_watch {
	/* These do not change once it is open, so the worker may read them. */
	const struct pp_target *target;
	struct pp_leader leader;
	struct perf_event_attr attrs[PP_LANES];
	uint32_t features;
	uint64_t
		start; /* when the events were enabled; 0 for a command, which enables them by exec */

	struct pp_rings rings;
	GArray *fds; /* struct probe */
	struct pp_sentinel *sentinels; /* by ring set, for a CPU-wide target */
};

static inline bool pp_is_cpu_wide(const struct pp_target *target)
{
	return target->kind == PP_TARGET_CGROUP || target->kind == PP_TARGET_SYSTEM;
}

/* @watch is zero. Returns false with "cause; remedy" in @why. Close it either way. */
bool pp_watch_open(struct pp_watch *watch, const struct pp_target *target,
		   const struct pp_source_options *options, char **why);
void pp_watch_close(struct pp_watch *watch);

/* A CPU that goes offline loses its CPU-wide events. This replaces them once it is back. */
void pp_watch_revive(struct pp_watch *watch);
/* Stops measuring, and sets the kernel's counts of lost records and of multiplexing. */
void pp_watch_stop(struct pp_watch *watch, struct pp_checkpoint *totals);

#endif
