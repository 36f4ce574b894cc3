/* SPDX-License-Identifier: GPL-2.0-only */
/* One address space: what it maps, whose it is, and what its JIT compiler has named. */
#ifndef PP_SYM_PROCESS_H
#define PP_SYM_PROCESS_H

#include "sym/jitmap.h"
#include "sym/object.h"

struct pp_process {
	struct pp_access access;
	struct pp_ranges *maps; /* of objects; the origin is where the file's byte 0 would be */
	bool identified; /* since the last exec */
	bool owner_reported; /* so a change will be too */

	uint32_t inner_pid; /* what it calls itself, in its own namespace */
	struct pp_jitmap *jit;
	uint64_t jit_retry; /* when to look for the file again */
	char jit_path[32];
};

/* A copy of @parent, or an empty one if that is NULL. */
struct pp_process *pp_process_new(uint32_t pid, bool live, const struct pp_process *parent);
void pp_process_free(struct pp_process *process);

void pp_process_exec(struct pp_process *process);
void pp_process_set_owner(struct pp_process *process, uint32_t uid, uint32_t gid);
void pp_process_map(struct pp_process *process, struct pp_objects *objects,
		    const struct pp_mapping *mapping);
/* Returns 0 or a negative errno. */
int pp_process_scan(struct pp_process *process, struct pp_objects *objects);
/* The process's JIT map, brought up to date, or NULL. */
struct pp_jitmap *pp_process_jit(struct pp_process *process);

#endif
