// SPDX-License-Identifier: GPL-2.0-only
/* Finds the command and runs it. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/progress.h"
#include "cli/command.h"
#include "record/run.h"

extern const struct pp_command *const __start_pp_commands[] __attribute__((weak));
extern const struct pp_command *const __stop_pp_commands[] __attribute__((weak));

static void print_help(FILE *out, size_t count)
{
	fputs("Usage: parprof COMMAND [OPTION]...\n\n"
	      "Shows where a program's elapsed time went, and what to fix first.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "  %-8s %s\n", __start_pp_commands[i]->name,
			__start_pp_commands[i]->summary);
	fputs("\nExamples:\n"
	      "  parprof record -- make -j8\n"
	      "  parprof report\n\n"
	      "'parprof COMMAND --help' lists a command's options. "
	      "'parprof --version' prints the version.\n",
	      out);
}

static int dispatch(int argc, char **argv)
{
	size_t count = __stop_pp_commands - __start_pp_commands;
	const char **names = g_newa(const char *, count + 1);
	int index;

	if (!argc) {
		print_help(stderr, count);
		return PP_BAD_USAGE;
	}
	if (!strcmp(argv[0], "help") && argc > 1) {
		argv[0] = argv[1];
		argv[1] = "--help";
	}
	if (g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, argv[0])) {
		print_help(stdout, count);
		return PP_OK;
	}
	if (g_strv_contains((const char *[]){ "version", "--version", "-v", NULL }, argv[0])) {
		puts("parprof " PP_VERSION);
		return PP_OK;
	}
	for (size_t i = 0; i < count; i++)
		names[i] = __start_pp_commands[i]->name;
	names[count] = NULL;
	index = pp_choose("command", argv[0], names);
	if (index < 0)
		return PP_BAD_USAGE;
	return __start_pp_commands[index]->run(__start_pp_commands[index], argc, argv);
}

/*
 * A file of ours would take the number of a closed stream, and receive our messages. What holds
 * the number instead can be neither read nor written, and a command that we run finds it closed.
 */
static void hold_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int main(int argc, char **argv)
{
	int status;

	hold_closed_streams();
	status = dispatch(argc - 1, argv + 1);
	pp_progress_clear();
	/* A reader that has seen enough, such as head, is no failure. */
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && !status) {
		pp_error("cannot write to standard output: %m");
		return PP_FAILED;
	}
	if (status > PP_DIE_OF_SIGNAL)
		pp_signals_die_of(status - PP_DIE_OF_SIGNAL);
	return status;
}
