/* SPDX-License-Identifier: GPL-2.0-only */
/* One address space: what it maps, whose it is, and what its JIT compiler has named. */
#ifndef PP_STACK_MAPS_PROCESS_H
#define PP_STACK_MAPS_PROCESS_H

#include "stack/runtime/jit/jit.h"
#include "stack/maps/object.h"
#include "stack/maps/procfs.h"

struct pp_process {
	struct pp_resolver *resolver;
	struct pp_access access;
	bool identified; /* since the last exec */
	bool owner_reported; /* so a change will be too */

	struct pp_ranges *maps; /* of objects; the origin is where the file's byte 0 would be */
	struct pp_ranges *moved; /* see moved.h; or NULL */
	uint64_t program; /* the address of the first mapping */
	uint64_t generated; /* when it last mapped code that is in no ELF file, or 0 */
	struct pp_jit *jit;

	/* For scan.c. */
	bool followed; /* we saw its start, or have scanned it */
	uint64_t synced; /* up to then, no mapping is missing for having been lost */
	uint64_t lost_until;
	uint64_t polled;
	struct pp_ranges *doubtful; /* where @maps may be wrong until the origin, a time; or NULL */
	GHashTable
		*unheard; /* by start: when /proc showed a mapping that nobody reported; or NULL */
};

/* A copy of @parent, or an empty one if that is NULL. @started is 0 if it is not new. */
struct pp_process *pp_process_new(struct pp_resolver *resolver, uint32_t pid, uint64_t started,
				  const struct pp_process *parent);
void pp_process_free(struct pp_process *process);

void pp_process_exec(struct pp_process *process);
void pp_process_set_owner(struct pp_process *process, uint32_t uid, uint32_t gid);
void pp_process_map(struct pp_process *process, const struct pp_mapping *mapping);
/* Whether @mapping is in place already. */
bool pp_process_has_mapped(struct pp_process *process, const struct pp_mapping *mapping);
/* Code that has no file may be that of the file which @region maps another part of. */
void pp_process_map_beside(struct pp_process *process, const struct pp_region *region);

/* The range of the object whose code is at @addr, if that is one that can be read; or NULL. */
const struct pp_range *pp_process_find(struct pp_process *process, uint64_t addr);
bool pp_process_has_code(struct pp_process *process, uint64_t addr);

#endif
