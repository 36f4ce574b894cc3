// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "stack/unwind/cursor.h"
#include "stack/unwind/expression.h"

#define ARM64_PLT_PUSH 16
#define ARM64_NR_CLONE 220
#define ARM64_NR_CLONE3 435
/* offsetof(struct rt_sigframe, uc.uc_mcontext.regs): x0 to x30, sp, pc. */
#define ARM64_SIGFRAME_REGS 312

static int sp_of(const struct pp_cursor *cursor)
{
	return cursor->abi->sp;
}

static int fp_of(const struct pp_cursor *cursor)
{
	return cursor->abi->fp;
}

static bool is_arm64(const struct pp_cursor *cursor)
{
	return cursor->abi == &pp_abi_arm64;
}

static void set(struct pp_cursor *cursor, int reg, uint64_t value)
{
	cursor->regs[reg] = value;
	cursor->valid |= 1U << reg;
}

static void arrive(struct pp_cursor *cursor, uint64_t pc, bool returns, bool guessed)
{
	cursor->pc = pc & cursor->code_mask;
	cursor->returns = returns;
	cursor->guessed = guessed;
	/* The rule for a PLT entry computes with the instruction pointer. */
	if (!is_arm64(cursor))
		set(cursor, cursor->abi->link, pc);
}

static const struct pp_abi *abi_of(enum pp_arch arch, const struct pp_raw_stack *raw)
{
	if (arch == PP_ARCH_X86_64)
		return raw->flags & PP_RAW_32_BIT ? &pp_abi_i386 : &pp_abi_x86_64;
	return arch == PP_ARCH_ARM64 && !(raw->flags & PP_RAW_32_BIT) ? &pp_abi_arm64 : NULL;
}

bool pp_cursor_init(struct pp_cursor *cursor, enum pp_arch arch, uint64_t code_mask,
		    const struct pp_raw_stack *raw)
{
	/* By their numbers in x86-64. */
	static const uint8_t i386_numbers[] = { 0, 2, 1, 3, 6, 7, I386_BP, I386_SP };

	*cursor = (struct pp_cursor){
		.abi = abi_of(arch, raw),
		.code_mask = code_mask,
		.stack = raw->stack,
		.stack_size = raw->stack ? raw->stack_size : 0,
	};
	if (!cursor->abi || !raw->regs)
		return false;
	for (uint32_t left = raw->regs_valid; left; left &= left - 1) {
		size_t reg = __builtin_ctz(left);

		if (cursor->abi != &pp_abi_i386)
			set(cursor, reg, raw->regs[reg]);
		else if (reg < sizeof(i386_numbers))
			set(cursor, i386_numbers[reg], (uint32_t)raw->regs[reg]);
	}
	arrive(cursor, raw->ip, false, false);
	return pp_cursor_reg(cursor, sp_of(cursor), &cursor->stack_start);
}

/* arm64's frame pointer points at the saved one, and the rule says where in the frame that is. */
static bool cfa_from_record(const struct pp_cursor *cursor, const struct pp_rule *rule,
			    uint64_t *cfa)
{
	for (uint32_t i = 0; i < rule->nr_recipes; i++) {
		const struct pp_recipe *recipe = &rule->recipes[i];

		if (recipe->reg == ARM64_FP && recipe->how == PP_AT_CFA) {
			*cfa = cursor->regs[ARM64_FP] - recipe->offset;
			return cursor->valid & 1U << ARM64_FP;
		}
	}
	return false;
}

static inline bool load_saved(const struct pp_cursor *cursor, int reg, uint64_t addr,
			      uint64_t *value)
{
	/*
	 * The rules of an x86 epilogue still point at slots that it has popped. Those lie below the
	 * copy, but the register already has their value.
	 */
	if (addr < cursor->stack_start)
		return pp_cursor_reg(cursor, reg, value);
	return pp_cursor_read(cursor, addr, value);
}

static inline bool follow(const struct pp_cursor *cursor, const struct pp_recipe *recipe,
			  uint64_t cfa, uint64_t *value)
{
	switch (recipe->how) {
	case PP_AT_CFA:
		return load_saved(cursor, recipe->reg, cfa + recipe->offset, value);
	case PP_FROM_CFA:
		*value = cfa + recipe->offset;
		return true;
	case PP_FROM_REG:
		if (!pp_cursor_reg(cursor, recipe->base, value))
			return false;
		*value += recipe->offset;
		return true;
	case PP_AT_REG:
		return pp_cursor_reg(cursor, recipe->base, value) &&
		       pp_cursor_read(cursor, *value + recipe->offset, value);
	default:
		return pp_expression_eval(recipe->ops, recipe->nr_ops, cursor, cfa, value);
	}
}

static bool restore(const struct pp_cursor *cursor, const struct pp_recipe *recipe, uint64_t cfa,
		    uint64_t *value)
{
	if (!follow(cursor, recipe, cfa, value))
		return false;
	/* A register's expression gives its address, unless it says otherwise. */
	if (recipe->how == PP_BY_EXPRESSION &&
	    recipe->ops[recipe->nr_ops - 1].atom != DW_OP_stack_value)
		return load_saved(cursor, recipe->reg, *value, value);
	return true;
}

