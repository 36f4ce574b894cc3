/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the very file behind a mapping, whatever has become of its name. */
#ifndef PP_STACK_ELF_LOCATE_H
#define PP_STACK_ELF_LOCATE_H

#include <sys/stat.h>

#include "stack/elf/image.h"
#include "stack/maps/access.h"
#include "stack/maps/mapping.h"

/* NULL if it is out of reach or not ELF. */
struct pp_image *pp_locate(const struct pp_mapping *mapping, const struct pp_access *access);
/* Whether a file was written after the moment @seen_ns. Never true if that is 0. */
bool pp_written_since(const struct stat *st, uint64_t seen_ns);

#endif
