/* SPDX-License-Identifier: GPL-2.0-only */
/* A profile as a table: one row for each combination of the sort keys' values. */
#ifndef PP_ANALYSIS_ROWS_H
#define PP_ANALYSIS_ROWS_H

#include "analysis/filter.h"

#define PP_MAX_KEYS 8

enum pp_key_kind {
	PP_KEY_COMM,
	PP_KEY_PID,
	PP_KEY_TID,
	PP_KEY_DSO,
	PP_KEY_SYM,
	PP_KEY_PARALLELISM,
	PP_KEY_CLASS,
	PP_KEY_CGROUP,
	PP_KEY_WAKER,
	PP_KEY_LOCK,
	PP_KEY_VALUE, /* a named value of the samples */
};

/* Indexed by kind up to PP_KEY_VALUE, where it is NULL. */
extern const char *const pp_key_names[PP_KEY_VALUE + 1];

struct pp_key {
	enum pp_key_kind kind;
	const char *name; /* for PP_KEY_VALUE, one of the profile's @value_names */
};

struct pp_query {
	const struct pp_filter *filter;
	struct pp_key keys[PP_MAX_KEYS];
	size_t nr_keys;
	enum pp_metric metric; /* to order by */
	bool children; /* also count what each function calls */
	bool hierarchy; /* one level for each key; not with @children */
	bool chains; /* keep each row's stacks */
};

/* A key's value in a row. A number has no @text; where the key does not apply, @text is "". */
struct pp_cell {
	const char *text;
	uint64_t number;
};

/* A stack that gave time to a row. */
struct pp_chain {
	const struct pp_stack *leaf;
	const struct pp_stack *function; /* where in it the row's function is */
	uint64_t ns; /* in the query's metric */
	uint64_t samples;
};

struct pp_row {
	struct pp_cell cells[PP_MAX_KEYS]; /* in a hierarchy, valid up to @depth */
	uint64_t self[PP_METRICS];
	uint64_t total[PP_METRICS]; /* with callees if the query asks for them, else @self */
	uint64_t
		waits[PP_WAIT_CLASSES]; /* how much of @self, in the query's metric, is each wait */
	uint64_t estimated; /* how much of @total, likewise, is from the samples of other threads */
	uint64_t samples; /* on-CPU, within @self */
	GArray *chains; /* struct pp_chain, or NULL; in a hierarchy only the last level has them */
	uint32_t depth;
	uint32_t mark; /* private */
};

/* struct pp_row, the largest first. In a hierarchy each row is followed by its parts. */
GArray *pp_rows(const struct pp_profile *profile, const struct pp_query *query);

#endif
