/* SPDX-License-Identifier: GPL-2.0-only */
/* What a prediction takes for granted, and what the recording could not tell it. */
#ifndef PP_ANALYSIS_ASSUMPTIONS_H
#define PP_ANALYSIS_ASSUMPTIONS_H

#include "analysis/changes.h"

/* Sentences, the gravest first. @speedups are struct pp_speedup. Free them with g_strfreev(). */
char **pp_list_assumptions(const struct pp_profile *profile, const GArray *speedups,
			   bool other_cpus, uint64_t replayed);

#endif
