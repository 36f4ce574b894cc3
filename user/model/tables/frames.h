/* SPDX-License-Identifier: GPL-2.0-only */
/* Which frame of a slice's stack to name. */
#ifndef PP_MODEL_TABLES_FRAMES_H
#define PP_MODEL_TABLES_FRAMES_H

#include "base/stacks.h"

/* A slice's stack has the recorded frames and at most two of ours. */
#define PP_MAX_FRAMES (PP_MAX_DEPTH + 2)

/* Added to enum pp_frame_flag in the stacks of slices. */
#define PP_FRAME_WAIT (1U << 16) /* "[wait:CLASS]"; the frame's @offset is the class */
#define PP_FRAME_THREAD (1U << 17) /* a thread's name, in call trees */
#define PP_FRAME_RUNTIME (1U << 18) /* in the C library or the like */
#define PP_FRAME_NAMELESS (1U << 19) /* its name says nothing to a reader */
#define PP_FRAME_SPIN (1U << 20) /* where a runtime's threads wait without sleeping */

/* Frames that the program's author would not look for. */
#define PP_FRAME_FOREIGN (PP_FRAME_KERNEL | PP_FRAME_INLINED | PP_FRAME_RUNTIME | PP_FRAME_NAMELESS)

/* Fills @frames from the root to the leaf, and returns how many there are. */
uint32_t pp_stack_frames(const struct pp_stack *stack, const struct pp_frame **frames);

/*
 * The function that a row is named after, with its callers: the leaf of running code, and for a
 * wait the code that asked for it, since all waits end in the scheduler. Inlined code counts as
 * the function that holds it.
 */
const struct pp_stack *pp_stack_symbol(const struct pp_stack *stack);

/* The innermost function that the program's author would know, for running code too. */
const struct pp_stack *pp_stack_site(const struct pp_stack *stack);

/* The next such function outwards, or NULL. */
const struct pp_stack *pp_site_caller(const struct pp_stack *site);

/* Whether a function from the leaf of @stack to its site has one of the @words in its name. */
bool pp_stack_mentions(const struct pp_stack *stack, const char *const *words);

/* Whether its innermost user code is a runtime's busy wait. */
bool pp_stack_spins(const struct pp_stack *stack);

/* Running code without the interrupt that it was serving, which is the machine's doing. */
const struct pp_stack *pp_stack_interrupted(const struct pp_stack *stack);

#endif
