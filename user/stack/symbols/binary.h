/* SPDX-License-Identifier: GPL-2.0-only */
/* All that an executable or library and its debug files say about an address. */
#ifndef PP_STACK_SYMBOLS_BINARY_H
#define PP_STACK_SYMBOLS_BINARY_H

#include "stack/elf/debugfile.h"
#include "stack/symbols/inlines.h"
#include "stack/symbols/unique.h"
#include "stack/unwind/flow.h"

struct pp_binary {
	struct pp_image *image;
	struct pp_image *debug, *shared, *embedded; /* each may be NULL */
	Dwarf *dwarf, *shared_dwarf;
	GArray *symbols;
	GPtrArray *files; /* the names of the symbols' source files */
	struct pp_name_index *name_index;
	bool is_static;
	struct pp_cfi *cfi;
	struct pp_code *code;
	struct pp_inlines *inlines; /* NULL without DWARF */
	size_t bytes; /* roughly the memory in use */
};

struct pp_elf_function {
	uint64_t start; /* 0 if not even that is known */
	const struct pp_symbol *symbol; /* NULL if stripped */
	bool in_libc; /* of a static program */
};

/*
 * Takes over @image, reads all that will be needed and closes the files, all but @code.
 * DWARF is left out if it takes more than @dwarf_room bytes.
 */
struct pp_binary *pp_binary_load(struct pp_image *image, const struct pp_debug_search *search,
				 size_t dwarf_room);
void pp_binary_free(struct pp_binary *binary);

/* Frees the rules and the code that were read so far. */
void pp_binary_forget(struct pp_binary *binary);

/* Where the unwind tables do not cover @addr, these two want @binary->code to be open. */
struct pp_elf_function pp_binary_function(struct pp_binary *binary, uint64_t addr);
/* What a report calls @symbol. Returns @out. */
const char *pp_binary_symbol_name(struct pp_binary *binary, const struct pp_symbol *symbol,
				  char out[PP_NAME_MAX]);
/* See pp_flow_rule(). NULL if the code does not tell. */
const struct pp_rule *pp_binary_derive_rule(struct pp_binary *binary, uint64_t addr, bool returns);

#endif
