/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Code of a file that a process has replaced with other memory, as servers do to run it from huge
 * pages. That memory gets the file's names only where it is seen to hold the file's bytes.
 */
#ifndef PP_STACK_SPACE_MOVED_H
#define PP_STACK_SPACE_MOVED_H

#include "stack/maps/procfs.h"
#include "stack/space/object.h"

struct pp_ranges *pp_moved_new(void);
/* Other memory covers @file, which is a range of an object. */
void pp_moved_add(struct pp_ranges *moved, const struct pp_range *file);
/* Adds the place of the code of @object, going by another @region of the same file. */
void pp_moved_add_beside(struct pp_ranges *moved, struct pp_object *object,
			 const struct pp_region *region, const struct pp_access *access);
/* The object's range, if the function at @addr is a true copy, as of @time or later. */
const struct pp_range *pp_moved_find(struct pp_ranges *moved, uint64_t addr, uint64_t time,
				     const struct pp_access *access);

#endif
