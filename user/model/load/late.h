/* SPDX-License-Identifier: GPL-2.0-only */
/* Applies NAME records, so that no frame in the tables has a ticket. */
#ifndef PP_MODEL_LOAD_LATE_H
#define PP_MODEL_LOAD_LATE_H

#include "model/load/threads.h"

/* @names has stacks by ticket, and @threads has struct pp_raw_thread. */
void pp_apply_late_names(struct pp_stacks *stacks, GHashTable *names, const GPtrArray *threads);

#endif
