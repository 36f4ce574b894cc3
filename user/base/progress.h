/* SPDX-License-Identifier: GPL-2.0-only */
/* A progress line on standard error. It appears only on a terminal, and only after a second. */
#ifndef PP_BASE_PROGRESS_H
#define PP_BASE_PROGRESS_H

#include <stdint.h>

/* Call this every few milliseconds of work. A @total of 0 means that the end is unknown. */
void pp_progress(const char *task, uint64_t done, uint64_t total);
/* Removes the line. Call this before writing anything else to the terminal. */
void pp_progress_clear(void);

#endif
