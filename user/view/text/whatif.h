/* SPDX-License-Identifier: GPL-2.0-only */
/* A prediction as text. */
#ifndef PP_VIEW_TEXT_WHATIF_H
#define PP_VIEW_TEXT_WHATIF_H

#include <stdio.h>

#include "analysis/whatif.h"

void pp_write_answer(FILE *out, const struct pp_answer *answer);

#endif
