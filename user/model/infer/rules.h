/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps from the tables to the graph, in their order. */
#ifndef PP_MODEL_INFER_RULES_H
#define PP_MODEL_INFER_RULES_H

#include "model/infer/draft.h"

/* Fills each life's pauses, and the graph's wakers. */
void pp_list_pauses(struct pp_draft *draft, struct pp_dependency *waits);
/* Names a waker for the pauses that lack one, where it can. */
void pp_guess_wakers(struct pp_draft *draft, struct pp_dependency *waits);
/* Fills each life's wakes, children and farewell. */
void pp_list_wakes(struct pp_draft *draft);

void pp_infer_spins(struct pp_draft *draft);
void pp_infer_loops(struct pp_draft *draft);
void pp_infer_locks(struct pp_draft *draft);
void pp_infer_pools(struct pp_draft *draft);
void pp_infer_jobs(struct pp_draft *draft);
void pp_infer_streams(struct pp_draft *draft);
/* Links what was seen: forks, and wake-ups that no rule has claimed. */
void pp_link_wakes(struct pp_draft *draft);
void pp_infer_endings(struct pp_draft *draft);

void pp_make_nodes(struct pp_draft *draft);
/* These complete the nodes. */
void pp_find_ends(struct pp_draft *draft);
void pp_make_mixes(struct pp_draft *draft);
void pp_make_turns(struct pp_draft *draft);
void pp_find_spare_cpus(struct pp_draft *draft);
void pp_make_paces(struct pp_draft *draft);

/* From locks.c: the lock that @thread holds while it is at @stack, or 0. */
uint32_t pp_lock_held(const struct pp_draft *draft, const struct pp_thread *thread,
		      const struct pp_stack *stack);

#endif
