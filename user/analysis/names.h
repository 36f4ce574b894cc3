/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for code that stay the same from one build, or one kernel, to the next. */
#ifndef PP_ANALYSIS_NAMES_H
#define PP_ANALYSIS_NAMES_H

#include "model/profile.h"

struct pp_namer;

/* For the stacks of the two profiles' slices. What it returns lives in @names. */
struct pp_namer *pp_namer_new(struct pp_stacks *names, const struct pp_profile *one,
			      const struct pp_profile *other);
void pp_namer_free(struct pp_namer *namer);

/* The whole of @stack, but for a wait's frames below pp_stack_symbol(). */
const struct pp_stack *pp_namer_path(struct pp_namer *namer, const struct pp_stack *stack);

/* Only pp_stack_symbol(), and a wait's last frame. */
const struct pp_stack *pp_namer_function(struct pp_namer *namer, const struct pp_stack *stack);

#endif
