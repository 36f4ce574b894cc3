// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "model/frames.h"
#include "base/table.h"
#include "analysis/tree.h"

/*
 * Turned over, stacks share no callers, so deep ones could make billions of nodes. Past this many
 * a new stack adds only its function, and the time of its callers stays in that node's @self.
 */
#define MAX_BOTTOM_UP_NODES 1000000

struct link {
	struct pp_node *parent;
	const struct pp_frame *frame, *wait;
	struct pp_node *node;
};

struct shortcut {
	struct pp_node *thread;
	const struct pp_stack *stack;
	struct pp_node *node;
};

struct builder {
	struct pp_tree *tree;
	struct pp_table *links, *shortcuts;
};

static struct pp_node *add_node(struct pp_tree *tree, struct pp_node *parent,
				const struct pp_frame *frame)
{
	struct pp_node *node = g_new0(struct pp_node, 1);

	node->frame = frame;
	node->id = tree->nr_nodes++;
	if (parent) {
		node->parent = parent;
		node->depth = parent->depth + 1;
		node->sibling = parent->child;
		parent->child = node;
	}
	g_ptr_array_add(tree->nodes, node);
	return node;
}

static struct pp_node *child_of(struct builder *builder, struct pp_node *parent,
				const struct pp_frame *frame, const struct pp_frame *wait)
{
	struct link *link =
		pp_table_get(builder->links, &(struct link){ parent, frame, wait, NULL });

	if (!link->node) {
		link->node = add_node(builder->tree, parent, frame);
		link->node->wait = wait;
	}
	return link->node;
}

static struct pp_node *top_down(struct builder *builder, struct pp_node *thread,
				const struct pp_stack *stack)
{
	struct shortcut *shortcut;

	if (!stack)
		return thread;
	shortcut = pp_table_get(builder->shortcuts, &(struct shortcut){ thread, stack, NULL });
	/* Equal stacks are one, so no other stack leads to this node. */
	if (!shortcut->node)
		shortcut->node = add_node(builder->tree, top_down(builder, thread, stack->caller),
					  stack->frame);
	return shortcut->node;
}

static struct pp_node *bottom_up(struct builder *builder, const struct pp_frame *thread,
				 const struct pp_stack *stack)
{
	const struct pp_frame *wait = stack->frame->flags & PP_FRAME_WAIT ? stack->frame : NULL;
	struct pp_node *node = builder->tree->root;

	for (stack = pp_stack_symbol(stack); stack; stack = stack->caller) {
		node = child_of(builder, node, stack->frame, node->depth ? NULL : wait);
		if (builder->tree->nr_nodes > MAX_BOTTOM_UP_NODES && !node->child)
			return node;
	}
	return child_of(builder, node, thread, NULL);
}

struct pp_tree *pp_tree_new(const struct pp_profile *profile, const struct pp_filter *filter,
			    enum pp_tree_kind kind)
{
	g_autoptr(GArray) sums = pp_sum_stacks(profile, filter);
	struct pp_tree *tree = g_new0(struct pp_tree, 1);
	struct builder builder = {
		.tree = tree,
		.links = pp_table_new(sizeof(struct link), offsetof(struct link, node)),
		.shortcuts = pp_table_new(sizeof(struct shortcut), offsetof(struct shortcut, node)),
	};

	tree->nodes = g_ptr_array_new_with_free_func(g_free);
	tree->root = add_node(tree, NULL, NULL);
	for (size_t i = 0; i < sums->len; i++) {
		const struct pp_stack_sum *sum = &g_array_index(sums, struct pp_stack_sum, i);
		struct pp_frame name = { .sym = sum->comm, .flags = PP_FRAME_THREAD };
		const struct pp_frame *thread = pp_stacks_frame(profile->stacks, &name);
		struct pp_node *node;

		if (kind == PP_TREE_TOP_DOWN)
			node = top_down(&builder, child_of(&builder, tree->root, thread, NULL),
					sum->stack);
		else
			node = bottom_up(&builder, thread, sum->stack);
		pp_add_metrics(node->self, sum->ns);
	}
	/* A node is younger than its parent. */
	for (size_t i = tree->nr_nodes; i--;) {
		struct pp_node *node = tree->nodes->pdata[i];

		pp_add_metrics(node->total, node->self);
		if (node->parent)
			pp_add_metrics(node->parent->total, node->total);
	}
	pp_table_free(builder.shortcuts);
	pp_table_free(builder.links);
	return tree;
}

void pp_tree_free(struct pp_tree *tree)
{
	if (!tree)
		return;
	g_ptr_array_unref(tree->nodes);
	g_free(tree);
}

static int by_total(const void *left, const void *right, void *data)
{
	const struct pp_node *a = *(void *const *)left, *b = *(void *const *)right;
	enum pp_metric metric = GPOINTER_TO_UINT(data);

	if (a->total[metric] != b->total[metric])
		return a->total[metric] < b->total[metric] ? 1 : -1;
	return strcmp(a->frame->sym, b->frame->sym);
}

void pp_tree_sort(struct pp_tree *tree, enum pp_metric metric)
{
	g_autoptr(GPtrArray) children = g_ptr_array_new();

	for (size_t i = 0; i < tree->nr_nodes; i++) {
		struct pp_node *node = tree->nodes->pdata[i];

		if (!node->child || !node->child->sibling)
			continue;
		g_ptr_array_set_size(children, 0);
		for (struct pp_node *child = node->child; child; child = child->sibling)
			g_ptr_array_add(children, child);
		g_ptr_array_sort_with_data(children, by_total, GUINT_TO_POINTER(metric));
		node->child = NULL;
		for (size_t j = children->len; j--;) {
			struct pp_node *child = children->pdata[j];

			child->sibling = node->child;
			node->child = child;
		}
	}
}

struct pp_node *pp_node_next(const struct pp_node *node, bool descend)
{
	if (descend && node->child)
		return node->child;
	while (node && !node->sibling)
		node = node->parent;
	return node ? node->sibling : NULL;
}
