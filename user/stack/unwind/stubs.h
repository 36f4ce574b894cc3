/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The assembly with which a C library ends a signal handler or starts a thread. It was not called,
 * so without tables only its bytes tell what it is.
 */
#ifndef PP_STACK_UNWIND_STUBS_H
#define PP_STACK_UNWIND_STUBS_H

#include "stack/unwind/cfi.h"
#include "stack/unwind/code.h"

/* Whether @addr is in such code. Then the rule in @draft is either a signal's or the outermost. */
bool pp_stub_rule(struct pp_code *code, uint64_t addr, union pp_rule_draft *draft);

#endif
