/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads that were in the target before the events were. */
#ifndef PP_RECORD_EVENTS_EXISTING_H
#define PP_RECORD_EVENTS_EXISTING_H

#include "perf/replay/convert.h"
#include "perf/replay/initial.h"
#include "record/target/target.h"

struct pp_existing;

/* Call this as soon as the events are enabled, before the threads have had time to move on. */
struct pp_existing *pp_existing_find(const struct pp_target *target, bool with_stacks);
void pp_existing_free(struct pp_existing *existing);

/* Adds them unannounced, since their states are not yet known. */
void pp_existing_add(struct pp_existing *existing, struct pp_tasks *tasks,
		     struct pp_stacks *stacks);
/* Starts their clocks, in the states that the first records imply. */
void pp_existing_join(const struct pp_existing *existing, struct pp_converter *converter,
		      const struct pp_initial_states *initial);

/* Takes the stacks of threads that block for long from /proc, if their stack samples were dropped. */
void pp_existing_recover_stacks(struct pp_converter *converter, struct pp_stacks *stacks);

/* Gives an unannounced task its cgroup, @comm unless NULL, and with @scan its process's mappings. */
void pp_existing_identify(struct pp_tasks *tasks, struct pp_task *task, const char *comm,
			  bool scan);

#endif
