/* SPDX-License-Identifier: GPL-2.0-only */
/* How a command joins the tool, and reads its options. */
#ifndef PP_CLI_COMMAND_H
#define PP_CLI_COMMAND_H

#include <getopt.h>
#include <stdbool.h>

#include "base/diag.h"

#define PP_DEFAULT_FILE "parprof.data"

enum pp_exit_status {
	PP_OK = 0,
	PP_FAILED = 1,
	PP_BAD_USAGE = 2,
	PP_RUNNER_FAILED = 125, /* the lower ones belong to the command that was run */
};

struct pp_option {
	int key; /* the short option, or 256 and up if there is none */
	const char *name;
	const char *argument; /* its name in the help, or NULL if the option takes none */
	const char *help;
};

struct pp_command {
	const char *name;
	const char *summary; /* one line */
	const char *usage; /* what follows "parprof NAME" */
	const char *examples; /* whole lines, indented by two spaces */
	const struct pp_option *options; /* ends with an empty one */
	bool runs_command; /* options end at the first operand; bad usage is PP_RUNNER_FAILED */
	/* argv[0] is the name. Returns the exit status. */
	int (*run)(const struct pp_command *command, int argc, char **argv);
};

#define PP_COMMAND(command)                                     \
	static const struct pp_command *const command##_pointer \
		__attribute__((used, section("pp_commands"))) = &(command)

/*
 * Returns the key of the next option, with its argument in optarg, or -1 at the operands, which
 * start at optind. Exits after --help and after an unknown or incomplete option.
 */
int pp_next_option(const struct pp_command *command, int argc, char **argv);

/* Reports bad usage, and returns the exit status for it. */
int pp_usage_error(const struct pp_command *command, const char *fmt, ...) PP_PRINTF(2, 3);

/*
 * Returns the index of @typed in the NULL-terminated @choices. Otherwise reports an unknown @what,
 * with a suggestion, and returns -1.
 */
int pp_choose(const char *what, const char *typed, const char *const *choices);

#endif
