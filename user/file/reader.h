/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a recording, and trusts nothing in it. */
#ifndef PP_FILE_READER_H
#define PP_FILE_READER_H

#include <stdbool.h>
#include <stddef.h>

#include "file/records.h"

bool pp_is_recording(const void *data, size_t size);

/*
 * Puts every record that survives into @sink, with a DAMAGE record for each gap. Enumerations,
 * levels, depths and counts are in range; whether times and clocks make sense is for the sink to
 * check. A file that was cut short simply has no END. Returns 0, or a negative errno after telling
 * the user what is wrong with the file @name.
 */
int pp_read_recording(const void *data, size_t size, const char *name, struct pp_stacks *stacks,
		      struct pp_sink *sink);

#endif
