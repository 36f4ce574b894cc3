/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Registers and stack slots along one path through the code, in terms of what the registers held
 * where the path began. A path from a function's start, or to its return, so gives an unwind rule.
 */
#ifndef PP_STACK_UNWIND_SYMBOLIC_H
#define PP_STACK_UNWIND_SYMBOLIC_H

#include "stack/unwind/cfi.h"
#include "stack/unwind/insn.h"

#define PP_MAX_SLOTS 32

enum pp_term_kind {
	PP_TERM_UNKNOWN,
	PP_TERM_SUM, /* the first value of register @base, plus @offset */
	PP_TERM_WORD, /* what was stored at that address when the path began, plus @addend */
};

struct pp_term {
	uint8_t kind; /* enum pp_term_kind */
	uint8_t base;
	int16_t addend;
	int32_t offset;
};

struct pp_symbolic {
	const struct pp_abi *abi;
	struct pp_term regs[PP_NR_REGS];
	unsigned int nr_slots;
	bool overflowed; /* a store found no slot, so the other words may have changed too */
	struct {
		struct pp_term addr, value;
	} slots[PP_MAX_SLOTS];
};

void pp_symbolic_init(struct pp_symbolic *state, const struct pp_abi *abi);
/* A call counts as having returned. */
void pp_symbolic_execute(struct pp_symbolic *state, const struct pp_insn *insn);
void pp_symbolic_return_from_call(struct pp_symbolic *state);
void pp_symbolic_pop(struct pp_symbolic *state, int32_t bytes);

/* The rule where the path is, if it began at the start of the function. @draft is zeroed. */
bool pp_symbolic_rule_from_start(const struct pp_symbolic *state, union pp_rule_draft *draft);
/* The rule where the path began, if it is at a return. @draft is zeroed. */
bool pp_symbolic_rule_to_return(const struct pp_symbolic *state, union pp_rule_draft *draft);

#endif
