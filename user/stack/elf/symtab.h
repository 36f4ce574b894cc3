/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions by address. The table does not own their names. */
#ifndef PP_STACK_ELF_SYMTAB_H
#define PP_STACK_ELF_SYMTAB_H

#include "stack/elf/image.h"

enum pp_binding {
	PP_BIND_GLOBAL,
	PP_BIND_WEAK,
	PP_BIND_LOCAL,
};

struct pp_symbol {
	uint64_t start;
	const char *name; /* NULL marks the end of the function before */
	uint32_t size; /* 0 if unknown */
	uint32_t binding : 2; /* enum pp_binding */
	uint32_t in_libc : 1; /* of a static program */
	uint32_t file : 29; /* of a local symbol: 1 + the index of its source file's name, or 0 */
};

GArray *pp_symtab_new(void);
/*
 * Adds the functions of the section @name, if @image is not NULL and has it, and to @files the
 * names of their source files.
 */
void pp_symtab_add_section(GArray *table, GPtrArray *files, const struct pp_image *image,
			   const char *name);
/* The same for the dynamic symbols of a file that has no section headers. */
void pp_symtab_add_dynamic(GArray *table, GPtrArray *files, struct pp_image *image);
/* Sorts, and keeps the best-known name of each address. Must precede any search. */
void pp_symtab_finish(GArray *table);
/* The last symbol at or below @addr, whatever its size. */
const struct pp_symbol *pp_symtab_floor(const GArray *table, uint64_t addr);
/* The symbol after @symbol, the first one if that is NULL, or NULL at the end. */
const struct pp_symbol *pp_symtab_next(const GArray *table, const struct pp_symbol *symbol);

#endif
