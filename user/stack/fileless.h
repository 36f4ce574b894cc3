/* SPDX-License-Identifier: GPL-2.0-only */
/* Frames outside any file that we could read. A JIT map may name them, now or later. */
#ifndef PP_STACK_FILELESS_H
#define PP_STACK_FILELESS_H

#include "stack/late.h"

struct pp_fileless *pp_fileless_new(void);
void pp_fileless_free(struct pp_fileless *fileless);

const struct pp_frame *pp_fileless_frame(struct pp_resolver *resolver, struct pp_process *process,
					 const struct pp_step *step);
/* Names the earlier frames that can be named now. After the @last time, no more can. */
void pp_fileless_settle(struct pp_resolver *resolver, struct pp_name_sink *namer, bool last);

#endif
