/* SPDX-License-Identifier: GPL-2.0-only */
/* A binary heap in a GPtrArray, with the earliest first. GSequence would allocate for each entry. */
#ifndef PP_ANALYSIS_REPLAY_HEAP_H
#define PP_ANALYSIS_REPLAY_HEAP_H

#include <glib.h>
#include <stdint.h>

struct pp_heap_entry {
	uint64_t time;
	uint32_t tie; /* decides between equal times */
	uint32_t position;
};

static inline struct pp_heap_entry *pp_heap_first(const GPtrArray *heap)
{
	return heap->len ? heap->pdata[0] : NULL;
}

static inline gboolean pp_heap_precedes(const struct pp_heap_entry *a,
					const struct pp_heap_entry *b)
{
	return a->time != b->time ? a->time < b->time : a->tie < b->tie;
}

/* Puts @entry where it belongs, from the vacant position @at. */
static inline void pp_heap_settle(GPtrArray *heap, struct pp_heap_entry *entry, uint32_t at)
{
	struct pp_heap_entry **all = (struct pp_heap_entry **)heap->pdata;

	for (;;) {
		uint32_t next = 2 * at + 1;

		if (next + 1 < heap->len && pp_heap_precedes(all[next + 1], all[next]))
			next++;
		if (at && pp_heap_precedes(entry, all[(at - 1) / 2]))
			next = (at - 1) / 2;
		else if (next >= heap->len || !pp_heap_precedes(all[next], entry))
			break;
		all[at] = all[next];
		all[at]->position = at;
		all[next] = entry;
		at = next;
	}
	all[at] = entry;
	entry->position = at;
}

static inline void pp_heap_add(GPtrArray *heap, struct pp_heap_entry *entry)
{
	g_ptr_array_add(heap, entry);
	pp_heap_settle(heap, entry, heap->len - 1);
}

static inline void pp_heap_remove(GPtrArray *heap, struct pp_heap_entry *entry)
{
	struct pp_heap_entry *last = g_ptr_array_steal_index_fast(heap, heap->len - 1);

	if (last != entry)
		pp_heap_settle(heap, last, entry->position);
}

#endif
