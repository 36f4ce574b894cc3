/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a profile that a query is about. */
#ifndef PP_ANALYSIS_SELECTION_H
#define PP_ANALYSIS_SELECTION_H

#include "model/profile.h"

struct pp_value_range {
	char *typed; /* the user's name for it */
	const char *name; /* one of the profile's @value_names */
	uint64_t min, max;
	bool unknown; /* select the samples where it is unknown instead */
};

/* All zero selects everything. Lists end in NULL, and may be NULL. */
struct pp_filter {
	uint64_t from, to; /* since the profile's @t0; a @to of 0 is its end */
	bool by_level;
	uint8_t levels[PP_MAX_LEVEL / 8 + 1]; /* a bitmap; waits are at level 0 */
	uint32_t classes; /* a bitmap of wait classes; running code has none */
	char **comms, **dsos, **syms;
	GArray *pids, *tids; /* of uint32_t */
	struct pp_value_range values[PP_MAX_VALUES];
	uint32_t nr_values;
};

/* Frees the lists. */
void pp_filter_clear(struct pp_filter *filter);

struct pp_selection {
	const struct pp_profile *profile;
	const struct pp_tables *tables; /* the profile's */
	const struct pp_filter *filter; /* or NULL, for everything */
	uint64_t t0, t1;
	uint64_t total[PP_METRICS];
	uint64_t doubts[PP_DOUBTS][PP_METRICS]; /* how much of @total each touches */
};

/* The result refers to both arguments, and needs no freeing. */
struct pp_selection pp_select(const struct pp_profile *profile, const struct pp_filter *filter);

static inline uint64_t pp_selection_elapsed(const struct pp_selection *selection)
{
	return selection->t1 - selection->t0;
}

/* Gives the selected part of @slice in each metric. Returns false if there is none. */
bool pp_weigh(const struct pp_selection *selection, const struct pp_slice *slice,
	      uint64_t ns[PP_METRICS]);

/* Visits each slice that has a selected part, with that in the array @ns. */
#define pp_for_each_selected(slice, ns, selection)     \
	pp_for_each_slice(slice, (selection)->profile) \
		if (!pp_weigh(selection, slice, ns)) { \
		} else

/* The samples, and the waits with a selected part, in order of time: struct pp_event. */
GPtrArray *pp_selected_events(const struct pp_selection *selection);

struct pp_stack_sum {
	const char *comm;
	const struct pp_stack *stack;
	uint64_t ns[PP_METRICS];
};

/* One struct pp_stack_sum for each thread name and stack, in order of first appearance. */
GArray *pp_sum_stacks(const struct pp_selection *selection);

#endif
