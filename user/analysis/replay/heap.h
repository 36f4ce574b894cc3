/* SPDX-License-Identifier: GPL-2.0-only */
/* A binary heap, with the earliest first. GSequence would allocate for each entry. */
#ifndef PP_ANALYSIS_REPLAY_HEAP_H
#define PP_ANALYSIS_REPLAY_HEAP_H

#include <glib.h>
#include <stdint.h>

struct pp_heap_entry {
	uint64_t time;
	uint32_t tie; /* decides between equal times */
	uint32_t position;
};

/* Zero it to begin, and free its @entries with g_free(). */
struct pp_heap {
	struct pp_heap_entry **entries;
	uint32_t len, room;
};

static inline struct pp_heap_entry *pp_heap_first(const struct pp_heap *heap)
{
	return heap->len ? heap->entries[0] : NULL;
}

static inline gboolean pp_heap_precedes(const struct pp_heap_entry *a,
					const struct pp_heap_entry *b)
{
	return a->time != b->time ? a->time < b->time : a->tie < b->tie;
}

/* Puts @entry where it belongs, from the vacant position @at. */
static inline void pp_heap_settle(struct pp_heap *heap, struct pp_heap_entry *entry, uint32_t at)
{
	struct pp_heap_entry **all = heap->entries;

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

static inline void pp_heap_add(struct pp_heap *heap, struct pp_heap_entry *entry)
{
	if (heap->len == heap->room) {
		heap->room = 2 * heap->room + 1;
		heap->entries = g_renew(struct pp_heap_entry *, heap->entries, heap->room);
	}
	pp_heap_settle(heap, entry, heap->len++);
}

static inline void pp_heap_remove(struct pp_heap *heap, struct pp_heap_entry *entry)
{
	struct pp_heap_entry *last = heap->entries[--heap->len];

	if (last != entry)
		pp_heap_settle(heap, last, entry->position);
}

#endif
