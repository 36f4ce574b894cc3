/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The generated code of one program, from a fork or exec to the next exec or the exit: its own JIT
 * map, and those that it inherited. It lasts while a child or a frame without a name needs it.
 */
#ifndef PP_STACK_RUNTIME_JIT_PROGRAM_H
#define PP_STACK_RUNTIME_JIT_PROGRAM_H

#include "stack/maps/access.h"
#include "stack/runtime/jit/jitmap.h"

struct pp_jit_answer {
	const char *path; /* of the map; NULL if none names the address */
	struct pp_jit_function function;
	bool inherited;
	uint32_t unflushed; /* see pp_jitmap_unflushed() */
};

struct pp_jit;

/*
 * @access must last until pp_jit_end(). @started is 0 if the program ran before we heard of it.
 * @parent, which may be NULL, is the one that forked it then.
 */
struct pp_jit *pp_jit_new(struct pp_jit_watcher *watcher, struct pp_access *access,
			  uint64_t started, struct pp_jit *parent);
/* The program is gone at @time, or for all we know never, if that is 0. Puts the reference. */
void pp_jit_end(struct pp_jit *jit, uint64_t time);
struct pp_jit *pp_jit_get(struct pp_jit *jit);
void pp_jit_put(struct pp_jit *jit);

/* Makes sure that what was written up to @time has been read. */
void pp_jit_update(struct pp_jit *jit, uint64_t time);
/* Reads the maps for the last time. */
void pp_jit_finish(struct pp_jit *jit);
/* Whether its answers can no longer change. */
bool pp_jit_is_final(const struct pp_jit *jit);

bool pp_jit_covers(const struct pp_jit *jit, uint64_t addr);
void pp_jit_find(const struct pp_jit *jit, uint64_t addr, uint64_t time,
		 struct pp_jit_answer *answer);

/* The bytes that are at @addr now. Returns false if the program is gone or may not be read. */
bool pp_jit_read_code(const struct pp_jit *jit, uint64_t addr, uint64_t *code);
/* Whether the process that forked this one is seen to have other bytes than @code at @addr. */
bool pp_jit_parent_differs(const struct pp_jit *jit, uint64_t addr, uint64_t code);

#endif
