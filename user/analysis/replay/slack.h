/* SPDX-License-Identifier: GPL-2.0-only */
/* How far each thread is from holding up the run. */
#ifndef PP_ANALYSIS_REPLAY_SLACK_H
#define PP_ANALYSIS_REPLAY_SLACK_H

#include "model/graph/graph.h"

/*
 * By thread: how much longer any one piece of its work could take, on a CPU of its own, before the
 * run ends later. Free it with g_free().
 */
uint64_t *pp_find_slack(const struct pp_graph *graph);

#endif