static inline bool find_cfa(const struct pp_cursor *cursor, const struct pp_rule *rule,
			    uint64_t *cfa)
{
	bool found = follow(cursor, &rule->cfa, 0, cfa);
	uint64_t by_record;

	if (!is_arm64(cursor) || !cursor->returns || !cfa_from_record(cursor, rule, &by_record))
		return found;
	/*
	 * A guess loses arm64's stack pointer, since a frame record may lie anywhere in its frame.
	 * So do glibc's rules for lazy binding, which overlook what the PLT has pushed.
	 */
	if (!found || cursor->guessed || by_record == *cfa + ARM64_PLT_PUSH)
		*cfa = by_record;
	return true;
}

/* No recipe needs another register's old value, so this can work in place. */
static bool step_plainly(struct pp_cursor *cursor, const struct pp_rule *rule)
{
	const struct pp_recipe *link = &rule->recipes[rule->nr_recipes - 1];
	int sp = sp_of(cursor);
	uint64_t cfa, pc;

	if (!find_cfa(cursor, rule, &cfa) || cfa < cursor->regs[sp] + cursor->returns ||
	    !load_saved(cursor, link->reg, cfa + link->offset, &pc))
		return false;
	for (const struct pp_recipe *recipe = rule->recipes; recipe <= link; recipe++) {
		uint64_t addr = cfa + recipe->offset;

		if (pp_cursor_read(cursor, addr, &cursor->regs[recipe->reg]))
			cursor->valid |= 1U << recipe->reg;
		else if (addr >= cursor->stack_start)
			cursor->valid &= ~(1U << recipe->reg);
	}
	set(cursor, sp, cfa);
	arrive(cursor, pc, true, false);
	return true;
}

static G_GNUC_NO_INLINE bool step_generally(struct pp_cursor *cursor, const struct pp_rule *rule)
{
	struct pp_cursor caller = *cursor;
	int sp = sp_of(cursor);
	uint64_t cfa, pc;

	if (!find_cfa(cursor, rule, &cfa))
		return false;
	set(&caller, sp, cfa);
	for (uint32_t i = 0; i < rule->nr_recipes; i++) {
		const struct pp_recipe *recipe = &rule->recipes[i];
		uint64_t value;

		if (restore(cursor, recipe, cfa, &value))
			set(&caller, recipe->reg, value);
		else
			caller.valid &= ~(1U << recipe->reg);
	}
	if (!pp_cursor_reg(&caller, rule->return_reg, &pc) || !(caller.valid & 1U << sp))
		return false;
	/* A function that has made a call has a frame. Insisting on it also ends every loop. */
	if (!rule->signal && caller.regs[sp] < cursor->regs[sp] + cursor->returns)
		return false;
	arrive(&caller, pc, !rule->signal, false);
	*cursor = caller;
	return true;
}

bool pp_cursor_step(struct pp_cursor *cursor, const struct pp_rule *rule)
{
	return rule->plain ? step_plainly(cursor, rule) : step_generally(cursor, rule);
}

bool pp_cursor_step_frame_pointer(struct pp_cursor *cursor)
{
	uint64_t word = cursor->abi->word, record, fp, pc;

	if (!pp_cursor_reg(cursor, fp_of(cursor), &record) || record % word ||
	    record < cursor->regs[sp_of(cursor)] || !pp_cursor_read(cursor, record, &fp) ||
	    !pp_cursor_read(cursor, record + word, &pc))
		return false;
	cursor->valid = 0;
	set(cursor, fp_of(cursor), fp);
	set(cursor, sp_of(cursor), record + 2 * word);
	arrive(cursor, pc, true, true);
	return true;
}

bool pp_cursor_step_frameless(struct pp_cursor *cursor, unsigned int words)
{
	uint64_t slot = cursor->regs[sp_of(cursor)] + cursor->abi->word * words, pc;

	if (is_arm64(cursor)) {
		if (!pp_cursor_reg(cursor, ARM64_LR, &pc))
			return false;
		set(cursor, ARM64_SP, slot);
	} else {
		if (!pp_cursor_read(cursor, slot, &pc))
			return false;
		set(cursor, sp_of(cursor), slot + cursor->abi->word);
	}
	arrive(cursor, pc, true, true);
	return true;
}

bool pp_cursor_step_sigreturn(struct pp_cursor *cursor)
{
	uint64_t saved = cursor->regs[ARM64_SP] + ARM64_SIGFRAME_REGS, regs[PP_NR_REGS + 1];

	if (!is_arm64(cursor))
		return false;
	for (int reg = 0; reg <= PP_NR_REGS; reg++) {
		if (!pp_cursor_read(cursor, saved + 8 * reg, &regs[reg]))
			return false;
	}
	for (int reg = 0; reg < PP_NR_REGS; reg++)
		set(cursor, reg, regs[reg]);
	arrive(cursor, regs[PP_NR_REGS], false, false);
	return true;
}

static bool holds(const struct pp_cursor *cursor, int reg, uint64_t expected)
{
	uint64_t value;

	return pp_cursor_reg(cursor, reg, &value) && value == expected;
}

bool pp_cursor_chain_ends(const struct pp_cursor *cursor)
{
	return cursor->guessed && holds(cursor, fp_of(cursor), 0);
}

bool pp_cursor_is_newborn(const struct pp_cursor *cursor)
{
	if (is_arm64(cursor))
		return holds(cursor, ARM64_X0, 0) && (holds(cursor, ARM64_X8, ARM64_NR_CLONE) ||
						      holds(cursor, ARM64_X8, ARM64_NR_CLONE3));
	if (cursor->abi == &pp_abi_i386)
		return false;
	/* The syscall instruction leaves the address after itself in %rcx. */
	return holds(cursor, X86_AX, 0) && holds(cursor, X86_CX, cursor->pc);
}
