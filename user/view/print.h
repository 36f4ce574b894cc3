/* SPDX-License-Identifier: GPL-2.0-only */
/* What the text outputs share. */
#ifndef PP_VIEW_PRINT_H
#define PP_VIEW_PRINT_H

#include <stdint.h>
#include <stdio.h>

#include "base/diag.h"

/* As fprintf(), with control characters made visible. A newline may only end the format. */
void pp_print(FILE *out, const char *fmt, ...) PP_PRINTF(2, 3);

/* A line of its own, after an empty one. It is bold on a terminal, unless NO_COLOR is set. */
void pp_print_heading(FILE *out, const char *fmt, ...) PP_PRINTF(2, 3);

/* The columns that @text takes once it is made safe. */
unsigned int pp_print_width(const char *text);

static inline double pp_percent(double part, double whole)
{
	return whole ? 100 * part / whole : 0;
}

#endif
