/* SPDX-License-Identifier: GPL-2.0-only */
/* With -C: what the events source learns from the CPUs that were not chosen. */
#ifndef PP_RECORD_EVENTS_ELSEWHERE_H
#define PP_RECORD_EVENTS_ELSEWHERE_H

#include "perf/replay/convert.h"

struct pp_elsewhere {
	/* By tid, of threads outside the target. /proc may already show a later name. */
	GHashTable *comms;
};

void pp_elsewhere_init(struct pp_elsewhere *elsewhere);
void pp_elsewhere_clear(struct pp_elsewhere *elsewhere);

/*
 * Takes a record of another CPU. A thread that shows up there has left the target, though its
 * process may not have. Returns false if the record matters as it would on a chosen CPU.
 */
bool pp_elsewhere_take(struct pp_elsewhere *elsewhere, struct pp_converter *converter,
		       const struct pp_perf_event *event);
/* The thread joins the target. Returns its name, for g_free(), or NULL if no record told it. */
char *pp_elsewhere_arrive(struct pp_elsewhere *elsewhere, uint32_t tid);

#endif
