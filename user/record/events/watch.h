/* SPDX-License-Identifier: GPL-2.0-only */
/* The perf events with which the events source watches a target. */
#ifndef PP_RECORD_EVENTS_WATCH_H
#define PP_RECORD_EVENTS_WATCH_H

#include <glib.h>

#include "record/events/rings.h"
#include "record/source/leader.h"
#include "record/source/source.h"

struct pp_watch {
	/* These do not change once it has started, so the worker may read them. */
	const struct pp_target *target;
	struct pp_leader leader;
	struct perf_event_attr attrs[PP_RING_KINDS];
	uint32_t features;
	pid_t self; /* the recorder, which is never part of its target */
	uint64_t nr_refused; /* threads of -u that we may not watch */
	uint64_t start; /* when the events were enabled; 0 for a command, whose exec does that */

	struct pp_rings rings;
	GArray *fds; /* struct open_event */
	uint64_t *generations; /* of each ring set's CPU, for a CPU-wide target */
};

/* @watch is zero. Returns false with "cause; remedy" in @why. Close it either way. */
bool pp_watch_open(struct pp_watch *watch, const struct pp_target *target,
		   const struct pp_source_options *options, char **why);
void pp_watch_start(struct pp_watch *watch);
void pp_watch_close(struct pp_watch *watch);

/* A CPU that goes offline loses its CPU-wide events. This replaces them once it is back. */
void pp_watch_follow_cpus(struct pp_watch *watch);
/* Stops measuring, and sets the kernel's counts of lost records and of multiplexing. */
void pp_watch_stop(struct pp_watch *watch, struct pp_checkpoint *totals);

#endif
