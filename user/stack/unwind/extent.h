/* SPDX-License-Identifier: GPL-2.0-only */
/* How far a function reaches whose symbol has no size, as is common in assembly. */
#ifndef PP_STACK_UNWIND_EXTENT_H
#define PP_STACK_UNWIND_EXTENT_H

#include "stack/unwind/code.h"

/* The end of the unbroken code that runs from @start, at most @limit. */
uint64_t pp_code_extent(struct pp_code *code, uint64_t start, uint64_t limit);

#endif
