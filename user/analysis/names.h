/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for code that stay the same from one build, or one kernel, to the next. */
#ifndef PP_ANALYSIS_NAMES_H
#define PP_ANALYSIS_NAMES_H

#include "model/profile.h"

struct pp_matcher;

/* For the stacks of the two profiles' slices. What it returns lives in @names. */
struct pp_matcher *pp_matcher_new(struct pp_stacks *names, const struct pp_profile *one,
				  const struct pp_profile *other);
void pp_matcher_free(struct pp_matcher *matcher);

/* The whole of @stack, but for a wait's frames below pp_stack_symbol(). */
const struct pp_stack *pp_matcher_path(struct pp_matcher *matcher, const struct pp_stack *stack);

/* Only pp_stack_symbol(), and a wait's last frame. */
const struct pp_stack *pp_matcher_function(struct pp_matcher *matcher,
					   const struct pp_stack *stack);

#endif
