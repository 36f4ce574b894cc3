/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names that are as short as they can be and still tell the functions of one binary apart: "run",
 * but "convert(int)" for an overload, and "init [net.c]" for one of several static functions.
 */
#ifndef PP_STACK_SYMBOLS_UNIQUE_H
#define PP_STACK_SYMBOLS_UNIQUE_H

#include "stack/elf/symtab.h"
#include "stack/symbols/demangle.h"

struct pp_name_index;

/* All arguments must outlive the result. Nothing is read before a name needs it. */
struct pp_name_index *pp_name_index_new(const GArray *symbols, const GPtrArray *files);
void pp_name_index_free(struct pp_name_index *names);
/* A .debug_str section, or NULL. It names the overloads that were inlined everywhere. */
void pp_name_index_add_strings(struct pp_name_index *names, const Elf_Data *strings);

/* These return @out. @overloaded says that an overload without a linker's name is known. */
const char *pp_unique_symbol_name(struct pp_name_index *names, const struct pp_symbol *symbol,
				  bool overloaded, char out[PP_NAME_MAX]);
const char *pp_unique_inlined_name(struct pp_name_index *names, const char *name,
				   char out[PP_NAME_MAX]);

#endif
