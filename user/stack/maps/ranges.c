// SPDX-License-Identifier: GPL-2.0-only
#include "stack/maps/ranges.h"

struct pp_ranges {
	GTree *tree; /* by end, so that the upper bound of an address is its only candidate */
	void *(*get)(void *value);
	void (*put)(void *value);
	const struct pp_range *recent;
	unsigned int other_owners;
};

static int compare_ends(gconstpointer left, gconstpointer right, gpointer unused)
{
	const struct pp_range *a = left, *b = right;

	return (a->end > b->end) - (a->end < b->end);
}

struct pp_ranges *pp_ranges_new(void *(*get)(void *value), void (*put)(void *value))
{
	struct pp_ranges *ranges = g_new0(struct pp_ranges, 1);

	ranges->tree = g_tree_new_full(compare_ends, NULL, g_free, NULL);
	ranges->get = get;
	ranges->put = put;
	return ranges;
}

static gboolean insert_copy(void *key, void *unused, void *data)
{
	struct pp_range *range = g_memdup2(key, sizeof(*range));
	struct pp_ranges *ranges = data;

	if (ranges->get)
		ranges->get(range->value);
	g_tree_insert(ranges->tree, range, NULL);
	return false;
}

static gboolean put_value(void *range, void *unused, void *data)
{
	const struct pp_ranges *ranges = data;

	if (ranges->put)
		ranges->put(((struct pp_range *)range)->value);
	return false;
}

struct pp_ranges *pp_ranges_copy(const struct pp_ranges *ranges)
{
	struct pp_ranges *copy = ranges ? pp_ranges_new(ranges->get, ranges->put) : NULL;

	if (copy)
		g_tree_foreach(ranges->tree, insert_copy, copy);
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
	g_tree_foreach(ranges->tree, put_value, ranges);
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
			insert_copy(&head, NULL, ranges);
		}
		if (old->end > range->end) {
			old->start = range->end;
		} else {
			put_value(old, NULL, ranges);
			g_tree_remove(ranges->tree, old);
		}
	}
	g_tree_insert(ranges->tree, g_memdup2(range, sizeof(*range)), NULL);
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
