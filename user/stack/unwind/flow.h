/* SPDX-License-Identifier: GPL-2.0-only */
/* Unwind rules for code that has no tables, such as musl's, derived from its instructions. */
#ifndef PP_STACK_UNWIND_FLOW_H
#define PP_STACK_UNWIND_FLOW_H

#include "stack/unwind/cfi.h"
#include "stack/unwind/code.h"

/* What the symbols and tables say about the function that holds an address. */
struct pp_bounds {
	uint64_t low, high; /* it lies between these */
	bool exact; /* and it is entered at @low */
};

/*
 * The rule at @addr, which is a return address if @returns. Code can mislead, so check that the
 * caller which the rule yields has made a call.
 */
bool pp_flow_rule(struct pp_code *code, uint64_t addr, bool returns, struct pp_bounds bounds,
		  union pp_rule_draft *draft);

#endif
