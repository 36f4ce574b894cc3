/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What each thread was doing when measuring began. No record says so, but its first one implies
 * it: a thread that leaves a CPU was on it. Records may be noted in any order.
 */
#ifndef PP_PERF_REPLAY_INITIAL_H
#define PP_PERF_REPLAY_INITIAL_H

#include "perf/abi/event.h"

enum pp_initial_state {
	PP_INITIAL_UNSEEN,
	PP_INITIAL_RUNNING,
	PP_INITIAL_WAITING,
	PP_INITIAL_UNBORN,
};

struct pp_initial_states;

struct pp_initial_states *pp_initial_new(void);
void pp_initial_free(struct pp_initial_states *initial);

void pp_initial_note(struct pp_initial_states *initial, const struct pp_perf_event *event);
size_t pp_initial_size(const struct pp_initial_states *initial);

enum pp_initial_state pp_initial_find(const struct pp_initial_states *initial, uint32_t tid);
bool pp_initial_saw_cpu(const struct pp_initial_states *initial, uint32_t cpu);

#endif
