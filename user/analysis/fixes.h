/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PP_ANALYSIS_FIXES_H
#define PP_ANALYSIS_FIXES_H

#include "analysis/verdict.h"

/* Fills in the verdict's fixes. */
void pp_find_fixes(const struct pp_profile *profile, uint64_t t0, uint64_t t1,
		   struct pp_verdict *verdict);

#endif
