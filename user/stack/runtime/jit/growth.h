/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When JIT maps were written. Their lines have no times, and stacks are named well after they were
 * taken, so a thread of its own notes each map's length as it changes.
 */
#ifndef PP_STACK_RUNTIME_JIT_GROWTH_H
#define PP_STACK_RUNTIME_JIT_GROWTH_H

#include <glib.h>
#include <stdint.h>

/* One or more writes. The last, which left the file at @size, came between the two times. */
struct pp_write {
	uint64_t size;
	uint64_t earliest, latest;
};

struct pp_watcher;
struct pp_growth;

/* Watches the maps in our /tmp from now on, whoever's they turn out to be. NULL without inotify. */
struct pp_watcher *pp_watcher_new(void);
/* Every pp_growth must have been freed. */
void pp_watcher_free(struct pp_watcher *watcher);

/* @fd must stay open. Without a @watcher, the times are only as close as the file's own. */
struct pp_growth *pp_growth_new(struct pp_watcher *watcher, int fd);
void pp_growth_free(struct pp_growth *growth);
/*
 * The struct pp_write that are new, up to the present and in order. Those after @until are given
 * again, to whoever has the file next.
 */
GArray *pp_growth_take(struct pp_growth *growth, uint64_t until);
/* Narrows the times for a while, at the cost of thousands of wake-ups a second. */
void pp_growth_watch_closely(struct pp_growth *growth);

#endif
