// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "stack/unwind/cursor.h"

#define MAX_OPERANDS 16
#define ARM64_PLT_PUSH 16
#define ARM64_NR_CLONE 220
#define ARM64_NR_CLONE3 435
/* offsetof(struct rt_sigframe, uc.uc_mcontext.regs): x0 to x30, sp, pc. */
#define ARM64_SIGFRAME_REGS 312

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
	return pp_cursor_reg(cursor, cursor->abi->sp, &cursor->stack_start);
}

struct expression_stack {
	const struct pp_cursor *cursor;
	uint64_t cfa;
	uint64_t values[MAX_OPERANDS];
	unsigned int depth;
};

static bool push(struct expression_stack *stack, uint64_t value)
{
	if (stack->depth == MAX_OPERANDS)
		return false;
	stack->values[stack->depth++] = value;
	return true;
}

static bool pop(struct expression_stack *stack, uint64_t *value)
{
	if (!stack->depth)
		return false;
	*value = stack->values[--stack->depth];
	return true;
}

static bool push_register(struct expression_stack *stack, uint64_t reg, uint64_t offset)
{
	uint64_t value;

	return pp_cursor_reg(stack->cursor, reg, &value) && push(stack, value + offset);
}

static bool binary(struct expression_stack *stack, uint8_t atom)
{
	uint64_t a, b;

	if (!pop(stack, &b) || !pop(stack, &a))
		return false;
	switch (atom) {
	case DW_OP_plus:
		return push(stack, a + b);
	case DW_OP_minus:
		return push(stack, a - b);
	case DW_OP_mul:
		return push(stack, a * b);
	case DW_OP_and:
		return push(stack, a & b);
	case DW_OP_or:
		return push(stack, a | b);
	case DW_OP_xor:
		return push(stack, a ^ b);
	case DW_OP_shl:
		return push(stack, b < 64 ? a << b : 0);
	case DW_OP_shr:
		return push(stack, b < 64 ? a >> b : 0);
	case DW_OP_eq:
		return push(stack, a == b);
	case DW_OP_ne:
		return push(stack, a != b);
	case DW_OP_ge:
		return push(stack, (int64_t)a >= (int64_t)b);
	case DW_OP_gt:
		return push(stack, (int64_t)a > (int64_t)b);
	case DW_OP_le:
		return push(stack, (int64_t)a <= (int64_t)b);
	case DW_OP_lt:
		return push(stack, (int64_t)a < (int64_t)b);
	case DW_OP_swap:
		return push(stack, b) && push(stack, a);
	case DW_OP_over:
		return push(stack, a) && push(stack, b) && push(stack, a);
	default:
		return false;
	}
}

