// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "analysis/tree.h"

/*
 * Turned over, stacks share no callers, so deep ones could make billions of nodes. Past this many
 * a new stack adds only its function, and the time of its callers stays in that node's @self.
 */
#define MAX_BOTTOM_UP_NODES 1000000
/* A tree can have millions of nodes, and one allocation for each would add a tenth to it. */
#define BLOCK_NODES 1024

static guint hash_key(const void *key)
{
	const uintptr_t *words = key;

	return (words[0] * 31 + words[1]) * 0x9e3779b97f4a7c15ULL >> 32;
}

static gboolean equal_keys(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(((struct pp_tree_node *)0)->key));
}

static struct pp_tree_node *find_node(const struct pp_tree *tree, const void *scope,
				      const void *subject)
{
	return g_hash_table_lookup(tree->by_key, (const void *[]){ scope, subject });
}

static struct pp_tree_node *add_node(struct pp_tree *tree, const void *scope, const void *subject,
				     struct pp_tree_node *parent, const struct pp_frame *frame)
{
	uint32_t id = tree->nodes->len;
	struct pp_tree_node *node = id % BLOCK_NODES ?
					    (struct pp_tree_node *)tree->nodes->pdata[id - 1] + 1 :
					    g_new(struct pp_tree_node, BLOCK_NODES);

	*node = (struct pp_tree_node){ { scope, subject }, frame, .id = id };
	if (parent) {
		node->parent = parent;
		node->depth = parent->depth + 1;
		node->sibling = parent->child;
		parent->child = node;
	}
	g_ptr_array_add(tree->nodes, node);
	g_hash_table_add(tree->by_key, node);
	return node;
}

struct pp_tree *pp_tree_new(void)
{
	struct pp_tree *tree = g_new(struct pp_tree, 1);

	tree->nodes = g_ptr_array_new();
	tree->by_key = g_hash_table_new(hash_key, equal_keys);
	tree->thread_names = pp_stacks_new();
	tree->root = add_node(tree, NULL, NULL, NULL, NULL);
	return tree;
}

void pp_tree_free(struct pp_tree *tree)
{
	if (!tree)
		return;
	g_free(tree->root->ns);
	pp_stacks_free(tree->thread_names);
	g_hash_table_unref(tree->by_key);
	for (size_t id = 0; id < tree->nodes->len; id += BLOCK_NODES)
		g_free(tree->nodes->pdata[id]);
	g_ptr_array_unref(tree->nodes);
	g_free(tree);
}

static struct pp_tree_node *thread_node(struct pp_tree *tree, struct pp_tree_node *parent,
					const char *comm)
{
	struct pp_frame name = { .sym = comm, .flags = PP_FRAME_THREAD };

	return find_node(tree, parent, comm) ?:
					       add_node(tree, parent, comm, parent,
							pp_stacks_frame(tree->thread_names, &name));
}

/* Equal stacks are one, so a node is found by its whole stack, with no walk from the root. */
struct pp_tree_node *pp_tree_add(struct pp_tree *tree, const char *comm,
				 const struct pp_stack *stack)
{
	if (!stack)
		return thread_node(tree, tree->root, comm);
	return find_node(tree, comm, stack) ?:
		       add_node(tree, comm, stack, pp_tree_add(tree, comm, stack->caller),
				stack->frame);
}

static struct pp_tree_node *add_bottom_up(struct pp_tree *tree, const char *comm,
					  const struct pp_stack *stack)
{
	const struct pp_frame *wait = stack->frame->flags & PP_FRAME_WAIT ? stack->frame : NULL;
	struct pp_tree_node *node = tree->root;

	for (stack = pp_stack_symbol(stack); stack; stack = stack->caller, wait = NULL) {
		/* A function has a branch for its own work, and one for each class of its waits. */
		const void *scope = wait ? (const void *)wait : node;

		node = find_node(tree, scope, stack->frame) ?:
			       add_node(tree, scope, stack->frame, node, stack->frame);
		node->wait = wait;
		if (tree->nodes->len > MAX_BOTTOM_UP_NODES && !node->child)
			return node;
	}
	return thread_node(tree, node, comm);
}

struct pp_tree *pp_sum_tree(const struct pp_selection *selection, enum pp_tree_kind kind)
{
	g_autoptr(GArray) sums = pp_sum_stacks(selection);
	GArray *times = g_array_new(FALSE, TRUE, sizeof(struct pp_node_time));
	struct pp_tree *tree = pp_tree_new();
	struct pp_node_time *ns;

	g_array_set_size(times, 1);
	pp_for_each(const struct pp_stack_sum, sum, sums) {
		const struct pp_tree_node *node =
			kind == PP_TREE_TOP_DOWN ? pp_tree_add(tree, sum->comm, sum->stack) :
						   add_bottom_up(tree, sum->comm, sum->stack);

		g_array_set_size(times, tree->nodes->len);
		pp_add_metrics(g_array_index(times, struct pp_node_time, node->id).self, sum->ns);
	}
	ns = (struct pp_node_time *)g_array_free(times, FALSE);
	for (size_t id = tree->nodes->len; id--;) {
		struct pp_tree_node *node = tree->nodes->pdata[id];

		node->ns = &ns[id];
		pp_add_metrics(ns[id].total, ns[id].self);
		if (node->parent)
			pp_add_metrics(ns[node->parent->id].total, ns[id].total);
	}
	return tree;
}

static int by_total(const void *left, const void *right, void *data)
{
	const struct pp_tree_node *a = *(void *const *)left, *b = *(void *const *)right;
	enum pp_metric metric = GPOINTER_TO_UINT(data);

	return PP_COMPARE(b->ns->total[metric], a->ns->total[metric]) ?:
		       strcmp(a->frame->sym, b->frame->sym);
}

void pp_tree_sort_by(struct pp_tree *tree, GCompareDataFunc compare, void *data)
{
	g_autoptr(GPtrArray) children = g_ptr_array_new();

	for (size_t i = 0; i < tree->nodes->len; i++) {
		struct pp_tree_node *node = tree->nodes->pdata[i];

		if (!node->child || !node->child->sibling)
			continue;
		g_ptr_array_set_size(children, 0);
		for (struct pp_tree_node *child = node->child; child; child = child->sibling)
			g_ptr_array_add(children, child);
		g_ptr_array_sort_with_data(children, compare, data);
		node->child = NULL;
		for (size_t j = children->len; j--;) {
			struct pp_tree_node *child = children->pdata[j];

			child->sibling = node->child;
			node->child = child;
		}
	}
}

void pp_tree_sort(struct pp_tree *tree, enum pp_metric metric)
{
	pp_tree_sort_by(tree, by_total, GUINT_TO_POINTER(metric));
}

struct pp_tree_node *pp_node_next(const struct pp_tree_node *node, bool descend)
{
	if (descend && node->child)
		return node->child;
	while (node && !node->sibling)
		node = node->parent;
	return node ? node->sibling : NULL;
}
