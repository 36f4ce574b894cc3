/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads perf.data, and trusts nothing in it. docs/perf-data.md says what becomes of each part. */
#ifndef PP_PERF_DATA_IMPORT_H
#define PP_PERF_DATA_IMPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "file/records.h"

bool pp_is_perf_data(const void *data, size_t size);

/*
 * Puts the file's contents into @sink as our records. A file that was cut short or damaged has no
 * END. @nr_samples receives the number of its sample records, some of which become waits. Returns
 * 0, or a negative errno after telling the user what is wrong with the file @name.
 */
int pp_import_perf_data(const void *data, size_t size, const char *name, struct pp_stacks *stacks,
			struct pp_sink *sink, uint64_t *nr_samples);

#endif
