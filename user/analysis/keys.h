/* SPDX-License-Identifier: GPL-2.0-only */
/* The sort keys: what a row of the report can be named by. */
#ifndef PP_ANALYSIS_KEYS_H
#define PP_ANALYSIS_KEYS_H

#include "model/profile.h"

/* A key's value in a row. A number has no @text; where the key does not apply, @text is "". */
struct pp_cell {
	const char *text; /* equal texts of one key have equal pointers */
	uint64_t number;
};

/* It has one of the two functions, or neither if it is a named value of the samples. */
struct pp_key {
	const char *name;
	struct pp_cell (*of_slice)(const struct pp_profile *profile, const struct pp_slice *slice);
	/* For a key that --children applies to each frame of the stack. */
	struct pp_cell (*of_frame)(const struct pp_frame *frame);
	bool optional; /* "" means that there is none, and is not a name */
	bool address; /* its numbers are shown in hexadecimal */
	const char *aliases[4];
};

/* The keys' names, then the recording's named values unless @tables is NULL. For g_free(). */
const char **pp_key_names(const struct pp_tables *tables);

/* Finds the key with this name or alias. Returns false if there is none. */
bool pp_key_find(const struct pp_tables *tables, const char *name, struct pp_key *key);

/* The key's value for @slice; nothing yet if it is a key of frames. */
struct pp_cell pp_key_cell(const struct pp_key *key, const struct pp_profile *profile,
			   const struct pp_slice *slice);

#endif
