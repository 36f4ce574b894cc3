// SPDX-License-Identifier: GPL-2.0-only
#include "stack/unwind/symbolic.h"

static const struct pp_term unknown;

static struct pp_term first_value(uint8_t reg)
{
	return (struct pp_term){ .kind = PP_TERM_SUM, .base = reg };
}

static bool equal(struct pp_term a, struct pp_term b)
{
	return a.kind && a.kind == b.kind && a.base == b.base && a.offset == b.offset &&
	       a.addend == b.addend;
}

static struct pp_term plus(struct pp_term term, int32_t amount)
{
	if (term.kind == PP_TERM_SUM && !__builtin_add_overflow(term.offset, amount, &term.offset))
		return term;
	if (term.kind == PP_TERM_WORD && !__builtin_add_overflow(term.addend, amount, &term.addend))
		return term;
	return unknown;
}

static unsigned int find_slot(const struct pp_symbolic *state, struct pp_term addr)
{
	unsigned int i = 0;

	while (i < state->nr_slots && !equal(state->slots[i].addr, addr))
		i++;
	return i;
}

static struct pp_term load(const struct pp_symbolic *state, struct pp_term addr)
{
	unsigned int i = find_slot(state, addr);

	if (i < state->nr_slots)
		return state->slots[i].value;
	if (addr.kind != PP_TERM_SUM || state->overflowed)
		return unknown;
	addr.kind = PP_TERM_WORD;
	return addr;
}

static void store(struct pp_symbolic *state, struct pp_term addr, struct pp_term value)
{
	unsigned int i = find_slot(state, addr);

	/* Other registers point into the heap, or at variables. */
	if (addr.kind != PP_TERM_SUM ||
	    (addr.base != state->abi->sp && addr.base != state->abi->fp))
		return;
	if (i == PP_MAX_SLOTS) {
		state->overflowed = true;
		return;
	}
	state->slots[i].addr = addr;
	state->slots[i].value = value;
	state->nr_slots = MAX(state->nr_slots, i + 1);
}

static void clobber(struct pp_symbolic *state, uint32_t mask)
{
	for (; mask; mask &= mask - 1)
		state->regs[__builtin_ctz(mask)] = unknown;
}

void pp_symbolic_init(struct pp_symbolic *state, const struct pp_abi *abi)
{
	*state = (struct pp_symbolic){ .abi = abi };
	for (int reg = 0; reg < abi->nr_columns; reg++)
		state->regs[reg] = first_value(reg);
}

void pp_symbolic_return_from_call(struct pp_symbolic *state)
{
	clobber(state, ~(state->abi->preserved | 1U << state->abi->sp));
}

void pp_symbolic_pop(struct pp_symbolic *state, int32_t bytes)
{
	state->regs[state->abi->sp] = plus(state->regs[state->abi->sp], bytes);
}

void pp_symbolic_execute(struct pp_symbolic *state, const struct pp_insn *insn)
{
	for (const struct pp_move *move = insn->moves; move < insn->moves + insn->nr_moves;
	     move++) {
		struct pp_term sum = plus(state->regs[move->base], move->offset);

		if (move->kind == PP_MOVE_STORE)
			store(state, sum,
			      move->reg == PP_NO_REG ? unknown : state->regs[move->reg]);
		else
			state->regs[move->reg] =
				move->kind == PP_MOVE_LOAD ? load(state, sum) : sum;
	}
	clobber(state, insn->clobbers);
	if (insn->kind == PP_INSN_CALL)
		pp_symbolic_return_from_call(state);
}

static bool is_on_stack(const struct pp_symbolic *state, struct pp_term addr)
{
	return addr.kind == PP_TERM_SUM && addr.base == state->abi->sp;
}

/* Where the first value of @reg is now: in the frame, in a register, or nowhere. */
static struct pp_reg_rule find_saved(const struct pp_symbolic *state, uint8_t reg)
{
	const struct pp_abi *abi = state->abi;
	struct pp_term sp = state->regs[abi->sp];

	for (unsigned int i = 0; i < state->nr_slots; i++) {
		struct pp_term addr = state->slots[i].addr;

		if (equal(state->slots[i].value, first_value(reg)) && is_on_stack(state, addr) &&
		    addr.offset < 0 && (!is_on_stack(state, sp) || addr.offset >= sp.offset))
			return pp_reg_rule_at_cfa(reg, (int64_t)addr.offset - abi->pushed);
	}
	return equal(state->regs[reg], first_value(reg)) ? pp_reg_rule_from_reg(reg, reg, 0) :
							   pp_reg_rule_lost(reg);
}

