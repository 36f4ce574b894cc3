/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The perf-PID.map files in which JIT compilers name their code, a line "START SIZE NAME" for each
 * function. A line overrides earlier ones from the time at which it was written.
 */
#ifndef PP_STACK_RUNTIME_JIT_JITMAP_H
#define PP_STACK_RUNTIME_JIT_JITMAP_H

#include <stdbool.h>

#include "stack/runtime/jit/writes.h"
#include "stack/symbols/demangle.h"

struct pp_jit_function {
	uint64_t start;
	bool late; /* no line had been written for the address by then, so this is the first */
	bool unsure; /* the times cannot tell, and @name is like "[unsure: a or b]" */
	char name[PP_NAME_MAX];
};

struct pp_jitmap;

/* What was written before @since is an earlier program's. */
struct pp_jitmap *pp_jitmap_new(uint64_t since);
void pp_jitmap_free(struct pp_jitmap *map);
/* Reads from the start of @fd from now on, which must stay open while it does. */
void pp_jitmap_set_file(struct pp_jitmap *map, int fd);

/*
 * Reads what @writes have added before @until. Returns false, once, when the file has grown past
 * our limits.
 */
bool pp_jitmap_read(struct pp_jitmap *map, const struct pp_timed_write *writes, size_t nr,
		    uint64_t until);
/* No more is coming, so a last line counts without its end. */
void pp_jitmap_finish(struct pp_jitmap *map);

bool pp_jitmap_covers(struct pp_jitmap *map, uint64_t addr);
/* What was at @addr at @time. Returns false if no line says. */
bool pp_jitmap_find(struct pp_jitmap *map, uint64_t addr, uint64_t time,
		    struct pp_jit_function *function);
/*
 * If lines from before @time may still be in the writer's buffer, the number of writes so far.
 * Otherwise 0.
 */
uint32_t pp_jitmap_unflushed(const struct pp_jitmap *map, uint64_t time);

#endif
