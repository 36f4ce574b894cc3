/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Mappings that nobody reported, from /proc: those from before we attached, those whose records
 * were lost, and those that mremap() moved, for which the kernel has no record.
 */
#ifndef PP_STACK_SPACE_SCAN_H
#define PP_STACK_SPACE_SCAN_H

#include "stack/space/space.h"

/* What the scans of all processes share. */
struct pp_scanner {
	uint64_t lost_until; /* up to then, mappings of any process may have gone unreported */
	bool polls; /* some threads never report theirs */
	bool counts;
	uint64_t nr_unreported; /* that scans have found, if it @counts them */
	uint64_t next_poll;
};

struct pp_scan {
	struct pp_scanner *scanner;
	struct pp_address_space *space;
	bool followed; /* we saw the process start, or have scanned it */
	uint64_t synced; /* up to then, no mapping is missing for having been lost */
	uint64_t lost_until, polled;
	GHashTable *unreported; /* by start: when /proc showed the mapping; or NULL */
};

/* @parent may be NULL. */
void pp_scan_init(struct pp_scan *scan, struct pp_scanner *scanner, struct pp_address_space *space,
		  bool saw_start, const struct pp_scan *parent);
/* At an exec or the exit. */
void pp_scan_reset(struct pp_scan *scan);

/* Returns 0 or a negative errno. */
int pp_scan_now(struct pp_scan *scan);
/* Scans, if a stack of the present time may need it. */
void pp_scan_if_due(struct pp_scan *scan);
/* To be called for each mapping that is reported. */
void pp_scan_note_reported(struct pp_scan *scan, const struct pp_mapping *mapping);

#endif
