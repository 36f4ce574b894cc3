/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A row's call chains, by name. Sorted, they can be divided into branches one level at a time, so
 * only what is shown is ever grouped. A struct pp_tree would take twenty times the memory.
 */
#ifndef PP_ANALYSIS_CHAINS_H
#define PP_ANALYSIS_CHAINS_H

#include "analysis/rows.h"

struct pp_chain {
	const char **names; /* ends in NULL */
	uint64_t ns, samples;
};

/* Neighbouring chains that begin alike. */
struct pp_branch {
	const struct pp_chain *first, *end;
	uint64_t ns, samples;
};

/*
 * struct pp_chain, in order of their names. Each has the row's function and its callers, or else
 * its @callees, cut to the innermost @max_frames. @inward puts callers first.
 */
GArray *pp_row_chains(const struct pp_row *row, bool inward, bool callees, uint64_t max_frames);

/* struct pp_branch, the largest first: by the names at @depth, or by all if that is negative. */
GArray *pp_branch_divide(const struct pp_branch *whole, int depth);

#endif
