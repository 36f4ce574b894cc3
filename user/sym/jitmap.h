/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The perf-PID.map files in which JIT compilers name their code, a line "START SIZE NAME" for each
 * function. The file grows while we read it, and a later line overrides an earlier one.
 */
#ifndef PP_SYM_JITMAP_H
#define PP_SYM_JITMAP_H

#include <stdbool.h>

#include "sym/ranges.h"

struct pp_jitmap;

/* Takes over @fd. */
struct pp_jitmap *pp_jitmap_new(int fd);
void pp_jitmap_free(struct pp_jitmap *map);
/* Reads what has been added. Returns false, once, when the file has grown past our limits. */
bool pp_jitmap_update(struct pp_jitmap *map);
/* The range's value is the function's name, and its origin the function's start. */
const struct pp_range *pp_jitmap_find(struct pp_jitmap *map, uint64_t addr);

#endif
