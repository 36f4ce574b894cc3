/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc says about a process whose past we did not see. */
#ifndef PP_STACK_MAPS_PROCFS_H
#define PP_STACK_MAPS_PROCFS_H

#include <glib.h>

#include "stack/maps/mapping.h"

struct pp_region {
	struct pp_mapping mapping;
	bool executable;
};

struct pp_process_origin {
	uint64_t started; /* or a little later; never 0 */
	uint32_t forked_from; /* its parent, unless it has called exec since; or 0 */
};

/* Every struct pp_region, in order; none if the process is exiting. NULL, with errno, on failure. */
GArray *pp_procfs_regions(uint32_t pid);
bool pp_procfs_origin(uint32_t pid, struct pp_process_origin *origin);

#endif
