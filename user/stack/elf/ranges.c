// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "stack/elf/ranges.h"

struct pp_ranges {
	GTree *tree; /* by end, so that the upper bound of an address is its only candidate */
	const struct pp_range_ops *ops;
	const struct pp_range *recent;
	unsigned int other_owners;
};

static int compare_ends(gconstpointer left, gconstpointer right, gpointer unused)
{
	const struct pp_range *a = left, *b = right;

	return (a->end > b->end) - (a->end < b->end);
}

struct pp_ranges *pp_ranges_new(const struct pp_range_ops *ops)
{
	struct pp_ranges *ranges = g_new0(struct pp_ranges, 1);

	ranges->tree = g_tree_new_full(compare_ends, NULL, g_free, NULL);
	ranges->ops = ops;
	return ranges;
}

static struct pp_range *insert(struct pp_ranges *ranges, const struct pp_range *range)
{
	struct pp_range *copy = g_memdup2(range, sizeof(*range));

	g_tree_insert(ranges->tree, copy, NULL);
	return copy;
}

struct pp_ranges *pp_ranges_copy(const struct pp_ranges *ranges)
{
	struct pp_ranges *copy = pp_ranges_new(ranges->ops);

	for (GTreeNode *node = g_tree_node_first(ranges->tree); node; node = g_tree_node_next(node))
		copy->ops->get(insert(copy, g_tree_node_key(node))->value);
	return copy;
}

struct pp_ranges *pp_ranges_share(struct pp_ranges *ranges)
{
	ranges->other_owners++;
	return ranges;
}

bool pp_ranges_is_shared(const struct pp_ranges *ranges)
{
	return ranges->other_owners;
}

void pp_ranges_free(struct pp_ranges *ranges)
{
	if (!ranges || ranges->other_owners--)
		return;
	for (GTreeNode *node = g_tree_node_first(ranges->tree); node; node = g_tree_node_next(node))
		ranges->ops->put(((struct pp_range *)g_tree_node_key(node))->value);
	g_tree_unref(ranges->tree);
	g_free(ranges);
}

static struct pp_range *first_ending_after(const struct pp_ranges *ranges, uint64_t addr)
{
	GTreeNode *node = g_tree_upper_bound(ranges->tree, &(struct pp_range){ .end = addr });

	return node ? g_tree_node_key(node) : NULL;
}

void pp_ranges_add(struct pp_ranges *ranges, const struct pp_range *range)
{
	struct pp_range *old;

	ranges->recent = NULL;
	while ((old = first_ending_after(ranges, range->start)) && old->start < range->end) {
		if (old->start < range->start) {
			struct pp_range head = *old;

			head.end = range->start;
			ranges->ops->get(insert(ranges, &head)->value);
		}
		if (old->end > range->end) {
			old->start = range->end;
		} else {
			ranges->ops->put(old->value);
			g_tree_remove(ranges->tree, old);
		}
	}
	insert(ranges, range);
}

const struct pp_range *pp_ranges_find(struct pp_ranges *ranges, uint64_t addr)
{
	const struct pp_range *range = ranges->recent;

	if (range && range->start <= addr && addr < range->end)
		return range;
	range = first_ending_after(ranges, addr);
	if (!range || addr < range->start)
		return NULL;
	ranges->recent = range;
	return range;
}

const struct pp_range *pp_ranges_overlap(const struct pp_ranges *ranges, uint64_t start,
					 uint64_t end)
{
	const struct pp_range *range = start < end ? first_ending_after(ranges, start) : NULL;

	return range && range->start < end ? range : NULL;
}

size_t pp_ranges_count(const struct pp_ranges *ranges)
{
	return g_tree_nnodes(ranges->tree);
}

uint64_t pp_ranges_end(const struct pp_ranges *ranges)
{
	GTreeNode *node = g_tree_node_last(ranges->tree);

	return node ? ((const struct pp_range *)g_tree_node_key(node))->end : 0;
}
