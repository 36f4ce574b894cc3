/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The offcpu-time samples of perf record --off-cpu. A wait over perf's threshold is a sample at its
 * end. All others are summed by thread and stack, and written after the recording.
 */
#ifndef PP_PERF_DATA_OFFCPU_H
#define PP_PERF_DATA_OFFCPU_H

#include "perf/replay/tasks.h"

struct pp_offcpu;

struct pp_offcpu *pp_offcpu_new(void);
void pp_offcpu_free(struct pp_offcpu *offcpu);

bool pp_offcpu_is_sum(const struct pp_perf_event *event);
/* Makes @event an ordinary sample of the thread that waited, with the wait as its period. */
bool pp_offcpu_unpack(struct pp_perf_event *event, const struct pp_tasks *tasks);

void pp_offcpu_add_sum(struct pp_offcpu *offcpu, const struct pp_perf_event *event);
/* Call this after the last sum. */
void pp_offcpu_seal(struct pp_offcpu *offcpu);
bool pp_offcpu_has_sums(const struct pp_offcpu *offcpu);

/* Takes @ns from the sum that most likely holds such a wait of @task, and returns its stack. */
const struct pp_stack *pp_offcpu_match(struct pp_offcpu *offcpu, struct pp_resolver *resolver,
				       const struct pp_task *task, uint64_t ns);
/* Takes one of @task's sums whole. Returns its length, or 0 when none is left. */
uint64_t pp_offcpu_take(struct pp_offcpu *offcpu, struct pp_resolver *resolver,
			const struct pp_task *task, const struct pp_stack **stack);
/* The pid of each thread with sums, by tid. Free it with g_hash_table_unref(). */
GHashTable *pp_offcpu_threads(const struct pp_offcpu *offcpu);

#endif
