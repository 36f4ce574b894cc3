// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "view/print.h"

static void print_safely(FILE *out, const char *fmt, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(fmt, args), *printable = NULL;
	bool ends_line = g_str_has_suffix(fmt, "\n");

	if (ends_line)
		text[strlen(text) - 1] = '\0';
	printable = pp_text_printable(text);
	fputs(printable, out);
	if (ends_line)
		fputc('\n', out);
}

void pp_print(FILE *out, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_safely(out, fmt, args);
	va_end(args);
}

void pp_print_heading(FILE *out, const char *fmt, ...)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
	bool bold = isatty(fileno(out)) && !(no_color && *no_color) && term &&
		    strcmp(term, "dumb") != 0;
	va_list args;

	fputs(bold ? "\n\033[1m" : "\n", out);
	va_start(args, fmt);
	print_safely(out, fmt, args);
	va_end(args);
	fputs(bold ? "\033[0m\n" : "\n", out);
}

unsigned int pp_print_width(const char *text)
{
	g_autofree char *printable = pp_text_printable(text);
	unsigned int width = 0;

	for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);

		width += g_unichar_iswide(c) ? 2 : !g_unichar_iszerowidth(c);
	}
	return width;
}
