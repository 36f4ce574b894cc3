/* SPDX-License-Identifier: GPL-2.0-only */
/* Between workers.c, which finds threads that are alike, and pools.c, which shares out their jobs. */
#ifndef PP_MODEL_INFER_POOLS_H
#define PP_MODEL_INFER_POOLS_H

#include "model/infer/draft.h"

struct pp_worker {
	const struct pp_thread *thread;
	uint64_t t0, t1;
};

/* Links the @workers as a pool, if they behave as one. */
void pp_link_pool(struct pp_draft *draft, const GArray *workers);

#endif
