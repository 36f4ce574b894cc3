/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine code of a binary. Little of it is ever needed, so it is read on demand. */
#ifndef PP_STACK_UNWIND_CODE_H
#define PP_STACK_UNWIND_CODE_H

#include <sys/stat.h>

#include "stack/elf/image.h"
#include "stack/unwind/insn.h"

struct pp_code {
	const struct pp_abi *abi; /* NULL if we cannot decode it */
	const struct pp_image *image;
	int fd; /* -1 while closed; then only what has been read is available */
	struct stat version; /* when it was opened */
	GHashTable *blocks; /* by offset */
	GHashTable *extents, *callees; /* by a function's start: its end, and whether it returns */
};

/* Starts open. @image must not be sealed yet, and must outlive the result. */
struct pp_code *pp_code_new(const struct pp_image *image);
void pp_code_free(struct pp_code *code);
/* @image is the same binary, found again. */
void pp_code_open(struct pp_code *code, const struct pp_image *image);
void pp_code_close(struct pp_code *code);
void pp_code_forget(struct pp_code *code);

/* @size is at most PP_MAX_INSN. */
bool pp_code_matches(struct pp_code *code, uint64_t addr, const void *bytes, size_t size);
bool pp_code_decode(struct pp_code *code, uint64_t addr, struct pp_insn *insn);
/* False only if the code shows that no call returns to @addr. */
bool pp_code_may_follow_call(struct pp_code *code, uint64_t addr);
/* The first address from @addr on that holds no padding. */
uint64_t pp_code_skip_padding(struct pp_code *code, uint64_t addr);
/*
 * For a symbol without a size: the end of the unbroken code from @start, at most @limit. 0 if it
 * is not known yet and the file is closed.
 */
uint64_t pp_code_extent(struct pp_code *code, uint64_t start, uint64_t limit);

#endif
