/* SPDX-License-Identifier: GPL-2.0-only */
/* Which functions of a static program are the C library's. A wait is named after their caller. */
#ifndef PP_STACK_SYMBOLS_LIBC_H
#define PP_STACK_SYMBOLS_LIBC_H

#include <glib.h>

/* Sets @in_libc in a finished table of symbols. */
void pp_libc_mark(GArray *symbols);

#endif
