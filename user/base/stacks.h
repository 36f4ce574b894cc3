/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Interned strings, frames and stacks. Within one table equal things have equal pointers, which
 * stay valid until the table is freed. A table belongs to one thread at a time.
 */
#ifndef PP_BASE_STACKS_H
#define PP_BASE_STACKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Producers cut deeper stacks and mark them as truncated; readers refuse them. */
#define PP_MAX_DEPTH 4096

enum pp_frame_flag {
	PP_FRAME_KERNEL = 1 << 0,
	PP_FRAME_INLINED = 1 << 1, /* into its caller, which has the same address */
	PP_FRAME_TRUNCATED = 1 << 2, /* the root "[truncated]" of a stack that is not whole */
	PP_FRAME_LOST = 1 << 3, /* the root "[lost]", for data that did not arrive */
	PP_FRAME_LIBC = 1 << 4, /* the C library's code in a static executable */
	PP_FRAME_OMITTED = 1 << 5, /* "[omitted]", for frames that the reader had no room for */
};

struct pp_frame {
	const char *sym; /* demangled, and the same for every address in one function */
	const char *dso; /* a path, or a name such as "[kernel.kallsyms]" */
	const char *build_id; /* hexadecimal, or "" */
	uint64_t addr; /* the dso's own virtual address, so the same in every process */
	uint32_t offset; /* from the start of the function */
	uint32_t flags;
	uint32_t ticket; /* if not 0, a NAME record may replace the frame; never in a profile */
	uint32_t id; /* set by the table: 1, 2, 3... */
};

/* The file name of the frame's dso, without its directory. */
const char *pp_frame_dso(const struct pp_frame *frame);
/* Whether it is glibc's or musl's code, in any of their files or linked statically. */
bool pp_frame_in_libc(const struct pp_frame *frame);

/* A stack is its leaf. NULL is the empty stack. */
struct pp_stack {
	const struct pp_stack *caller;
	const struct pp_frame *frame;
	uint32_t id; /* 1, 2, 3...; always above the caller's */
	uint32_t depth;
};

struct pp_stacks;

struct pp_stacks *pp_stacks_new(void);
void pp_stacks_free(struct pp_stacks *stacks);

/* NULL counts as "". */
const char *pp_stacks_string(struct pp_stacks *stacks, const char *text);
/* The strings of @frame are copied. */
const struct pp_frame *pp_stacks_frame(struct pp_stacks *stacks, const struct pp_frame *frame);
/* The same, but faster, for a frame whose strings are all from pp_stacks_string(). */
const struct pp_frame *pp_stacks_frame_of_interned(struct pp_stacks *stacks,
						   const struct pp_frame *frame);
const struct pp_stack *pp_stacks_push(struct pp_stacks *stacks, const struct pp_stack *caller,
				      const struct pp_frame *frame);
/* A stack of one frame that stands for no code, such as "[truncated]". */
const struct pp_stack *pp_stacks_marker(struct pp_stacks *stacks, const char *name, uint32_t flags);
/* Interns a stack of another table. */
const struct pp_stack *pp_stacks_copy(struct pp_stacks *stacks, const struct pp_stack *stack);

/* The highest stack id so far. */
uint32_t pp_stacks_count(const struct pp_stacks *stacks);
/* The stack with this id, or NULL for 0. */
const struct pp_stack *pp_stacks_by_id(const struct pp_stacks *stacks, uint32_t id);
/* Roughly the memory in use. */
size_t pp_stacks_bytes(const struct pp_stacks *stacks);
/* Once the table takes @bytes, a reader shortens deep stacks. 0, the default, is for never. */
void pp_stacks_set_allowance(struct pp_stacks *stacks, size_t bytes);
size_t pp_stacks_allowance(const struct pp_stacks *stacks);

#endif
