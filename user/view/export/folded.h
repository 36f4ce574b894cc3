/* SPDX-License-Identifier: GPL-2.0-only */
/* Folded stacks: "thread-name;root;...;leaf NANOSECONDS". */
#ifndef PP_VIEW_EXPORT_FOLDED_H
#define PP_VIEW_EXPORT_FOLDED_H

#include <stdio.h>

#include "analysis/filter.h"

void pp_write_folded(FILE *out, const struct pp_profile *profile, const struct pp_filter *filter,
		     enum pp_metric metric);

#endif
