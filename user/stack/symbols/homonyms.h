/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names that are as short as they can be and still tell the functions of one binary apart: "run",
 * but "convert(int)" for an overload, and "init [net.c]" for one of several static functions.
 */
#ifndef PP_STACK_SYMBOLS_HOMONYMS_H
#define PP_STACK_SYMBOLS_HOMONYMS_H

#include "stack/symbols/demangle.h"
#include "stack/elf/symtab.h"

struct pp_homonyms;

/* All arguments must outlive the result. Nothing is read before a name needs it. */
struct pp_homonyms *pp_homonyms_new(const GArray *symbols, const GPtrArray *files);
void pp_homonyms_free(struct pp_homonyms *homonyms);
/* A .debug_str section, or NULL. It names the overloads that were inlined everywhere. */
void pp_homonyms_add_strings(struct pp_homonyms *homonyms, const Elf_Data *strings);

/* These return @out. @overloaded says that an overload without a linker's name is known. */
const char *pp_homonyms_symbol(struct pp_homonyms *homonyms, const struct pp_symbol *symbol,
			       bool overloaded, char out[PP_NAME_MAX]);
const char *pp_homonyms_inlined(struct pp_homonyms *homonyms, const char *name,
				char out[PP_NAME_MAX]);

#endif
