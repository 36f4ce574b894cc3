/* SPDX-License-Identifier: GPL-2.0-only */
/* A comparison as text and as JSON. Changes under @percent_limit of the total are left out. */
#ifndef PP_VIEW_TEXT_DIFF_H
#define PP_VIEW_TEXT_DIFF_H

#include <stdio.h>

#include "analysis/diff.h"

void pp_write_diff(FILE *out, const struct pp_diff *diff, double percent_limit);
void pp_write_diff_json(FILE *out, const struct pp_diff *diff, double percent_limit, bool failed);

/* "inner < outer < main", or "the total". Not yet safe on a terminal. Free it with g_free(). */
char *pp_change_name(const struct pp_change *change);

#endif
