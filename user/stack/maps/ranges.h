/* SPDX-License-Identifier: GPL-2.0-only */
/* Disjoint address ranges, in which a new range covers whatever was there before. */
#ifndef PP_STACK_MAPS_RANGES_H
#define PP_STACK_MAPS_RANGES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pp_range {
	uint64_t start, end;
	uint64_t origin; /* the address of the value's byte 0; unchanged when the range is cut */
	void *value;
};

struct pp_ranges;

/* A range that is cut in two needs a second reference to its value. Both may be NULL. */
struct pp_ranges *pp_ranges_new(void *(*get)(void *value), void (*put)(void *value));
/* NULL gives NULL. */
struct pp_ranges *pp_ranges_copy(const struct pp_ranges *ranges);
/* Adds an owner, which must free it too. Nobody may add to a set while it is shared. */
struct pp_ranges *pp_ranges_share(struct pp_ranges *ranges);
bool pp_ranges_is_shared(const struct pp_ranges *ranges);
void pp_ranges_free(struct pp_ranges *ranges);

/* Takes over the caller's reference to the value. The range must not be empty. */
void pp_ranges_add(struct pp_ranges *ranges, const struct pp_range *range);
/* The result lasts until the next change. */
const struct pp_range *pp_ranges_find(struct pp_ranges *ranges, uint64_t addr);
/* The lowest range that overlaps @start to @end, or NULL. It lasts until the next change. */
const struct pp_range *pp_ranges_overlap(const struct pp_ranges *ranges, uint64_t start,
					 uint64_t end);
#define pp_for_each_overlap(range, ranges, from, to)                                        \
	for (const struct pp_range *(range) = pp_ranges_overlap(ranges, from, to); (range); \
	     (range) = pp_ranges_overlap(ranges, (range)->end, to))
size_t pp_ranges_count(const struct pp_ranges *ranges);
/* The end of the highest range, or 0. */
uint64_t pp_ranges_end(const struct pp_ranges *ranges);

#endif
