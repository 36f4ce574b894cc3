/* SPDX-License-Identifier: GPL-2.0-only */
/* Code outside any file that we could read. A perf map may name it, now or later. */
#ifndef PP_STACK_RUNTIME_JIT_JIT_H
#define PP_STACK_RUNTIME_JIT_JIT_H

#include "stack/runtime/runtime.h"

extern const struct pp_runtime pp_jit_runtime;

#endif
