/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that select a part of a recording. */
#ifndef PP_CLI_SELECT_H
#define PP_CLI_SELECT_H

#include "analysis/selection.h"

enum {
	PP_OPT_COMMS = 'c',
	PP_OPT_DSOS = 'd',
	PP_OPT_SYMBOLS = 'S',
	PP_OPT_TIME = 512,
	PP_OPT_PARALLELISM,
	PP_OPT_PID,
	PP_OPT_TID,
	PP_OPT_CLASS,
	PP_OPT_WHERE,
};

/* Rows for a command's table of options. */
/* clang-format off */
#define PP_SELECT_OPTIONS \
	{ PP_OPT_TIME, "time", "FROM,TO", "only this part: 1.5,2s or 10%,50%; either may be empty" }, \
	{ PP_OPT_PARALLELISM, "parallelism", "LEVELS", "only these levels: 1-2,8-; waits are at 0" }, \
	{ PP_OPT_COMMS, "comms", "NAMES", "only threads of these names" }, \
	{ PP_OPT_PID, "pid", "PIDS", "only these processes" }, \
	{ PP_OPT_TID, "tid", "TIDS", "only these threads" }, \
	{ PP_OPT_DSOS, "dsos", "NAMES", "only code in these files" }, \
	{ PP_OPT_SYMBOLS, "symbols", "NAMES", "only these functions" }, \
	{ PP_OPT_CLASS, "class", "CLASSES", "only waits of these classes" }, \
	{ PP_OPT_WHERE, "where", "NAME=VALUE", "only samples with this value; also <, <=, > and >=" }
/* clang-format on */

/* Start with all zero, and end with pp_filter_clear() on @filter. */
struct pp_filter_options {
	struct pp_filter filter;
	struct pp_moment {
		uint64_t ns;
		bool percent; /* @ns counts hundredths of the recording as if they were seconds */
		bool given;
	} from, to;
};

/* Takes one of the options above. Returns false after telling the user what is wrong with it. */
bool pp_take_filter_option(struct pp_filter_options *options, int key, const char *argument);

/* Completes the filter for @profile. Returns false after telling the user why it does not fit. */
bool pp_resolve_filter(struct pp_filter_options *options, const struct pp_profile *profile);

/* Parses "2.5" or "2.5%", in any locale. Returns false after telling the user what is wrong. */
bool pp_parse_percent(const char *option, const char *text, double *percent);

/* Warns that the filter left nothing of a profile that has something. */
void pp_warn_unmatched(const struct pp_profile *profile);

#endif
