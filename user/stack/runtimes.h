/* SPDX-License-Identifier: GPL-2.0-only */
/* The language runtimes, in the order in which they are offered a frame. */
#ifndef PP_STACK_RUNTIMES_H
#define PP_STACK_RUNTIMES_H

#include "stack/runtime/jit/jit.h"

static const struct pp_runtime *const pp_runtimes[] = {
	&pp_jit_runtime, /* last, as it takes any code that has no file */
};

#define PP_NR_RUNTIMES G_N_ELEMENTS(pp_runtimes)

#endif
