/* SPDX-License-Identifier: GPL-2.0-only */
/* The dynamic symbols of a file without section headers, found as the loader finds them. */
#ifndef PP_SYM_DYNAMIC_H
#define PP_SYM_DYNAMIC_H

#include "sym/image.h"

struct pp_dynamic_symbols {
	uint64_t offset, size; /* of the table in the file */
	const Elf_Data *strings;
};

bool pp_dynamic_symbols(struct pp_image *image, struct pp_dynamic_symbols *found);

#endif
