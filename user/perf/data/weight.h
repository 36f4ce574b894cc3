/* SPDX-License-Identifier: GPL-2.0-only */
/* Which events make the profile, and how much CPU time a sample of each is worth. */
#ifndef PP_PERF_DATA_WEIGHT_H
#define PP_PERF_DATA_WEIGHT_H

#include "perf/data/catalog.h"

/*
 * Marks the primary counters and returns the first, or NULL. With @timed, time is known from
 * elsewhere, and samples only divide it.
 */
const struct pp_counter *pp_weight_choose(struct pp_catalog *catalog, bool timed);

/* The CPU time that a sample of a primary counter stands for, once pp_pace_set() has run. */
uint64_t pp_weight_of(const struct pp_perf_event *event);

#endif
