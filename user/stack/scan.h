/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Mappings that nobody reported, from /proc: those from before we attached, those whose records
 * were lost, and those that mremap() moved, for which the kernel has no record.
 */
#ifndef PP_STACK_SCAN_H
#define PP_STACK_SCAN_H

#include "stack/maps/process.h"

/* Returns 0 or a negative errno. */
int pp_scan(struct pp_process *process);
/* Scans, if a stack of the present time may need it. */
void pp_scan_if_due(struct pp_process *process);
/* To be called for each mapping that is reported. */
void pp_scan_heard(struct pp_process *process, const struct pp_mapping *mapping);
/* Whether another file than the one that we know may be at @addr. */
bool pp_scan_doubts(struct pp_process *process, uint64_t addr);

void pp_scan_inherit(struct pp_process *child, const struct pp_process *parent);
void pp_scan_forget(struct pp_process *process);

#endif
