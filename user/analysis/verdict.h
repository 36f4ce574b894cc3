/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the elapsed time went, and what to fix first. view/verdict.h puts it into words. */
#ifndef PP_ANALYSIS_VERDICT_H
#define PP_ANALYSIS_VERDICT_H

#include "analysis/fixes.h"

struct pp_verdict {
	uint64_t elapsed, cpu;
	/* These add up to @elapsed. PP_WAIT_CPU is the time spent waiting for a CPU. */
	uint64_t parallel, serial, waiting[PP_WAIT_CLASSES], unexplained;
	struct pp_fixes fixes;
};

/* Judges all that happened in the selection's time, whatever else its filter says. */
struct pp_verdict pp_judge(const struct pp_selection *selection, size_t nr_fixes);

#endif
