/* SPDX-License-Identifier: GPL-2.0-only */
/* What one process has mapped at present, and with whose rights its files are read. */
#ifndef PP_STACK_SPACE_SPACE_H
#define PP_STACK_SPACE_SPACE_H

#include "base/clock.h"
#include "stack/maps/procfs.h"
#include "stack/space/object.h"

struct pp_address_space;

/* What the address spaces of one profile share. */
struct pp_machine {
	bool live; /* see struct pp_resolver_options */
	bool runs_our_kernel; /* so it may be this machine, even if it is not @live */
	enum pp_arch arch; /* never PP_ARCH_HOST */
	uint64_t time; /* see pp_resolver_set_time() */
	struct pp_objects *objects;
	/* Hears of each new range of an object, whether it was reported or found in /proc. */
	void (*mapped)(struct pp_address_space *space, const struct pp_range *range);
};

struct pp_address_space {
	const struct pp_machine *machine;
	struct pp_access access;
	bool identified; /* since the last exec */
	bool owner_reported; /* so a change will be too */

	struct pp_ranges *maps; /* of objects; the origin is where the file's byte 0 would be */
	struct pp_ranges *moved; /* see moved.h; or NULL */
	struct pp_ranges *stale; /* where @maps may be wrong until the origin, a time; or NULL */
	uint64_t program; /* the address of the first mapping */
	uint64_t generated; /* when it last mapped code that is in no ELF file, or 0 */
};

/* The time of what is in hand, or 0 if the pids are not of the present. */
static inline uint64_t pp_space_time(const struct pp_address_space *space)
{
	return space->machine->time ?: space->machine->live ? pp_now() : 0;
}

/* Makes a zeroed @space a copy of @parent, or empty if that is NULL. */
void pp_space_init(struct pp_address_space *space, const struct pp_machine *machine, uint32_t pid,
		   const struct pp_address_space *parent);
void pp_space_clear(struct pp_address_space *space);
void pp_space_exec(struct pp_address_space *space);
void pp_space_set_owner(struct pp_address_space *space, uint32_t uid, uint32_t gid);

void pp_space_map(struct pp_address_space *space, const struct pp_mapping *mapping);
/* Whether @mapping is in place already. */
bool pp_space_has_mapped(struct pp_address_space *space, const struct pp_mapping *mapping);
/* Code that has no file may be that of the file which @region maps another part of. */
void pp_space_map_beside(struct pp_address_space *space, const struct pp_region *region);
/* Before the time @until, another file than the one that we know may be from @start to @end. */
void pp_space_mark_stale(struct pp_address_space *space, uint64_t start, uint64_t end,
			 uint64_t until);

/* Whether @object is code that no ELF file holds: a JIT compiler's, or a copy of a file's. */
bool pp_space_is_generated(const struct pp_address_space *space, const struct pp_object *object);
/* The range of the object whose code is at @addr, if that is one that can be read; or NULL. */
const struct pp_range *pp_space_find(struct pp_address_space *space, uint64_t addr);

#endif
