// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define MAX_WORD 48

/* Direction overrides and line separators rearrange a line as surely as escape codes do. */
static bool moves_the_cursor(gunichar c)
{
	return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *pp_text_printable(const char *text)
{
	GString *out = g_string_sized_new(strlen(text));

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (c >= (gunichar)-2 || moves_the_cursor(c)) {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		} else {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		}
	}
	return g_string_free(out, FALSE);
}

/* The edit distance, with a swap of neighbours as one edit. */
static unsigned int distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	unsigned int d[MAX_WORD + 1][MAX_WORD + 1] = {};

	if (rows > MAX_WORD || columns > MAX_WORD)
		return UINT_MAX;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			d[i][j] = d[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != b[j - 1]);
			d[i][j] = MIN(d[i][j], MIN(d[i - 1][j], d[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
		}
	}
	return d[rows][columns];
}

const char *pp_text_suggest(const char *typed, const char *const *words)
{
	unsigned int least = strlen(typed) > 4 ? 3 : 2;
	const char *best = NULL;

	for (; *words; words++) {
		unsigned int edits = distance(typed, *words);

		if (strlen(typed) > 2 &&
		    (g_str_has_prefix(*words, typed) || g_str_has_prefix(typed, *words)))
			edits = MIN(edits, 1);
		if (edits < least) {
			least = edits;
			best = *words;
		}
	}
	return best;
}

static uint64_t unit_by_name(const char *name)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "nsec", 1 },
		{ "us", PP_USEC },
		{ "usec", PP_USEC },
		{ "µs", PP_USEC },
		{ "μs", PP_USEC },
		{ "ms", PP_MSEC },
		{ "msec", PP_MSEC },
		{ "s", PP_SEC },
		{ "sec", PP_SEC },
		{ "m", 60 * PP_SEC },
		{ "min", 60 * PP_SEC },
		{ "h", 3600 * PP_SEC },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (!g_ascii_strcasecmp(name, units[i].name))
			return units[i].ns;
	return 0;
}

bool pp_parse_time(const char *text, uint64_t unit_ns, uint64_t *ns)
{
	g_autofree char *copy = g_strstrip(g_strdup(text));
	size_t digits = strspn(copy, "0123456789.");
	const char *unit = copy + digits + strspn(copy + digits, " ");
	double value;
	char *end;

	if (*unit)
		unit_ns = unit_by_name(unit);
	copy[digits] = '\0';
	value = g_ascii_strtod(copy, &end) * unit_ns;
	if (!digits || *end || !unit_ns || value >= 0x1p63)
		return false;
	*ns = (uint64_t)(2 * value + 1) / 2;
	return true;
}

bool pp_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	g_autofree char *copy = g_strstrip(g_strdup(text));

	return g_ascii_string_to_unsigned(copy, 10, min, max, value, NULL);
}

struct pp_time_text pp_format_time(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct pp_time_text text;
	double value = ns;
	size_t unit = 0;
	char number[16];

	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;
	if (!unit || value >= 99.95)
		g_ascii_formatd(number, sizeof(number), "%.0f", value);
	else
		g_ascii_formatd(number, sizeof(number), value >= 9.995 ? "%.1f" : "%.2f", value);
	snprintf(text.s, sizeof(text.s), "%s %s", number, units[unit]);
	return text;
}

bool pp_text_has_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}
