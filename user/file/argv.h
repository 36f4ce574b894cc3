/* SPDX-License-Identifier: GPL-2.0-only */
/* How much of a command line a recording keeps and an output shows. It may hold secrets. */
#ifndef PP_FILE_ARGV_H
#define PP_FILE_ARGV_H

#include "file/records.h"

enum pp_argv {
	PP_ARGV_SAFE,
	PP_ARGV_FULL,
	PP_ARGV_NONE,
	PP_ARGV_MODES
};

/* Indexed by mode, and NULL-terminated. */
extern const char *const pp_argv_names[PP_ARGV_MODES + 1];

#define PP_ARGV_MASK "***"

/*
 * Joins @argv with spaces. It keeps the program, the names of options and the names of files that
 * exist now, and has PP_ARGV_MASK for all else. Free the result with g_free().
 */
char *pp_argv_safe(char *const *argv);

/*
 * Sets what a recording keeps of a command. On entry @start's target is the result of
 * pp_argv_safe(), and @typed is the whole line, or NULL if the target is no command.
 */
void pp_argv_keep(struct pp_start *start, const char *typed, enum pp_argv mode);

/* The name of @start's target for an output. Free it with g_free(). */
char *pp_argv_show(const struct pp_start *start, enum pp_argv mode);

/*
 * The typed command is an extended attribute of the recording, so that a copy that is sent to
 * somebody does not hold it. @time is that of START. Without room for it nothing is stored.
 */
void pp_argv_attach(int fd, uint64_t time, const char *typed);
/* Returns what was attached, for g_free(), or NULL. */
char *pp_argv_attached(int fd, uint64_t time);

#endif
