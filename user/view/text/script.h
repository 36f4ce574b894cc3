/* SPDX-License-Identifier: GPL-2.0-only */
/* Every sample and wait in time order: in perf script's layout, or as one JSON object a line. */
#ifndef PP_VIEW_TEXT_SCRIPT_H
#define PP_VIEW_TEXT_SCRIPT_H

#include <stdio.h>

#include "analysis/selection.h"

/* Returns how many it wrote. */
size_t pp_write_script(FILE *out, const struct pp_selection *selection, bool json);

#endif
