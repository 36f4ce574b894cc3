/* SPDX-License-Identifier: GPL-2.0-only */
/* The verdict in words. All text returned here is safe on a terminal. */
#ifndef PP_VIEW_VERDICT_H
#define PP_VIEW_VERDICT_H

#include "analysis/verdict.h"

/* The share of a figure that must be estimated for the text beside it to say so. */
#define PP_NOTABLE_ESTIMATE 0.05

/* The lines that open a report, with the warnings for @metric. Free them with g_strfreev(). */
char **pp_verdict_lines(const struct pp_selection *selection, const struct pp_verdict *verdict,
			enum pp_metric metric);

/* The same in one line, without the warnings. Free it with g_free(). */
char *pp_verdict_summary(const struct pp_profile *profile, const struct pp_verdict *verdict);

/* "sleeping", "waiting for a lock" and so on. */
const char *pp_wait_words(enum pp_wait_class class);

/* "serial code in parse < main (cc1)". Free it with g_free(). */
char *pp_fix_text(const struct pp_fix *fix);

/* " [200 ms to 900 ms]" if its saving is that unsure, and otherwise "". Free it with g_free(). */
char *pp_fix_range(const struct pp_fix *fix, uint64_t elapsed);

/* What follows the list of fixes: whether they overlap, and what only helps together. */
GPtrArray *pp_fix_remarks(const struct pp_verdict *verdict);

/* "flush [wait:io] (db)", or without the last part if @comm is NULL. Free it with g_free(). */
char *pp_stack_text(const struct pp_stack *stack, const char *comm);

/* What a phase or a segment did, in the same way. Accepts NULL. Free it with g_free(). */
char *pp_activity_text(const struct pp_slice *slice);

#endif
