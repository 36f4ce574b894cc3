/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds what was stripped from a binary. Each function returns NULL if there is nothing. */
#ifndef PP_STACK_ELF_DEBUGFILE_H
#define PP_STACK_ELF_DEBUGFILE_H

#include "stack/elf/debuginfod.h"
#include "stack/elf/image.h"
#include "stack/maps/access.h"

struct pp_debug_search {
	const char *path; /* of the binary */
	const struct pp_access *access;
	struct pp_debuginfod *servers; /* or NULL */
	struct pp_download **download; /* set if a file is still on its way; may be NULL */
};

/* The separate debug file: by build id, then by .gnu_debuglink, then from a server. */
struct pp_image *pp_debugfile_find(const struct pp_debug_search *search,
				   const struct pp_image *binary);
/* The file into which dwz moved the DWARF that @debug shares with others. */
struct pp_image *pp_debugfile_shared(const struct pp_debug_search *search,
				     const struct pp_image *debug);
/* MiniDebugInfo: a compressed symbol table inside the binary. */
struct pp_image *pp_debugfile_embedded(const struct pp_image *binary);

#endif
