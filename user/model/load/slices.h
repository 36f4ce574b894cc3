/* SPDX-License-Identifier: GPL-2.0-only */
/* Divides each thread's exact clocks among its stacks. */
#ifndef PP_MODEL_LOAD_SLICES_H
#define PP_MODEL_LOAD_SLICES_H

#include "model/tables/tables.h"

/*
 * Returns the slices of all threads. @clocks is a column of the events. @damage has the times, in
 * order, at which each of the tables' damaged parts begins.
 */
GArray *pp_cut_slices(const struct pp_tables *tables, const struct pp_clocks *clocks,
		      const uint64_t *damage);

#endif
