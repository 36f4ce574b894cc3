// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "view/tui/outline.h"

struct pp_tree_node *pp_outline_current(const struct pp_outline *outline)
{
	return outline->cursor < outline->rows->len ? outline->rows->pdata[outline->cursor] : NULL;
}

struct pp_tree_node *pp_outline_heaviest(const struct pp_outline *outline,
					 const struct pp_tree_node *node)
{
	struct pp_tree_node *heaviest = NULL;
	uint64_t most = 0;

	for (struct pp_tree_node *child = node->child; child; child = child->sibling) {
		if (child->ns->total[outline->metric] > most) {
			most = child->ns->total[outline->metric];
			heaviest = child;
		}
	}
	return heaviest;
}

/* Lists the rows again, with the cursor on @wanted or its nearest ancestor that has one. */
static void list_rows(struct pp_outline *outline, const struct pp_tree_node *wanted)
{
	struct pp_tree_node *node = outline->tree->root->child;

	g_ptr_array_set_size(outline->rows, 0);
	while (node) {
		bool shown = node->ns->total[outline->metric];

		if (shown)
			g_ptr_array_add(outline->rows, node);
		node = pp_node_next(node, shown && outline->open[node->id]);
	}
	outline->cursor = 0;
	while (wanted && !g_ptr_array_find(outline->rows, wanted, &outline->cursor))
		wanted = wanted->parent;
}

static void reveal(struct pp_outline *outline, const struct pp_tree_node *node)
{
	for (const struct pp_tree_node *above = node->parent; above; above = above->parent)
		outline->open[above->id] = true;
	list_rows(outline, node);
}

static int compare_nodes(const void *left, const void *right, void *data)
{
	const struct pp_tree_node *a = *(struct pp_tree_node *const *)left;
	const struct pp_tree_node *b = *(struct pp_tree_node *const *)right;
	const struct pp_outline *outline = data;
	uint64_t x = a->ns->self[outline->metric], y = b->ns->self[outline->metric];

	if (outline->order == PP_ORDER_NAME)
		return g_ascii_strcasecmp(a->frame->sym, b->frame->sym);
	return PP_COMPARE(y, x);
}

void pp_outline_sort(struct pp_outline *outline)
{
	/* Ties in the other orders stay in the order of their totals. */
	pp_tree_sort(outline->tree, outline->metric);
	if (outline->order != PP_ORDER_TOTAL)
		pp_tree_sort_by(outline->tree, compare_nodes, outline);
	list_rows(outline, pp_outline_current(outline));
}

void pp_outline_clear(struct pp_outline *outline)
{
	g_clear_pointer(&outline->tree, pp_tree_free);
	g_clear_pointer(&outline->rows, g_ptr_array_unref);
	g_clear_pointer(&outline->open, g_free);
}

void pp_outline_set_tree(struct pp_outline *outline, struct pp_tree *tree)
{
	pp_outline_clear(outline);
	outline->tree = tree;
	outline->open = g_new0(bool, tree->nodes->len);
	outline->rows = g_ptr_array_new();
	pp_outline_sort(outline);
}

void pp_outline_move(struct pp_outline *outline, long rows)
{
	long last = MAX((long)outline->rows->len - 1, 0), row = outline->cursor + rows;

	outline->cursor = CLAMP(row, 0, last);
}

void pp_outline_toggle(struct pp_outline *outline)
{
	const struct pp_tree_node *node = pp_outline_current(outline);

	if (!node)
		return;
	outline->open[node->id] ^= true;
	list_rows(outline, node);
}

void pp_outline_enter(struct pp_outline *outline)
{
	const struct pp_tree_node *node = pp_outline_current(outline);

	if (!node || !pp_outline_heaviest(outline, node))
		return;
	if (outline->open[node->id])
		pp_outline_move(outline, 1);
	else
		pp_outline_toggle(outline);
}

void pp_outline_leave(struct pp_outline *outline)
{
	const struct pp_tree_node *node = pp_outline_current(outline);

	if (!node)
		return;
	if (outline->open[node->id] && pp_outline_heaviest(outline, node))
		pp_outline_toggle(outline);
	else if (node->parent->frame)
		list_rows(outline, node->parent);
}

void pp_outline_open_all(struct pp_outline *outline, bool open)
{
	memset(outline->open, open, outline->tree->nodes->len);
	list_rows(outline, pp_outline_current(outline));
}

void pp_outline_open_large(struct pp_outline *outline)
{
	uint64_t least = outline->tree->root->ns->total[outline->metric] / 10;

	for (uint32_t id = 1; id < outline->tree->nodes->len; id++) {
		const struct pp_tree_node *node = outline->tree->nodes->pdata[id];

		if (node->ns->total[outline->metric] >= least &&
		    !(node->frame->flags & PP_FRAME_KERNEL))
			outline->open[node->parent->id] = true;
	}
	list_rows(outline, pp_outline_current(outline));
}

void pp_outline_follow(struct pp_outline *outline)
{
	const struct pp_tree_node *node = pp_outline_current(outline), *child;

	if (!node)
		return;
	while ((child = pp_outline_heaviest(outline, node)))
		node = child;
	reveal(outline, node);
}

bool pp_outline_matches(const struct pp_tree_node *node, const char *text)
{
	g_autofree char *shown = pp_text_printable(node->frame->sym);
	g_autofree char *name = g_utf8_casefold(shown, -1);
	g_autofree char *typed = pp_text_printable(text);
	g_autofree char *part = g_utf8_casefold(typed, -1);

	return *part && strstr(name, part);
}

/* Millions of nodes share a few thousand frames, so @known keeps the answers. */
static bool frame_matches(GHashTable *known, const struct pp_tree_node *node, const char *text)
{
	void *matches;

	if (!g_hash_table_lookup_extended(known, node->frame, NULL, &matches)) {
		matches = GINT_TO_POINTER(pp_outline_matches(node, text));
		g_hash_table_insert(known, (void *)node->frame, matches);
	}
	return matches;
}

uint32_t pp_outline_find(struct pp_outline *outline, const char *text, bool backwards)
{
	const struct pp_tree_node *current = pp_outline_current(outline);
	g_autoptr(GPtrArray) matches = g_ptr_array_new();
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	uint32_t before = 0, after = 0; /* how many precede the cursor, and the row after it */

	for (struct pp_tree_node *node = outline->tree->root->child; node;
	     node = pp_node_next(node, true)) {
		if (node == current)
			before = matches->len;
		if (node->ns->total[outline->metric] && frame_matches(known, node, text))
			g_ptr_array_add(matches, node);
		if (node == current)
			after = matches->len;
	}
	if (matches->len)
		reveal(outline, matches->pdata[(backwards ? before + matches->len - 1 : after) %
					       matches->len]);
	return matches->len;
}
