/* SPDX-License-Identifier: GPL-2.0-only */
/* The call tree of functions, for every view that shows one. */
#ifndef PP_ANALYSIS_TREE_H
#define PP_ANALYSIS_TREE_H

#include "analysis/selection.h"

enum pp_tree_kind {
	PP_TREE_TOP_DOWN, /* thread names, then callers before their callees */
	PP_TREE_BOTTOM_UP, /* pp_stack_symbol(), then its callers, and last the thread's name */
};

struct pp_node_time {
	uint64_t total[PP_METRICS];
	uint64_t self[PP_METRICS]; /* what no child has */
};

/* A tree can be PP_MAX_FRAMES + 2 nodes deep. */
struct pp_tree_node {
	const void *key[2]; /* private */
	const struct pp_frame *frame; /* NULL at the root */
	const struct pp_frame *wait; /* at the top of a bottom-up tree: "[wait:CLASS]", or NULL */
	struct pp_tree_node *parent, *child, *sibling;
	struct pp_node_time *ns; /* only in a tree from pp_sum_tree() */
	uint32_t id; /* 0 at the root, and always above the parent's */
	uint32_t depth;
};

struct pp_tree {
	struct pp_tree_node *root;
	GPtrArray *nodes; /* by id */
	GHashTable *by_key;
	struct pp_stacks *thread_names;
};

/* A tree with only its root. */
struct pp_tree *pp_tree_new(void);
void pp_tree_free(struct pp_tree *tree);

/* The top-down node of @stack in threads called @comm. It is added, after its callers, if new. */
struct pp_tree_node *pp_tree_add(struct pp_tree *tree, const char *comm,
				 const struct pp_stack *stack);

/* The @stack that pp_tree_add() returned @node for. */
static inline const struct pp_stack *pp_node_stack(const struct pp_tree_node *node)
{
	return node->key[1];
}

/* The tree of all that is selected, with times. */
struct pp_tree *pp_sum_tree(const struct pp_selection *selection, enum pp_tree_kind kind);

/* Puts every node's children in order. It is stable, and @compare gets pointers to pointers. */
void pp_tree_sort_by(struct pp_tree *tree, GCompareDataFunc compare, void *data);
/* The largest total first, and then by name. */
void pp_tree_sort(struct pp_tree *tree, enum pp_metric metric);

/* The node after @node, depth first, or NULL. Skips the children of @node unless @descend. */
struct pp_tree_node *pp_node_next(const struct pp_tree_node *node, bool descend);

#endif
