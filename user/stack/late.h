/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names that come after their frames were written. Such a frame has a ticket, and a NAME record
 * redeems it. fileless.c has those of generated code, and this file those that await a download.
 */
#ifndef PP_STACK_LATE_H
#define PP_STACK_LATE_H

#include "stack/site.h"

struct pp_late *pp_late_new(void);
void pp_late_free(struct pp_late *late);

uint32_t pp_late_ticket(struct pp_resolver *resolver);

/* Stands for all the frames of @site, which has been named and whose object awaits a download. */
const struct pp_frame *pp_late_site_frame(struct pp_resolver *resolver, const struct pp_site *site);

#endif
