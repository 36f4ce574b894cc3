/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives threads that were too brief for a sample the stacks of like threads. */
#ifndef PP_MODEL_LOAD_ESTIMATE_H
#define PP_MODEL_LOAD_ESTIMATE_H

#include "model/tables/tables.h"

/* @slices are those of all threads, one thread after another. */
void pp_estimate_stacks(const struct pp_tables *tables, struct pp_slice *slices, size_t nr);

#endif
