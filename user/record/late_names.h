/* SPDX-License-Identifier: GPL-2.0-only */
/* NAME records, for frames whose names became known after they were written. */
#ifndef PP_RECORD_LATE_NAMES_H
#define PP_RECORD_LATE_NAMES_H

#include "file/records.h"
#include "stack/resolver.h"

/* To be called before the CHECKPOINT or END @next goes to @sink. Returns the sink's error. */
int pp_put_late_names(struct pp_resolver *sym, struct pp_sink *sink, const struct pp_record *next);

#endif
