/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the elapsed time went, and what to fix first. view/verdict.h puts it into words. */
#ifndef PP_ANALYSIS_VERDICT_H
#define PP_ANALYSIS_VERDICT_H

#include "model/profile.h"

enum pp_fix_kind {
	PP_FIX_SERIAL,
	PP_FIX_PARALLEL,
	PP_FIX_CODE, /* of a source that does not know the parallelism */
	PP_FIX_WAIT,
	PP_FIX_CPUS,
};

struct pp_fix {
	enum pp_fix_kind kind;
	enum pp_wait_class class; /* of PP_FIX_WAIT */
	const char *comm; /* "" for PP_FIX_CPUS */
	const struct pp_stack *site; /* the function and its usual callers, or NULL */
	bool spread; /* over many functions, mostly under @site */
	uint64_t saving; /* the most that removing it could save */
	double estimated; /* the share of its time that is from the samples of other threads */
};

#define PP_MAX_FIXES 3

struct pp_verdict {
	uint64_t elapsed, cpu;
	/* These add up to @elapsed. PP_WAIT_CPU is the time spent waiting for a CPU. */
	uint64_t parallel, serial, waiting[PP_WAIT_CLASSES], unexplained;
	struct pp_fix fixes[PP_MAX_FIXES];
	size_t nr_fixes;
};

/* Judges the time from @t0 to @t1. */
void pp_verdict_make(const struct pp_profile *profile, uint64_t t0, uint64_t t1,
		     struct pp_verdict *verdict);

const char *pp_fix_kind_name(enum pp_fix_kind kind);

#endif
