/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Debug files from the servers in $DEBUGINFOD_URLS, fetched by threads of their own. Without that
 * variable, nothing is contacted.
 */
#ifndef PP_STACK_ELF_DEBUGINFOD_H
#define PP_STACK_ELF_DEBUGINFOD_H

#include <stdatomic.h>

#include "stack/maps/buildid.h"

/* Lasts as long as @servers. Another thread owns it until it is @over. */
struct pp_download {
	struct pp_debuginfod *servers;
	struct pp_build_id id;
	long received;
	char *path; /* in the library's cache, if it succeeded */
	atomic_bool over;
};

/* With @blocking, pp_debuginfod_fetch() waits for the servers while they make progress. */
struct pp_debuginfod *pp_debuginfod_new(bool blocking);
/* Does not wait for the downloads that it cancels. */
void pp_debuginfod_free(struct pp_debuginfod *servers);

/*
 * Returns a descriptor, or -1. If the file may yet come, it also sets @download, which may be
 * NULL. @name is for messages.
 */
int pp_debuginfod_fetch(struct pp_debuginfod *servers, const struct pp_build_id *id,
			const char *name, struct pp_download **download);
/*
 * Waits a moment for the downloads. Returns false once it is @deadline, or when nothing has
 * arrived for @idle_timeout nanoseconds.
 */
bool pp_debuginfod_wait(struct pp_debuginfod *servers, uint64_t deadline, uint64_t idle_timeout);

#endif