static void add_reg_rule(struct pp_rule *rule, struct pp_reg_rule how)
{
	if (how.kind != PP_FROM_REG || how.base != how.reg || how.offset)
		rule->regs[rule->nr_regs++] = how;
}

/* The register that tells where the frame is, or PP_NO_REG. */
static uint8_t find_frame(const struct pp_symbolic *state)
{
	const struct pp_abi *abi = state->abi;
	struct pp_term fp = state->regs[abi->fp];

	/* Another path may have moved the stack pointer with alloca(), but not a frame pointer. */
	if (is_on_stack(state, fp) && equal(load(state, fp), first_value(abi->fp)))
		return abi->fp;
	if (is_on_stack(state, state->regs[abi->sp]))
		return state->regs[abi->sp].offset <= 0 ? abi->sp : PP_NO_REG;
	/* Before GCC realigns the stack, it puts the CFA in a register. */
	for (int reg = 0; reg < abi->nr_columns; reg++) {
		if (equal(state->regs[reg], plus(first_value(abi->sp), abi->pushed)))
			return reg;
	}
	return PP_NO_REG;
}

bool pp_symbolic_rule_from_start(const struct pp_symbolic *state, union pp_rule_draft *draft)
{
	const struct pp_abi *abi = state->abi;
	uint8_t base = find_frame(state);
	struct pp_reg_rule link = abi->pushed ? pp_reg_rule_at_cfa(abi->link, -abi->pushed) :
						find_saved(state, abi->link);

	if (base == PP_NO_REG || link.kind == PP_BY_EXPRESSION)
		return false;
	draft->rule.cfa =
		pp_reg_rule_from_reg(0, base, abi->pushed - (int64_t)state->regs[base].offset);
	for (uint32_t mask = abi->preserved; mask; mask &= mask - 1)
		add_reg_rule(&draft->rule, find_saved(state, __builtin_ctz(mask)));
	add_reg_rule(&draft->rule, link);
	draft->rule.return_reg = abi->link;
	return true;
}

static struct pp_reg_rule reg_rule_for(uint8_t reg, struct pp_term value, struct pp_term cfa)
{
	if (value.kind == PP_TERM_SUM)
		return pp_reg_rule_from_reg(reg, value.base, value.offset);
	if (value.kind != PP_TERM_WORD || value.addend)
		return pp_reg_rule_lost(reg);
	if (cfa.kind == PP_TERM_SUM && value.base == cfa.base)
		return pp_reg_rule_at_cfa(reg, (int64_t)value.offset - cfa.offset);
	return pp_reg_rule_at_reg(reg, value.base, value.offset);
}

static struct pp_reg_rule link_at_return(const struct pp_symbolic *state, struct pp_term cfa)
{
	const struct pp_abi *abi = state->abi;

	if (!abi->pushed)
		return reg_rule_for(abi->link, state->regs[abi->link], cfa);
	if (cfa.kind == PP_TERM_WORD)
		return pp_reg_rule_at_cfa(abi->link, -abi->pushed);
	return reg_rule_for(abi->link, load(state, state->regs[abi->sp]), cfa);
}

bool pp_symbolic_rule_to_return(const struct pp_symbolic *state, union pp_rule_draft *draft)
{
	const struct pp_abi *abi = state->abi;
	struct pp_term cfa = plus(state->regs[abi->sp], abi->pushed);
	struct pp_reg_rule link = link_at_return(state, cfa);

	draft->rule.cfa = reg_rule_for(0, cfa, unknown);
	if (draft->rule.cfa.kind == PP_BY_EXPRESSION || link.kind == PP_BY_EXPRESSION ||
	    (is_on_stack(state, cfa) && cfa.offset < 0))
		return false;
	for (uint32_t mask = abi->preserved; mask; mask &= mask - 1) {
		uint8_t reg = __builtin_ctz(mask);

		add_reg_rule(&draft->rule, reg_rule_for(reg, state->regs[reg], cfa));
	}
	add_reg_rule(&draft->rule, link);
	draft->rule.return_reg = abi->link;
	return true;
}
