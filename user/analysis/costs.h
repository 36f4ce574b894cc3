/* SPDX-License-Identifier: GPL-2.0-only */
/* The run's own time by call, and its grouping into things that a person could fix. */
#ifndef PP_ANALYSIS_COSTS_H
#define PP_ANALYSIS_COSTS_H

#include "analysis/selection.h"

/* In place of a wait class. */
#define PP_COST_CODE PP_WAIT_CLASSES
#define PP_MAX_FIX_CALLERS 2

struct pp_cost {
	const char *comm;
	const struct pp_stack *site;
	const struct pp_stack *call; /* the library function that @site called, or NULL */
	uint64_t class;
	uint64_t critical;
	uint64_t weight; /* decides the groups and their order */
	uint64_t serial, estimated; /* parts of @weight */
	uint32_t id;
	bool spread; /* its function is one of many small ones in its program */
	bool taken; /* by a group */
};

struct pp_costs {
	GArray *items; /* struct pp_cost */
	uint32_t *ids; /* by activity of the graph: its item's, or 0 */
};

/* A function or a wait. The functions that are each a small part of their program are one group. */
struct pp_cost_group {
	GPtrArray *items;
	unsigned int callers; /* how many all of them share */
};

struct pp_costs pp_find_costs(const struct pp_selection *selection);
void pp_costs_free(const struct pp_costs *costs);

/* Takes the heaviest group of the items that are left. Its @items are NULL if there is none. */
struct pp_cost_group pp_take_costs(struct pp_costs *costs);

/* The innermost call that holds most of the group's weight, or NULL. */
const struct pp_stack *pp_common_caller(const struct pp_cost_group *group);

#endif
