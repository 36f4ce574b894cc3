/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file's dynamic segment says, which is there even without section headers. */
#ifndef PP_STACK_ELF_DYNAMIC_H
#define PP_STACK_ELF_DYNAMIC_H

#include "stack/elf/image.h"

struct pp_dynamic_symbols {
	uint64_t offset, size; /* of the table in the file */
	const Elf_Data *strings;
};

bool pp_dynamic_symbols(struct pp_image *image, struct pp_dynamic_symbols *found);

/* Whether it is a program that brings its own C library. */
bool pp_is_static_program(struct pp_image *image);

#endif
