/* SPDX-License-Identifier: GPL-2.0-only */
/* The address spaces of the target's processes, and the stacks that BPF took in them. */
#ifndef PP_RECORD_TRANSLATE_SPACES_H
#define PP_RECORD_TRANSLATE_SPACES_H

#include "record/translate/items.h"

struct pp_target_process {
	uint32_t id; /* never reused */
	/* Private. */
	uint32_t pid, threads;
	uint64_t exec_id, exec_pages;
	bool stale; /* it has mappings that were not reported */
	bool reported; /* a mapping was, since @exec_pages changed */
};

struct pp_spaces;

struct pp_spaces *pp_spaces_new(const struct ppk_config *config, struct pp_resolver *resolver);
void pp_spaces_free(struct pp_spaces *spaces);

/* The process of a new thread, which holds it until it leaves. @parent may be NULL. */
struct pp_target_process *pp_spaces_join(struct pp_spaces *spaces, const struct ppk_identity *who,
					 const struct pp_target_process *parent);
void pp_spaces_leave(struct pp_spaces *spaces, struct pp_target_process *process);
void pp_spaces_exec(struct pp_spaces *spaces, struct pp_target_process *process, uint64_t exec_id);
void pp_spaces_map(struct pp_spaces *spaces, const struct ppk_mapping *mapping);
void pp_spaces_map_from_perf(struct pp_spaces *spaces, const struct pp_mapping_item *item);

const struct pp_stack *pp_spaces_stack(struct pp_spaces *spaces, struct pp_target_process *process,
				       const struct ppk_stack *stack, bool from_hook);

#endif
