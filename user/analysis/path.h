/* SPDX-License-Identifier: GPL-2.0-only */
/* The critical path in few enough steps for a person to read. */
#ifndef PP_ANALYSIS_PATH_H
#define PP_ANALYSIS_PATH_H

#include "analysis/selection.h"

struct pp_path_step {
	uint64_t t0, t1;
	const struct pp_thread *thread; /* of its first segment */
	size_t nr_segments;
	const struct pp_slice *main; /* stands for the activity that took most of it, or NULL */
};

/*
 * struct pp_path_step, which cover the selection's time. Neighbouring segments that are each under
 * @percent of that time make one step.
 */
GArray *pp_path_steps(const struct pp_selection *selection, double percent);

#endif
