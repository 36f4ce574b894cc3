/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts what the records say about the level in order, and drops what cannot be true. */
#ifndef PP_MODEL_LOAD_LEVELS_H
#define PP_MODEL_LOAD_LEVELS_H

#include "model/tables/tables.h"

/* Returns how many of the @intervals claimed more time than the recording has. */
uint64_t pp_order_intervals(GArray *intervals, uint64_t t0, uint64_t t1);

/* Makes the @readings rise no faster than time. @intervals must be in order. */
void pp_order_stalls(GArray *readings, const GArray *intervals, uint64_t t0, uint64_t t1);

#endif
