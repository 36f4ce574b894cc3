/* SPDX-License-Identifier: GPL-2.0-only */
/* All that an executable or library and its debug files say about an address. */
#ifndef PP_SYM_BINARY_H
#define PP_SYM_BINARY_H

#include "sym/cfi.h"
#include "sym/debugfile.h"
#include "sym/inlines.h"

struct pp_binary {
	struct pp_image *image;
	struct pp_image *debug, *shared, *embedded; /* each may be NULL */
	Dwarf *dwarf, *shared_dwarf;
	GArray *symbols;
	struct pp_cfi *cfi;
	struct pp_inlines *inlines; /* NULL without DWARF */
	size_t bytes; /* roughly the memory in use */
};

struct pp_function {
	uint64_t start; /* 0 if not even that is known */
	const char *name; /* mangled; NULL if stripped */
};

/*
 * Takes over @image, reads all that will be needed and closes the files. DWARF is left out if it
 * takes more than @dwarf_room bytes.
 */
struct pp_binary *pp_binary_load(struct pp_image *image, const struct pp_debug_search *search,
				 size_t dwarf_room);
void pp_binary_free(struct pp_binary *binary);

/* @has_rule says whether the unwind tables cover @addr. */
struct pp_function pp_binary_function(struct pp_binary *binary, uint64_t addr, bool has_rule);

#endif
