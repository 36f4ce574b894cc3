/* SPDX-License-Identifier: GPL-2.0-only */
/* The report as one JSON object. */
#ifndef PP_VIEW_JSON_REPORT_H
#define PP_VIEW_JSON_REPORT_H

#include <stdio.h>

#include "view/report.h"

void pp_write_report_json(FILE *out, const struct pp_report *report);

#endif
