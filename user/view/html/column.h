/* SPDX-License-Identifier: GPL-2.0-only */
/* A column of integers for the HTML page, in a few bytes a row. html/profile.js reads it. */
#ifndef PP_VIEW_HTML_COLUMN_H
#define PP_VIEW_HTML_COLUMN_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeroes is an empty column. */
struct pp_column {
	GString *bytes;
	size_t rows;
	int64_t previous;
	bool delta;
};

void pp_column_add(struct pp_column *column, int64_t value);
/* For a column whose neighbours are close. Use only one of the two on a column. */
void pp_column_add_delta(struct pp_column *column, int64_t value);
/* Returns the column as a JSON object, and frees its rows. */
json_t *pp_column_json(struct pp_column *column);

#endif
