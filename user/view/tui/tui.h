/* SPDX-License-Identifier: GPL-2.0-only */
/* The interactive report. */
#ifndef PP_VIEW_TUI_TUI_H
#define PP_VIEW_TUI_TUI_H

#include "analysis/selection.h"

/*
 * Shows @selection until the user quits. Returns false, having written nothing, unless standard
 * output is a terminal that can move its cursor and there is a keyboard to read.
 */
bool pp_tui_run(const struct pp_selection *selection, enum pp_metric metric);

#endif
