/* SPDX-License-Identifier: GPL-2.0-only */
/* Text that comes from users and targets, and numbers as people type and read them. */
#ifndef PP_BASE_TEXT_H
#define PP_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Returns a copy of @text that is valid UTF-8 and safe on a terminal: control characters and stray
 * bytes are spelled \xNN. Free it with g_free().
 */
char *pp_text_printable(const char *text);

/* Whether @text starts with one of the NULL-terminated @prefixes. */
bool pp_text_has_prefix(const char *text, const char *const *prefixes);

/* Returns the entry of the NULL-terminated @words that @typed probably meant, or NULL. */
const char *pp_text_suggest(const char *typed, const char *const *words);

/*
 * Parses "1.5", "1.5s", "20 ms", "300us", "2min" and the like, in any locale. A bare number counts
 * units of @unit_ns. Returns false for anything else, negative times included.
 */
bool pp_parse_time(const char *text, uint64_t unit_ns, uint64_t *ns);

/* Parses a whole decimal number from @min to @max. */
bool pp_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *value);

struct pp_time_text {
	char s[24];
};

/* "1.23 s", "45.6 ms": three digits and a unit. Use it as pp_format_time(ns).s. */
struct pp_time_text pp_format_time(uint64_t ns);

#endif
