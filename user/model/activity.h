/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds what took most of a stretch of time. See pp_functions_activity(). */
#ifndef PP_MODEL_ACTIVITY_H
#define PP_MODEL_ACTIVITY_H

#include "model/graph/blame.h"

struct pp_tally;

struct pp_tally *pp_tally_new(const struct pp_tables *tables, const struct pp_blame *blame,
			      enum pp_metric metric);
void pp_tally_free(struct pp_tally *tally);

/* Counts what @thread did from @t0 to @t1. */
void pp_tally_thread(struct pp_tally *tally, const struct pp_thread *thread, uint64_t t0,
		     uint64_t t1);

/* Returns a slice of the leading activity, or NULL, and its time in @ns. Starts a new count. */
const struct pp_slice *pp_tally_take(struct pp_tally *tally, uint64_t *ns);

#endif
