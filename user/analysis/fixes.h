/* SPDX-License-Identifier: GPL-2.0-only */
/* What a person could fix, and what each fix would save. */
#ifndef PP_ANALYSIS_FIXES_H
#define PP_ANALYSIS_FIXES_H

#include "analysis/costs.h"

#define PP_SHOWN_FIXES 3
#define PP_MAX_FIXES 8
#define PP_MAX_PARTNERS 3
#define PP_LEAST_SAVING 0.01 /* of the elapsed time, to be worth naming */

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
	const struct pp_frame
		*path[PP_MAX_FIX_CALLERS + 2]; /* the function, its usual callers, NULL */
	bool spread; /* over many functions, mostly under the first of @path */
	bool partial; /* the function has much time under other callers too */
	/* If it took no time. Without context switches, these are all its CPU time. */
	uint64_t saving, least, most;
	double estimated; /* the share of its time that is from the samples of other threads */
};

struct pp_fixes {
	struct pp_fix best[PP_MAX_FIXES]; /* by their savings */
	size_t nr;
	uint64_t combined; /* what all of those save together */
	/* Things that hide each other, so that only all of them together save much. */
	struct pp_fix partners[PP_MAX_PARTNERS];
	size_t nr_partners;
	uint64_t together;
};

/* Finds @wanted fixes at most. A list longer than PP_SHOWN_FIXES has only their likely savings. */
struct pp_fixes pp_find_fixes(const struct pp_selection *selection, size_t wanted);

const char *pp_fix_kind_name(enum pp_fix_kind kind);

#endif
