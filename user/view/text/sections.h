/* SPDX-License-Identifier: GPL-2.0-only */
/* The tables of the text report. */
#ifndef PP_VIEW_TEXT_SECTIONS_H
#define PP_VIEW_TEXT_SECTIONS_H

#include "view/text/report.h"

void pp_print_rows(FILE *out, const struct pp_report *report);
void pp_print_path(FILE *out, const struct pp_report *report);
void pp_print_tree(FILE *out, const struct pp_report *report);
void pp_print_wakers(FILE *out, const struct pp_report *report);
void pp_print_locks(FILE *out, const struct pp_report *report);
void pp_print_threads(FILE *out, const struct pp_report *report);
void pp_print_groups(FILE *out, const struct pp_report *report);

/* Ends a table by saying that @nr of its @things are under the limit, if any are. */
void pp_print_hidden(FILE *out, const struct pp_report *report, size_t nr, const char *things);

#endif
