// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU overwrites its log without waiting for us. That loses no time, which is in the threads'
 * clocks: the model takes such a stretch as it takes one that was over the log's budget.
 */
#include <stdatomic.h>

#include "base/clock.h"
#include "record/bpf/log.h"
#include "record/translate/items.h"

/* Fewer entries are not worth a record yet. */
#define BATCH (PPK_LOG_SIZE / 16)

/* The oldest entry that is safe from the one being written. */
static uint64_t oldest(uint64_t written)
{
	return pp_less(written + 1, PPK_LOG_SIZE);
}

static void queue_log(const struct ppk_log *log, uint64_t *read, bool all, struct pp_queue *queue)
{
	uint64_t end = __atomic_load_n(&log->written, __ATOMIC_ACQUIRE);
	uint64_t first = MAX(*read, oldest(end));
	struct pp_log_item *item;

	if (end - first < (all ? 1 : BATCH))
		return;
	item = pp_queue_reserve(queue, sizeof(*item) + (end - first) * sizeof(*item->waits));
	for (uint64_t i = first; i < end; i++)
		item->waits[i - first] = log->waits[i % PPK_LOG_SIZE];
	atomic_thread_fence(memory_order_acquire);
	item->overwritten = pp_less(oldest(READ_ONCE(log->written)), first);
	item->head = (struct ppk_head){ .type = PP_ITEM_LOG };
	*read = end;
}

void pp_queue_logs(const struct pp_probes *probes, uint64_t *read, bool all, struct pp_queue *queue)
{
	for (unsigned int cpu = 0; cpu < probes->nr_cpus && !pp_queue_full(queue); cpu++)
		queue_log(&probes->logs[cpu], &read[cpu], all, queue);
}
