/* SPDX-License-Identifier: GPL-2.0-only */
/* The DWARF expressions of unwind rules, which libdw decodes but does not evaluate for us. */
#ifndef PP_STACK_UNWIND_EXPRESSION_H
#define PP_STACK_UNWIND_EXPRESSION_H

#include "stack/unwind/cursor.h"

/* Branches are refused, so the time is bounded by @nr_ops. */
bool pp_expression_eval(const Dwarf_Op *ops, size_t nr_ops, const struct pp_cursor *cursor,
			uint64_t cfa, uint64_t *result);

#endif
