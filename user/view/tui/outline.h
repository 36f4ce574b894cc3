/* SPDX-License-Identifier: GPL-2.0-only */
/* A call tree as a list of rows that fold, with a cursor. It knows nothing about terminals. */
#ifndef PP_VIEW_TUI_OUTLINE_H
#define PP_VIEW_TUI_OUTLINE_H

#include "analysis/tree.h"

enum pp_outline_order {
	PP_ORDER_TOTAL,
	PP_ORDER_SELF,
	PP_ORDER_NAME,
	PP_ORDERS
};

/* Start with all zero but @metric and @order, and end with pp_outline_clear(). */
struct pp_outline {
	enum pp_metric metric; /* nodes without any of it have no row */
	enum pp_outline_order order;
	struct pp_tree *tree;
	bool *open; /* by node */
	GPtrArray *rows; /* of struct pp_tree_node */
	uint32_t cursor;
};

/* Takes over @tree, in place of any other, with every row folded. */
void pp_outline_set_tree(struct pp_outline *outline, struct pp_tree *tree);
void pp_outline_clear(struct pp_outline *outline);

/* Follows a change of @metric or @order. The cursor stays on its node, or goes to a caller. */
void pp_outline_sort(struct pp_outline *outline);

/* The node under the cursor, or NULL if there are no rows. */
struct pp_tree_node *pp_outline_current(const struct pp_outline *outline);
/* The child of @node with the most time, or NULL if none has any. */
struct pp_tree_node *pp_outline_heaviest(const struct pp_outline *outline,
					 const struct pp_tree_node *node);

void pp_outline_move(struct pp_outline *outline, long rows);
/* Unfolds the current row, or else enters it. */
void pp_outline_enter(struct pp_outline *outline);
/* Folds the current row, or else leaves it for its parent. */
void pp_outline_leave(struct pp_outline *outline);
void pp_outline_toggle(struct pp_outline *outline);
void pp_outline_open_all(struct pp_outline *outline, bool open);
/* Unfolds the rows that have a tenth of the time, short of the kernel. */
void pp_outline_open_large(struct pp_outline *outline);
/* Goes down the heaviest calls from the cursor. */
void pp_outline_follow(struct pp_outline *outline);

/* Whether the node's name, as it is shown, holds @text in any case. */
bool pp_outline_matches(const struct pp_tree_node *node, const char *text);
/* Goes to the next match, folded or not, and round the end. Returns how many there are. */
uint32_t pp_outline_find(struct pp_outline *outline, const char *text, bool backwards);

#endif
