/* SPDX-License-Identifier: GPL-2.0-only */
/* The critical path's time by call, for fixes.c to choose from. */
#ifndef PP_ANALYSIS_COSTS_H
#define PP_ANALYSIS_COSTS_H

#include "analysis/selection.h"

/* In place of a wait class. */
#define PP_COST_CODE PP_WAIT_CLASSES

struct pp_weight {
	uint64_t ns; /* on the critical path, or on a CPU if there is no path */
	uint64_t running, serial, estimated; /* parts of @ns */
	uint64_t final; /* of the run's last thread, on the path or not */
};

struct pp_cost {
	const char *comm;
	const struct pp_stack *site;
	const struct pp_stack *call; /* the library function that @site called, or NULL */
	uint64_t class;
	struct pp_weight weight;
	bool spread; /* its function is one of many small ones in its program */
	bool taken; /* by a fix */
};

struct pp_costs {
	GArray *items; /* struct pp_cost */
	uint64_t queued, stalled; /* the path's waits for a CPU, and how much of that nothing ran */
	uint64_t final_work; /* what the last thread did that did not depend on another */
};

/* Free the result's @items. */
struct pp_costs pp_find_costs(const struct pp_selection *selection);

#endif
