/* SPDX-License-Identifier: GPL-2.0-only */
/* Merges the records of several CPUs by time. Those of equal time keep their order. */
#ifndef PP_PERF_ABI_ORDER_H
#define PP_PERF_ABI_ORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pp_order_item {
	uint64_t time, sequence;
	const void *data;
	uint32_t copied; /* the size of @data if the queue owns it, or 0 */
};

/* Zero it to begin. @heap may be inspected, and is in no useful order. */
struct pp_order {
	struct pp_order_item *heap;
	size_t nr, capacity;
	size_t bytes; /* held in copies */
	uint64_t sequence;
	struct pp_order_item taken;
};

/* Keeps a copy of the first @copy bytes of @data or, if that is 0, the pointer. */
void pp_order_add(struct pp_order *order, uint64_t time, const void *data, uint32_t copy);
/* Takes the earliest if it is no later than @limit, or returns NULL. Valid until the next call. */
const struct pp_order_item *pp_order_next(struct pp_order *order, uint64_t limit);
void pp_order_clear(struct pp_order *order);

#endif
