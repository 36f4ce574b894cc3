/* SPDX-License-Identifier: GPL-2.0-only */
/* What a person could fix, and the most that each fix could save. */
#ifndef PP_ANALYSIS_FIXES_H
#define PP_ANALYSIS_FIXES_H

#include "analysis/selection.h"

#define PP_MAX_FIXES 3
#define PP_MAX_FIX_CALLERS 2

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
	uint64_t saving; /* the most that removing it could save */
	double estimated; /* the share of its time that is from the samples of other threads */
};

/* Fills @best, in order, and returns how many there are. */
size_t pp_find_fixes(const struct pp_selection *selection, struct pp_fix best[PP_MAX_FIXES]);

const char *pp_fix_kind_name(enum pp_fix_kind kind);

#endif
