/* SPDX-License-Identifier: GPL-2.0-only */
/* Debug files from the servers in $DEBUGINFOD_URLS. Without that variable, nothing is contacted. */
#ifndef PP_SYM_DEBUGINFOD_H
#define PP_SYM_DEBUGINFOD_H

#include "sym/sym.h"

struct pp_debuginfod;

/* @patience_ns bounds all downloads together. */
struct pp_debuginfod *pp_debuginfod_new(uint64_t patience_ns);
void pp_debuginfod_free(struct pp_debuginfod *servers);
/* Returns a descriptor, or a negative number. @name is for messages. */
int pp_debuginfod_fetch(struct pp_debuginfod *servers, const struct pp_build_id *id,
			const char *name);

#endif
