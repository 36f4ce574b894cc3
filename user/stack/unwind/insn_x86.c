// SPDX-License-Identifier: GPL-2.0-only
#include <Zydis/Zydis.h>

#include "stack/unwind/insn.h"

struct x86_insn {
	const struct pp_abi *abi;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
};

static ZydisRegister enclosing(const struct x86_insn *d, ZydisRegister reg)
{
	return ZydisRegisterGetLargestEnclosing(d->insn.machine_mode, reg);
}

/* DWARF's number for a general register of full width, or PP_NO_REG. */
static uint8_t number(const struct x86_insn *d, ZydisRegister reg)
{
	static const uint8_t legacy[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	uint8_t id = ZydisRegisterGetId(reg);

	if (d->abi == &pp_abi_i386)
		return ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR32 ? id : PP_NO_REG;
	if (ZydisRegisterGetClass(reg) != ZYDIS_REGCLASS_GPR64 || id >= X86_IP)
		return PP_NO_REG;
	return id < sizeof(legacy) ? legacy[id] : id;
}

static uint8_t register_of(const struct x86_insn *d, const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_REGISTER ? number(d, op->reg.value) : PP_NO_REG;
}

static bool is_thread_local(const ZydisDecodedOperand *op)
{
	return op->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       (op->mem.segment == ZYDIS_REGISTER_FS || op->mem.segment == ZYDIS_REGISTER_GS);
}

/* The register of an operand such as 8(%rsp), or PP_NO_REG. */
static uint8_t base_of(const struct x86_insn *d, const ZydisDecodedOperand *op)
{
	if (op->type != ZYDIS_OPERAND_TYPE_MEMORY || op->mem.index != ZYDIS_REGISTER_NONE ||
	    is_thread_local(op))
		return PP_NO_REG;
	return number(d, op->mem.base);
}

static void push(const struct pp_abi *abi, struct pp_insn *insn, uint8_t reg, int size)
{
	pp_insn_move(insn, PP_MOVE_STORE, reg, abi->sp, -size);
	pp_insn_move(insn, PP_MOVE_COPY, abi->sp, abi->sp, -size);
}

static void pop(const struct pp_abi *abi, struct pp_insn *insn, uint8_t reg, int size)
{
	pp_insn_move(insn, PP_MOVE_COPY, abi->sp, abi->sp, size);
	if (reg != PP_NO_REG)
		pp_insn_move(insn, PP_MOVE_LOAD, reg, abi->sp, -size);
}

static void decode_mov(const struct x86_insn *d, struct pp_insn *insn)
{
	const ZydisDecodedOperand *to = &d->ops[0], *from = &d->ops[1];
	uint8_t dst = register_of(d, to), src = register_of(d, from);

	if (dst != PP_NO_REG && src != PP_NO_REG)
		pp_insn_move(insn, PP_MOVE_COPY, dst, src, 0);
	else if (dst != PP_NO_REG && base_of(d, from) != PP_NO_REG)
		pp_insn_move(insn, PP_MOVE_LOAD, dst, base_of(d, from), from->mem.disp.value);
	else if (src != PP_NO_REG && d->abi->preserved & 1U << src && base_of(d, to) != PP_NO_REG)
		pp_insn_move(insn, PP_MOVE_STORE, src, base_of(d, to), to->mem.disp.value);
}

static void decode_moves(const struct x86_insn *d, struct pp_insn *insn)
{
	const ZydisDecodedOperand *from = &d->ops[1];
	const struct pp_abi *abi = d->abi;
	uint8_t reg = d->insn.operand_count_visible ? register_of(d, &d->ops[0]) : PP_NO_REG;
	int sign = d->insn.mnemonic == ZYDIS_MNEMONIC_SUB ? -1 : 1;

	switch (d->insn.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(abi, insn, reg, d->insn.operand_width / 8);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		pop(abi, insn, reg, d->insn.operand_width / 8);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		pp_insn_move(insn, PP_MOVE_COPY, abi->sp, abi->fp, 0);
		pop(abi, insn, abi->fp, abi->word);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (reg != PP_NO_REG && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			pp_insn_move(insn, PP_MOVE_COPY, reg, reg, sign * from->imm.value.s);
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (reg != PP_NO_REG && base_of(d, from) != PP_NO_REG)
			pp_insn_move(insn, PP_MOVE_COPY, reg, base_of(d, from),
				     from->mem.disp.value);
		break;
	case ZYDIS_MNEMONIC_MOV:
		decode_mov(d, insn);
		break;
	default:
		break;
	}
}

static uint32_t written_registers(const struct x86_insn *d)
{
	uint32_t mask = 0;

	for (const ZydisDecodedOperand *op = d->ops; op < d->ops + d->insn.operand_count; op++) {
		bool written = op->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			       op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		uint8_t reg = written ? number(d, enclosing(d, op->reg.value)) : PP_NO_REG;

		if (reg != PP_NO_REG)
			mask |= 1U << reg;
	}
	return mask;
}

static bool is_through_slot(const struct x86_insn *d)
{
	const ZydisDecodedOperand *op = &d->ops[0];

	if (op->type != ZYDIS_OPERAND_TYPE_MEMORY || op->mem.index != ZYDIS_REGISTER_NONE)
		return false;
	return op->mem.base == ZYDIS_REGISTER_RIP || op->mem.base == ZYDIS_REGISTER_NONE ||
	       op->mem.base == ZYDIS_REGISTER_EBX;
}

/* Assemblers pad 32-bit code with "lea 0(%esi), %esi". */
static bool is_no_op(const struct x86_insn *d, const struct pp_insn *insn)
{
	const struct pp_move *move = &insn->moves[0];

	if (d->insn.mnemonic == ZYDIS_MNEMONIC_NOP)
		return true;
	return insn->nr_moves == 1 && move->kind == PP_MOVE_COPY && move->reg == move->base &&
	       !move->offset;
}

static enum pp_insn_kind decode_call(const struct x86_insn *d, uint64_t addr, struct pp_insn *insn)
{
	/* 32-bit code makes system calls so. */
	if (d->abi == &pp_abi_i386 && is_thread_local(&d->ops[0])) {
		insn->clobbers = 1U << X86_AX;
		return PP_INSN_SYSTEM_CALL;
	}
	/* And so it finds its own address. */
	if (d->abi == &pp_abi_i386 && insn->target == addr + insn->length) {
		push(d->abi, insn, PP_NO_REG, d->abi->word);
		return PP_INSN_PLAIN;
	}
	return PP_INSN_CALL;
}

static enum pp_insn_kind decode_kind(const struct x86_insn *d, uint64_t addr, struct pp_insn *insn)
{
	switch (d->insn.mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return decode_call(d, addr, insn);
	case ZYDIS_MNEMONIC_RET:
		insn->popped = d->insn.operand_count_visible ? d->ops[0].imm.value.u : 0;
		return PP_INSN_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		if (insn->target)
			return PP_INSN_JUMP;
		return is_through_slot(d) ? PP_INSN_LINKED_JUMP : PP_INSN_COMPUTED_JUMP;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return PP_INSN_TRAP;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		insn->clobbers = (written_registers(d) & ~(1U << d->abi->sp)) | 1U << X86_AX;
		return PP_INSN_PLAIN;
	default:
		break;
	}
	decode_moves(d, insn);
	if (!insn->nr_moves)
		insn->clobbers = written_registers(d);
	if (insn->target)
		return PP_INSN_BRANCH;
	return is_no_op(d, insn) ? PP_INSN_PADDING : PP_INSN_PLAIN;
}

bool pp_decode_x86(const struct pp_abi *abi, const uint8_t *bytes, size_t size, uint64_t addr,
		   struct pp_insn *insn)
{
	ZydisDecoder decoder;
	struct x86_insn d;

	d.abi = abi;
	if (abi == &pp_abi_i386)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &d.insn, d.ops)))
		return false;
	insn->length = d.insn.length;
	if (d.insn.operand_count_visible && d.ops[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    d.ops[0].imm.is_relative)
		insn->target = addr + insn->length + d.ops[0].imm.value.s;
	insn->kind = decode_kind(&d, addr, insn);
	return true;
}
