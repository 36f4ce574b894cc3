// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "file/argv.h"

#define ATTRIBUTE "user.parprof.command"
#define NO_COMMAND "a command"
#define MAX_OPTION_NAME 48

const char *const pp_argv_names[PP_ARGV_MODES + 1] = { "safe", "full", "none" };

static bool exists(const char *path)
{
	struct stat st;

	return !lstat(path, &st);
}

static bool is_program(const char *word)
{
	g_autofree char *path = g_find_program_in_path(word);

	return path;
}

static bool is_assignment(const char *word)
{
	return *word != '-' && strchr(word, '=');
}

/*
 * How many bytes of @word name an option, with any "=". After a single dash that is one letter,
 * since -pSECRET looks like any other group of options.
 */
static size_t option_length(const char *word)
{
	size_t length = 2;

	if (word[0] != '-')
		return 0;
	if (word[1] != '-')
		return g_ascii_isalpha(word[1]) ? 2 : 0;
	if (!g_ascii_isalpha(word[2]))
		return 0;
	length += strspn(word + 2, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
	if (length > MAX_OPTION_NAME || (word[length] && word[length] != '='))
		return 0;
	return length + !!word[length];
}

/* Appends the first @harmless bytes of @word, and the rest if that names a file. */
static void append_word(GString *line, const char *word, size_t harmless)
{
	const char *rest = word + harmless;

	if (!*rest || !strcmp(rest, "-") || exists(word) || exists(rest)) {
		g_string_append(line, word);
	} else {
		g_string_append_len(line, word, harmless);
		g_string_append(line, PP_ARGV_MASK);
	}
}

char *pp_argv_safe(char *const *argv)
{
	GString *line = g_string_new(NULL);
	bool operands = false; /* after "--", a dash starts no option */
	bool may_run = true; /* a program here is one that a wrapper such as env runs */

	for (char *const *at = argv; *at; at++) {
		const char *word = *at;

		if (at != argv)
			g_string_append_c(line, ' ');
		if ((at == argv && !is_assignment(word)) || (may_run && is_program(word))) {
			g_string_append(line, word);
			operands = false;
		} else if (!strcmp(word, "--")) {
			g_string_append(line, word);
			operands = true;
			may_run = true;
		} else {
			append_word(line, word, operands ? 0 : option_length(word));
			may_run &= is_assignment(word);
		}
	}
	return g_string_free(line, FALSE);
}

void pp_argv_keep(struct pp_start *start, const char *typed, enum pp_argv mode)
{
	if (!typed)
		return;
	if (mode == PP_ARGV_NONE)
		start->target = NO_COMMAND;
	start->safe_target = start->target;
	if (mode == PP_ARGV_FULL)
		start->target = typed;
	else if (mode == PP_ARGV_SAFE)
		start->typed = typed;
}

/* Whatever perf's target was, its file has only a command line to name it by. */
static bool is_command_line(const struct pp_start *start)
{
	return start->target_kind == PP_TARGET_COMMAND || !strcmp(start->source, "perf.data");
}

char *pp_argv_show(const struct pp_start *start, enum pp_argv mode)
{
	g_auto(GStrv) words = NULL;

	if (mode == PP_ARGV_FULL || !is_command_line(start))
		return g_strdup(start->target);
	if (mode == PP_ARGV_NONE)
		return g_strdup(NO_COMMAND);
	if (*start->safe_target)
		return g_strdup(start->safe_target);
	/* The producer judged nothing, and kept no bounds between arguments. */
	words = g_strsplit_set(start->target, " \t\n", -1);
	return pp_argv_safe(words);
}

/* A file that is overwritten keeps its attributes, so the value says which recording it is for. */
void pp_argv_attach(int fd, uint64_t time, const char *typed)
{
	g_autofree char *value = g_strdup_printf("%" PRIu64 " %s", time, typed);

	fsetxattr(fd, ATTRIBUTE, value, strlen(value), 0);
}

char *pp_argv_attached(int fd, uint64_t time)
{
	g_autofree char *prefix = g_strdup_printf("%" PRIu64 " ", time);
	g_autofree char *value = g_malloc0(XATTR_SIZE_MAX + 1);

	if (fgetxattr(fd, ATTRIBUTE, value, XATTR_SIZE_MAX) < 0 || !g_str_has_prefix(value, prefix))
		return NULL;
	return g_strdup(value + strlen(prefix));
}
