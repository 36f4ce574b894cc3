// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "cli/callgraph.h"
#include "cli/command.h"
#include "cli/select.h"

/* The layouts, the orders and the values, each as in its enum. */
static const char *const words[] = {
	"none",	  "graph",   "fractal", "flat",	 "folded",   "caller",
	"callee", "percent", "period",	"count", "function", NULL,
};

enum {
	FIRST_ORDER = PP_GRAPH_FOLDED + 1,
	FIRST_VALUE = FIRST_ORDER + 2,
	FIRST_KEY = FIRST_VALUE + 3,
};

/* Any beginning of a word will do. */
static const char *complete(const char *typed)
{
	for (const char *const *word = words; *word && *typed; word++)
		if (g_str_has_prefix(*word, typed))
			return *word;
	return typed;
}

/* As in "report -g old.data". */
static bool is_recording_name(const char *word)
{
	return !g_strv_contains(words, complete(word)) && g_file_test(word, G_FILE_TEST_EXISTS);
}

void pp_complete_graph_options(int argc, char **argv)
{
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		if (i + 1 < argc && argv[i + 1][0] != '-' && !is_recording_name(argv[i + 1]))
			continue;
		if (!strcmp(argv[i], "-g") || !strcmp(argv[i], "--call-graph"))
			argv[i] = (char *)"-ggraph";
		else if (!strcmp(argv[i], "-ng"))
			argv[i] = (char *)"-nggraph";
	}
}

static bool take_word(const char *typed, struct pp_graph_style *style)
{
	int chosen = pp_choose("call graph setting", complete(typed), words);

	if (chosen < 0)
		return false;
	if (chosen < FIRST_ORDER)
		style->layout = chosen;
	else if (chosen < FIRST_VALUE)
		style->order = PP_GRAPH_CALLER + chosen - FIRST_ORDER;
	else if (chosen < FIRST_KEY)
		style->value = chosen - FIRST_VALUE;
	return true;
}

static bool take_limit(const char *typed, struct pp_graph_style *style)
{
	if (pp_parse_count(typed, 0, UINT32_MAX, &style->max_branches))
		return true;
	pp_error("the second number of --call-graph is a count of branches, not '%s'", typed);
	return false;
}

bool pp_parse_graph_style(const char *text, struct pp_graph_style *style)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);
	bool ok = true, has_threshold = false;

	style->layout = PP_GRAPH_TREE;
	for (char **item = items; *item && ok; item++) {
		if (!*g_strstrip(*item))
			continue;
		if (!g_ascii_isdigit(**item) && **item != '.')
			ok = take_word(*item, style);
		else if (has_threshold)
			ok = take_limit(*item, style);
		else
			ok = has_threshold =
				pp_parse_percent("call-graph", *item, &style->threshold);
	}
	return ok;
}
