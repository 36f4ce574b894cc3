/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tool adds to the kernel's records, so that the translator needs no other input. */
#ifndef PP_RECORD_TRANSLATE_ITEMS_H
#define PP_RECORD_TRANSLATE_ITEMS_H

#include "file/records.h"
#include "probes/abi.h"
#include "stack/resolver.h"

enum pp_item_type {
	PP_ITEM_START = PPK_TOOL_RECORDS, /* struct pp_start_item; only mappings come earlier */
	PP_ITEM_LEVELS,
	PP_ITEM_LOG,
	PP_ITEM_CHECKPOINT,
	PP_ITEM_END, /* struct ppk_head, after the last sweep and checkpoint */
	/* struct pp_mapping_item, where BPF cannot report mappings and perf does */
	PP_ITEM_MAPPING,
	PP_ITEM_EXEC, /* the end of all earlier mappings */
	PP_ITEM_MAPPINGS_LOST, /* for @len nanoseconds, or UINT64_MAX for good */
};

struct pp_start_item {
	struct ppk_head head;
	uint64_t stall; /* the kernel's stall clock then */
	struct pp_start start;
};

struct pp_levels_item {
	struct ppk_head head;
	uint64_t from;
	struct pp_level levels[];
};

struct pp_log_item {
	struct ppk_head head;
	uint64_t overwritten; /* so many at the start of @waits changed while they were copied */
	struct pp_logged_wait waits[];
};

struct pp_checkpoint_item {
	struct ppk_head head;
	struct pp_checkpoint totals;
};

struct pp_mapping_item {
	struct ppk_head head;
	uint32_t pid;
	struct pp_mapping mapping; /* but for its path */
	char path[];
};

static inline bool pp_item_is_mapping(const struct ppk_head *head)
{
	return head->type == PPK_MAPPING || head->type >= PP_ITEM_MAPPING;
}

#endif
