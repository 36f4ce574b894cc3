/* SPDX-License-Identifier: GPL-2.0-only */
/* Selects a part of a profile, and sums it by stack. A NULL filter selects everything. */
#ifndef PP_ANALYSIS_FILTER_H
#define PP_ANALYSIS_FILTER_H

#include <glib.h>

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

/* The times that @filter selects, within the profile's. */
void pp_filter_window(const struct pp_profile *profile, const struct pp_filter *filter,
		      uint64_t *t0, uint64_t *t1);

/* Whether @filter selects @slice, whatever its time. */
bool pp_filter_accepts(const struct pp_filter *filter, const struct pp_slice *slice);

/* Whether @event is a sample or a wait, and @filter selects it or, for a wait, part of it. */
bool pp_filter_accepts_event(const struct pp_profile *profile, const struct pp_filter *filter,
			     const struct pp_event *event);

/* Gives the selected part of @slice in each metric. Returns false if there is none. */
bool pp_filter_weigh(const struct pp_profile *profile, const struct pp_filter *filter,
		     const struct pp_slice *slice, uint64_t ns[PP_METRICS]);

/* All that @filter selects, in each metric. */
void pp_filter_total(const struct pp_profile *profile, const struct pp_filter *filter,
		     uint64_t total[PP_METRICS]);

struct pp_stack_sum {
	const char *comm;
	const struct pp_stack *stack;
	uint64_t ns[PP_METRICS];
};

/* One struct pp_stack_sum for each thread name and stack, in order of first appearance. */
GArray *pp_sum_stacks(const struct pp_profile *profile, const struct pp_filter *filter);

#endif
