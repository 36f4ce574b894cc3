// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"

#define MAX_OPTIONS 64
#define HELP_COLUMN 28

static const struct pp_option help_option = { 'h', "help", NULL, "show this help" };

static void print_option(const struct pp_option *option)
{
	int width = option->key < 256 ? printf("  -%c, ", option->key) : printf("      ");

	width += printf("--%s %s", option->name, option->argument ?: "");
	if (width >= HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_help(const struct pp_command *command)
{
	printf("Usage: parprof %s %s\n\n%c%s.\n\nOptions:\n", command->name, command->usage,
	       g_ascii_toupper(command->summary[0]), command->summary + 1);
	for (const struct pp_option *option = command->options; option->name; option++)
		print_option(option);
	print_option(&help_option);
	printf("\nExamples:\n%s", command->examples);
}

int pp_usage_error(const struct pp_command *command, const char *fmt, ...)
{
	g_autofree char *message = NULL;
	va_list args;

	va_start(args, fmt);
	message = g_strdup_vprintf(fmt, args);
	va_end(args);
	pp_error("%s%s see 'parprof %s --help'", message, g_str_has_suffix(message, "?") ? "" : ";",
		 command->name);
	return command->runs_command ? PP_RUNNER_FAILED : PP_BAD_USAGE;
}

static int unknown_option(const struct pp_command *command, const char *argument)
{
	g_autofree char *typed = g_strndup(argument, strcspn(argument, "="));
	const char *names[MAX_OPTIONS + 1] = {}, *meant;

	if (!g_str_has_prefix(typed, "--"))
		return pp_usage_error(command, "unknown option '-%c'", optopt);
	if (optopt)
		return pp_usage_error(command, "%s takes no value", typed);
	for (int i = 0; command->options[i].name; i++)
		names[i] = command->options[i].name;
	meant = pp_text_suggest(typed + 2, names);
	if (meant)
		return pp_usage_error(command, "unknown option '%s'; did you mean '--%s'?", typed,
				      meant);
	return pp_usage_error(command, "unknown option '%s'", typed);
}

int pp_next_option(const struct pp_command *command, int argc, char **argv)
{
	struct option longs[MAX_OPTIONS + 2] = { { help_option.name, .val = help_option.key } };
	g_autoptr(GString) shorts = g_string_new(command->runs_command ? "+:h" : ":h");
	int key;

	for (int i = 0; command->options[i].name; i++) {
		const struct pp_option *option = &command->options[i];

		g_assert(i < MAX_OPTIONS);
		longs[i + 1] =
			(struct option){ option->name, !!option->argument, NULL, option->key };
		if (option->key < 256)
			g_string_append_printf(shorts, option->argument ? "%c:" : "%c",
					       option->key);
	}
	key = getopt_long(argc, argv, shorts->str, longs, NULL);
	switch (key) {
	case 'h':
		print_help(command);
		exit(PP_OK);
	case ':':
		exit(pp_usage_error(command, "%s needs a value", argv[optind - 1]));
	case '?':
		exit(unknown_option(command, argv[optind - 1]));
	default:
		return key;
	}
}

int pp_choose(const char *what, const char *typed, const char *const *choices)
{
	const char *meant = pp_text_suggest(typed, choices);
	g_autofree char *all = g_strjoinv(", ", (char **)choices);

	for (int i = 0; choices[i]; i++)
		if (!strcmp(typed, choices[i]))
			return i;
	if (meant)
		pp_error("unknown %s '%s'; did you mean '%s'? The choices are %s", what, typed,
			 meant, all);
	else
		pp_error("unknown %s '%s'; the choices are %s", what, typed, all);
	return -1;
}
