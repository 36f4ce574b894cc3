/* SPDX-License-Identifier: GPL-2.0-only */
/* A profile as a table: one row for each combination of the sort keys' values. */
#ifndef PP_ANALYSIS_ROWS_H
#define PP_ANALYSIS_ROWS_H

#include "analysis/keys.h"
#include "analysis/selection.h"

#define PP_MAX_KEYS 8

struct pp_query {
	struct pp_key keys[PP_MAX_KEYS];
	size_t nr_keys;
	enum pp_metric metric; /* to order by */
	bool children; /* also count what each function calls */
	bool hierarchy; /* one level for each key; not with @children */
	bool stacks; /* keep each row's stacks */
};

/* A stack that gave time to a row. */
struct pp_row_stack {
	const struct pp_stack *leaf;
	const struct pp_stack *function; /* where in it the row's function is */
	uint64_t ns; /* in the query's metric */
	uint64_t samples;
};

struct pp_row {
	struct pp_cell cells[PP_MAX_KEYS]; /* in a hierarchy, valid up to @depth */
	uint64_t self[PP_METRICS];
	uint64_t total[PP_METRICS]; /* with callees if the query asks for them, else @self */
	uint64_t waits[PP_WAIT_CLASSES]; /* each wait's part of @self, in the query's metric */
	uint64_t estimated; /* how much of @total, likewise, is from the samples of other threads */
	uint64_t samples; /* on-CPU, within @self */
	GArray *stacks; /* struct pp_row_stack, or NULL; in a hierarchy only the last level has them */
	uint32_t depth;
	uint32_t mark; /* private */
};

/* struct pp_row, the largest first. In a hierarchy each row is followed by its parts. */
GArray *pp_rows(const struct pp_selection *selection, const struct pp_query *query);

#endif
