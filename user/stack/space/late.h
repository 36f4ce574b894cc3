/* SPDX-License-Identifier: GPL-2.0-only */
/* Frames of a binary whose debug file is still downloading. Their names follow when it has come. */
#ifndef PP_STACK_SPACE_LATE_H
#define PP_STACK_SPACE_LATE_H

#include "stack/space/site.h"
#include "stack/symbols/sink.h"

struct pp_late_sites {
	struct pp_stack_builder *builder;
	struct pp_debuginfod *servers;
	GHashTable *waiting; /* by object, which it holds: a table of tickets by the sites' keys */
};

void pp_late_init(struct pp_late_sites *late, struct pp_stack_builder *builder,
		  struct pp_debuginfod *servers);
void pp_late_clear(struct pp_late_sites *late);

/* Stands for all the frames of @site, which has been named and whose object awaits a download. */
const struct pp_frame *pp_late_frame(struct pp_late_sites *late, const struct pp_site *site);
/* See pp_resolver_put_names(). */
void pp_late_put_names(struct pp_late_sites *late, struct pp_name_sink *sink, bool last);

#endif
