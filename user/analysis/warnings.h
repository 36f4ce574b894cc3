/* SPDX-License-Identifier: GPL-2.0-only */
/* What the reader of a profile must know before believing it, or acting on it. */
#ifndef PP_ANALYSIS_WARNINGS_H
#define PP_ANALYSIS_WARNINGS_H

#include "analysis/selection.h"

/* The samples that the measured CPU time calls for; 0 if that is unknown. */
uint64_t pp_expected_samples(const struct pp_tables *tables);

/*
 * Whole sentences for a view of @metric: those about the recording, and one for each of the
 * selection's doubts that matters in that metric. Free them with g_strfreev().
 */
char **pp_warnings(const struct pp_selection *selection, enum pp_metric metric);

#endif
