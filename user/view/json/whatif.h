/* SPDX-License-Identifier: GPL-2.0-only */
/* A prediction as JSON. */
#ifndef PP_VIEW_JSON_WHATIF_H
#define PP_VIEW_JSON_WHATIF_H

#include <stdio.h>

#include "analysis/whatif.h"

void pp_write_answer_json(FILE *out, const struct pp_answer *answer);

#endif
