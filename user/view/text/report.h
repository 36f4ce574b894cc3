/* SPDX-License-Identifier: GPL-2.0-only */
/* The text report: the verdict, the timeline, and then the tables that were asked for. */
#ifndef PP_VIEW_TEXT_REPORT_H
#define PP_VIEW_TEXT_REPORT_H

#include <stdio.h>

#include "view/report.h"

void pp_write_report(FILE *out, const struct pp_report *report);

#endif
