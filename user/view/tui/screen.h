/* SPDX-License-Identifier: GPL-2.0-only */
/* What the interactive report shows. tui.c changes it as keys come, and screen.c draws it. */
#ifndef PP_VIEW_TUI_SCREEN_H
#define PP_VIEW_TUI_SCREEN_H

#include "analysis/timeline.h"
#include "view/tui/outline.h"

enum pp_verdict_size {
	PP_VERDICT_SHORT, /* as much as fits into a third of the screen */
	PP_VERDICT_WHOLE,
	PP_VERDICT_HIDDEN,
	PP_VERDICT_SIZES
};

struct pp_screen {
	const struct pp_profile *profile;
	const struct pp_selection *selection; /* by the command line */
	struct pp_phase phases[PP_MAX_PHASES];
	int nr_phases;
	int phase; /* the one that the tree is limited to, from 1; 0 for none */
	char **verdict;
	enum pp_verdict_size verdict_size;

	enum pp_tree_kind kind;
	struct pp_outline outline;
	GString *search;
	bool typing; /* the search */
	char *message; /* replaces the list of keys until the next one is pressed */
	bool help;

	/* These are set by drawing. */
	int top; /* the first row in sight */
	int page; /* how many rows are */
	int indent; /* how many levels of the tree are off to the left */
};

/* Call this once, after ncurses has started. */
void pp_screen_setup(void);
void pp_screen_draw(struct pp_screen *screen);
/* Says so on the last line until the next draw. The tree of a large recording takes seconds. */
void pp_screen_show_busy(void);

#endif
