/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When JIT maps were written. Their lines have no times, and stacks are named well after they were
 * taken, so a thread of its own notes each map's length as it changes.
 */
#ifndef PP_STACK_RUNTIME_JIT_WRITES_H
#define PP_STACK_RUNTIME_JIT_WRITES_H

#include <glib.h>
#include <stdint.h>

/* One or more writes. The last, which left the file at @size, came between the two times. */
struct pp_timed_write {
	uint64_t size;
	uint64_t earliest, latest;
};

struct pp_jit_watcher;
/* The writes to one map that have not been taken yet. */
struct pp_write_log;

/* Watches the maps in our /tmp from now on, whoever's they turn out to be. NULL without inotify. */
struct pp_jit_watcher *pp_jit_watcher_new(void);
/* Every pp_write_log must have been freed. */
void pp_jit_watcher_free(struct pp_jit_watcher *watcher);

/* @fd must stay open. Without a @watcher, the times are only as close as the file's own. */
struct pp_write_log *pp_write_log_new(struct pp_jit_watcher *watcher, int fd);
void pp_write_log_free(struct pp_write_log *log);
/*
 * Each new struct pp_timed_write, up to the present and in order. Those after @until are given
 * again, to whoever has the file next.
 */
GArray *pp_write_log_take(struct pp_write_log *log, uint64_t until);
/* Narrows the times for a while, at the cost of thousands of wake-ups a second. */
void pp_write_log_poll(struct pp_write_log *log);

#endif
