/* SPDX-License-Identifier: GPL-2.0-only */
/* What the commands that read a recording have in common. */
#ifndef PP_CLI_LOAD_H
#define PP_CLI_LOAD_H

#include <stdio.h>

#include "analysis/selection.h"
#include "cli/command.h"
#include "file/argv.h"

/* In place of an enum pp_argv: the typed command from the user's own file, and otherwise safe. */
#define PP_ARGV_OWN PP_ARGV_MODES

/*
 * Settles which file to read once the options are done: @path from -i, the one operand, or the
 * default. Returns false after telling the user that there are several.
 */
bool pp_choose_input(const struct pp_command *command, int argc, char **argv, const char **path);

/*
 * Reads a recording or a perf.data file; "-" is standard input. Returns NULL after telling the
 * user why not. The profile holds only as much of the command line as @shown allows, so no view
 * can give more away. Free the result with pp_profile_free().
 */
const struct pp_profile *pp_load(const char *path, enum pp_argv shown);

/* Returns false, after telling the user, if the recording's source cannot give @metric. */
bool pp_check_metric(const struct pp_profile *profile, enum pp_metric metric);

/* Prints the warnings on standard error, for outputs that have no place for them. */
void pp_print_warnings(const struct pp_selection *selection, enum pp_metric metric);

/* Prints the one-line verdict and the warnings of the recording at @path on standard error. */
void pp_print_summary(const char *path);

/* Flushes @out, and returns the exit status: PP_FAILED, with a message, if a write failed. */
int pp_finish_output(FILE *out);

#endif
