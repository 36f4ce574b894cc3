/* SPDX-License-Identifier: GPL-2.0-only */
/* The text report's table of rows, flat or as a hierarchy. */
#ifndef PP_VIEW_TEXT_ROWS_H
#define PP_VIEW_TEXT_ROWS_H

#include <stdio.h>

#include "view/report.h"

/* Returns how many rows were under the limit. */
size_t pp_print_rows(FILE *out, const struct pp_report *report);

#endif