static bool execute(struct expression_stack *stack, const Dwarf_Op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_nop:
	case DW_OP_stack_value:
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(stack, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(stack, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(stack, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(stack, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return push(stack, stack->cfa);
	case DW_OP_drop:
		return pop(stack, &top);
	case DW_OP_dup:
		return stack->depth && push(stack, stack->values[stack->depth - 1]);
	case DW_OP_deref:
		return pop(stack, &top) && pp_cursor_read(stack->cursor, top, &top) &&
		       push(stack, top);
	case DW_OP_plus_uconst:
		return pop(stack, &top) && push(stack, top + op->number);
	case DW_OP_neg:
		return pop(stack, &top) && push(stack, -top);
	case DW_OP_not:
		return pop(stack, &top) && push(stack, ~top);
	default:
		return binary(stack, op->atom);
	}
}

/* libdw only decodes expressions. Branches are refused, so that the time is bounded. */
static bool evaluate(const struct pp_reg_rule *how, const struct pp_cursor *cursor, uint64_t cfa,
		     uint64_t *result)
{
	struct expression_stack stack = { .cursor = cursor, .cfa = cfa };

	for (size_t i = 0; i < how->nr_ops; i++) {
		if (!execute(&stack, &how->ops[i]))
			return false;
	}
	return pop(&stack, result);
}

/* arm64's frame pointer points at the saved one, and the rule says where in the frame that is. */
static bool cfa_from_record(const struct pp_cursor *cursor, const struct pp_rule *rule,
			    uint64_t *cfa)
{
	for (uint32_t i = 0; i < rule->nr_regs; i++) {
		const struct pp_reg_rule *how = &rule->regs[i];

		if (how->reg == ARM64_FP && how->kind == PP_AT_CFA) {
			*cfa = cursor->regs[ARM64_FP] - how->offset;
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

static inline bool follow(const struct pp_cursor *cursor, const struct pp_reg_rule *how,
			  uint64_t cfa, uint64_t *value)
{
	switch (how->kind) {
	case PP_AT_CFA:
		return load_saved(cursor, how->reg, cfa + how->offset, value);
	case PP_FROM_CFA:
		*value = cfa + how->offset;
		return true;
	case PP_FROM_REG:
		if (!pp_cursor_reg(cursor, how->base, value))
			return false;
		*value += how->offset;
		return true;
	case PP_AT_REG:
		return pp_cursor_reg(cursor, how->base, value) &&
		       pp_cursor_read(cursor, *value + how->offset, value);
	default:
		return evaluate(how, cursor, cfa, value);
	}
}

static bool restore(const struct pp_cursor *cursor, const struct pp_reg_rule *how, uint64_t cfa,
		    uint64_t *value)
{
	if (!follow(cursor, how, cfa, value))
		return false;
	/* A register's expression gives its address, unless it says otherwise. */
	if (how->kind == PP_BY_EXPRESSION && how->ops[how->nr_ops - 1].atom != DW_OP_stack_value)
		return load_saved(cursor, how->reg, *value, value);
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

/* No register needs another's old value, so this can work in place. */
static bool step_plainly(struct pp_cursor *cursor, const struct pp_rule *rule)
{
	const struct pp_reg_rule *link = &rule->regs[rule->nr_regs - 1];
	int sp = cursor->abi->sp;
	uint64_t cfa, pc;

	if (!find_cfa(cursor, rule, &cfa) || cfa < cursor->regs[sp] + cursor->returns ||
	    !load_saved(cursor, link->reg, cfa + link->offset, &pc))
		return false;
	for (const struct pp_reg_rule *how = rule->regs; how <= link; how++) {
		uint64_t addr = cfa + how->offset;

		if (pp_cursor_read(cursor, addr, &cursor->regs[how->reg]))
			cursor->valid |= 1U << how->reg;
		else if (addr >= cursor->stack_start)
			cursor->valid &= ~(1U << how->reg);
	}
	set(cursor, sp, cfa);
	arrive(cursor, pc, true, false);
	return true;
}

static G_GNUC_NO_INLINE bool step_generally(struct pp_cursor *cursor, const struct pp_rule *rule)
{
	struct pp_cursor caller = *cursor;
	int sp = cursor->abi->sp;
	uint64_t cfa, pc;

	if (!find_cfa(cursor, rule, &cfa))
		return false;
	set(&caller, sp, cfa);
	for (uint32_t i = 0; i < rule->nr_regs; i++) {
		const struct pp_reg_rule *how = &rule->regs[i];
		uint64_t value;

		if (restore(cursor, how, cfa, &value))
			set(&caller, how->reg, value);
		else
			caller.valid &= ~(1U << how->reg);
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

	if (!pp_cursor_reg(cursor, cursor->abi->fp, &record) || record % word ||
	    record < cursor->regs[cursor->abi->sp] || !pp_cursor_read(cursor, record, &fp) ||
	    !pp_cursor_read(cursor, record + word, &pc))
		return false;
	cursor->valid = 0;
	set(cursor, cursor->abi->fp, fp);
	set(cursor, cursor->abi->sp, record + 2 * word);
	arrive(cursor, pc, true, true);
	return true;
}

bool pp_cursor_step_frameless(struct pp_cursor *cursor, unsigned int words)
{
	uint64_t slot = cursor->regs[cursor->abi->sp] + cursor->abi->word * words, pc;

	if (is_arm64(cursor)) {
		if (!pp_cursor_reg(cursor, ARM64_LR, &pc))
			return false;
		set(cursor, ARM64_SP, slot);
	} else {
		if (!pp_cursor_read(cursor, slot, &pc))
			return false;
		set(cursor, cursor->abi->sp, slot + cursor->abi->word);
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
	return cursor->guessed && holds(cursor, cursor->abi->fp, 0);
}

bool pp_cursor_is_new_thread(const struct pp_cursor *cursor)
{
	if (is_arm64(cursor))
		return holds(cursor, ARM64_X0, 0) && (holds(cursor, ARM64_X8, ARM64_NR_CLONE) ||
						      holds(cursor, ARM64_X8, ARM64_NR_CLONE3));
	if (cursor->abi == &pp_abi_i386)
		return false;
	/* The syscall instruction leaves the address after itself in %rcx. */
	return holds(cursor, X86_AX, 0) && holds(cursor, X86_CX, cursor->pc);
}
