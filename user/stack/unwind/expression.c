// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "stack/unwind/expression.h"

#define MAX_OPERANDS 16

struct machine {
	const struct pp_cursor *cursor;
	uint64_t cfa;
	uint64_t stack[MAX_OPERANDS];
	unsigned int depth;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_OPERANDS)
		return false;
	machine->stack[machine->depth++] = value;
	return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
	if (!machine->depth)
		return false;
	*value = machine->stack[--machine->depth];
	return true;
}

static bool push_register(struct machine *machine, uint64_t reg, uint64_t offset)
{
	uint64_t value;

	return pp_cursor_reg(machine->cursor, reg, &value) && push(machine, value + offset);
}

static bool binary(struct machine *machine, uint8_t atom)
{
	uint64_t a, b;

	if (!pop(machine, &b) || !pop(machine, &a))
		return false;
	switch (atom) {
	case DW_OP_plus:
		return push(machine, a + b);
	case DW_OP_minus:
		return push(machine, a - b);
	case DW_OP_mul:
		return push(machine, a * b);
	case DW_OP_and:
		return push(machine, a & b);
	case DW_OP_or:
		return push(machine, a | b);
	case DW_OP_xor:
		return push(machine, a ^ b);
	case DW_OP_shl:
		return push(machine, b < 64 ? a << b : 0);
	case DW_OP_shr:
		return push(machine, b < 64 ? a >> b : 0);
	case DW_OP_eq:
		return push(machine, a == b);
	case DW_OP_ne:
		return push(machine, a != b);
	case DW_OP_ge:
		return push(machine, (int64_t)a >= (int64_t)b);
	case DW_OP_gt:
		return push(machine, (int64_t)a > (int64_t)b);
	case DW_OP_le:
		return push(machine, (int64_t)a <= (int64_t)b);
	case DW_OP_lt:
		return push(machine, (int64_t)a < (int64_t)b);
	case DW_OP_swap:
		return push(machine, b) && push(machine, a);
	case DW_OP_over:
		return push(machine, a) && push(machine, b) && push(machine, a);
	default:
		return false;
	}
}

static bool execute(struct machine *machine, const Dwarf_Op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_nop:
	case DW_OP_stack_value:
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_drop:
		return pop(machine, &top);
	case DW_OP_dup:
		return machine->depth && push(machine, machine->stack[machine->depth - 1]);
	case DW_OP_deref:
		return pop(machine, &top) && pp_cursor_read(machine->cursor, top, &top) &&
		       push(machine, top);
	case DW_OP_plus_uconst:
		return pop(machine, &top) && push(machine, top + op->number);
	case DW_OP_neg:
		return pop(machine, &top) && push(machine, -top);
	case DW_OP_not:
		return pop(machine, &top) && push(machine, ~top);
	default:
		return binary(machine, op->atom);
	}
}

bool pp_expression_eval(const Dwarf_Op *ops, size_t nr_ops, const struct pp_cursor *cursor,
			uint64_t cfa, uint64_t *result)
{
	struct machine machine = { .cursor = cursor, .cfa = cfa };

	for (size_t i = 0; i < nr_ops; i++) {
		if (!execute(&machine, &ops[i]))
			return false;
	}
	return pop(&machine, result);
}
