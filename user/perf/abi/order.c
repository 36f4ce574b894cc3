// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "perf/abi/order.h"

static bool precedes(const struct pp_order_item *a, const struct pp_order_item *b)
{
	return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static void release(struct pp_order *order, struct pp_order_item *item)
{
	if (item->copied)
		g_free((void *)item->data);
	order->bytes -= item->copied;
	item->copied = 0;
}

void pp_order_add(struct pp_order *order, uint64_t time, const void *data, uint32_t copy)
{
	struct pp_order_item item = { time, order->sequence++, data, copy };
	size_t hole = order->nr++;

	if (copy)
		item.data = g_memdup2(data, copy);
	order->bytes += copy;
	if (hole == order->capacity) {
		order->capacity = MAX(1024, 2 * order->capacity);
		order->heap = g_renew(struct pp_order_item, order->heap, order->capacity);
	}
	for (; hole && precedes(&item, &order->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		order->heap[hole] = order->heap[(hole - 1) / 2];
	order->heap[hole] = item;
}

const struct pp_order_item *pp_order_next(struct pp_order *order, uint64_t limit)
{
	struct pp_order_item *heap = order->heap, last;
	size_t hole = 0, child;

	release(order, &order->taken);
	if (!order->nr || heap[0].time > limit)
		return NULL;
	order->taken = heap[0];
	last = heap[--order->nr];
	for (; (child = 2 * hole + 1) < order->nr; hole = child) {
		if (child + 1 < order->nr && precedes(&heap[child + 1], &heap[child]))
			child++;
		if (!precedes(&heap[child], &last))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = last;
	return &order->taken;
}

void pp_order_clear(struct pp_order *order)
{
	release(order, &order->taken);
	while (order->nr)
		release(order, &order->heap[--order->nr]);
	g_free(order->heap);
	*order = (struct pp_order){};
}
