/* SPDX-License-Identifier: GPL-2.0-only */
/* Call trees of functions. */
#ifndef PP_ANALYSIS_TREE_H
#define PP_ANALYSIS_TREE_H

#include "analysis/filter.h"

enum pp_tree_kind {
	PP_TREE_TOP_DOWN, /* thread names, then callers before their callees */
	PP_TREE_BOTTOM_UP, /* pp_stack_symbol(), then its callers, and last the thread's name */
};

/* A tree can be PP_MAX_FRAMES + 2 nodes deep. */
struct pp_node {
	const struct pp_frame *frame; /* NULL at the root */
	const struct pp_frame *wait; /* at the top of a bottom-up tree: "[wait:CLASS]", or NULL */
	struct pp_node *parent, *child, *sibling;
	uint64_t total[PP_METRICS];
	uint64_t self[PP_METRICS]; /* what no child has */
	uint32_t id; /* from 0, the root, to below the tree's @nr_nodes */
	uint32_t depth;
};

struct pp_tree {
	struct pp_node *root;
	uint32_t nr_nodes;
	GPtrArray *nodes; /* by id */
};

struct pp_tree *pp_tree_new(const struct pp_profile *profile, const struct pp_filter *filter,
			    enum pp_tree_kind kind);
void pp_tree_free(struct pp_tree *tree);

/* Puts every node's children in order: the largest total first, and then by name. */
void pp_tree_sort(struct pp_tree *tree, enum pp_metric metric);

/* The node after @node, depth first, or NULL. Skips the children of @node unless @descend. */
struct pp_node *pp_node_next(const struct pp_node *node, bool descend);

#endif
