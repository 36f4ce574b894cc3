// SPDX-License-Identifier: GPL-2.0-only
/* The encodings are those of the Arm Architecture Reference Manual, chapter C4. */
#include <string.h>

#include "stack/unwind/insn.h"

#define NOP 0xd503201f
/* The stack pointer or zero, depending on the instruction. */
#define R31 31

static uint32_t field(uint32_t word, int low, int width)
{
	return word >> low & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, int low, int width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static bool matches(uint32_t word, uint32_t mask, uint32_t bits)
{
	return (word & mask) == bits;
}

static void clobber(struct pp_insn *insn, uint32_t reg)
{
	if (reg != R31)
		insn->clobbers |= 1U << reg;
}

static enum pp_insn_kind decode_register_branch(uint32_t word)
{
	uint32_t reg = field(word, 5, 5);

	if (field(word, 21, 2) == 1)
		return PP_INSN_CALL;
	/* RETAA and RETAB have all ones for a register. */
	if (field(word, 21, 3) == 2 && (reg == ARM64_LR || reg == R31))
		return PP_INSN_RETURN;
	/* The PLT and the linker's veneers use these two. */
	return reg == 16 || reg == 17 ? PP_INSN_LINKED_JUMP : PP_INSN_COMPUTED_JUMP;
}

static enum pp_insn_kind decode_control(uint32_t word, uint64_t addr, struct pp_insn *insn)
{
	if (matches(word, 0x7c000000, 0x14000000)) { /* B, BL */
		insn->target = addr + 4LL * signed_field(word, 0, 26);
		return field(word, 31, 1) ? PP_INSN_CALL : PP_INSN_JUMP;
	}
	if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000)) {
		insn->target = addr + 4LL * signed_field(word, 5, 19); /* B.cond, CBZ, CBNZ */
		return PP_INSN_BRANCH;
	}
	if (matches(word, 0x7e000000, 0x36000000)) { /* TBZ, TBNZ */
		insn->target = addr + 4LL * signed_field(word, 5, 14);
		return PP_INSN_BRANCH;
	}
	if (matches(word, 0xfe000000, 0xd6000000))
		return decode_register_branch(word);
	if (matches(word, 0xffe0001f, 0xd4000001)) /* SVC */
		clobber(insn, ARM64_X0);
	else if (matches(word, 0xff000000, 0xd4000000)) /* BRK, HLT */
		return PP_INSN_TRAP;
	else if (matches(word, 0xfff00000, 0xd5300000)) /* MRS */
		clobber(insn, field(word, 0, 5));
	return word == NOP ? PP_INSN_PADDING : PP_INSN_PLAIN;
}

/* Only transfers of whole general registers are @followed. */
static void transfer(struct pp_insn *insn, bool load, bool followed, uint32_t reg, uint32_t base,
		     int32_t offset)
{
	if (followed && load && reg != R31 && reg != base)
		pp_insn_move(insn, PP_MOVE_LOAD, reg, base, offset);
	else if (load)
		clobber(insn, reg);
	else if (followed && (pp_abi_arm64.preserved | 1U << ARM64_LR) & 1U << reg)
		pp_insn_move(insn, PP_MOVE_STORE, reg, base, offset);
}

static void decode_memory(uint32_t word, struct pp_insn *insn)
{
	enum {
		OFFSET,
		POST_INDEX,
		OTHER_OFFSET,
		PRE_INDEX
	} mode = OFFSET;
	uint32_t reg = field(word, 0, 5), base = field(word, 5, 5), size = field(word, 30, 2);
	bool vector = field(word, 26, 1), pair = matches(word, 0x3a000000, 0x28000000);
	bool load = field(word, 22, pair ? 1 : 2), whole = size == (pair ? 2 : 3);
	int32_t offset, at;

	if (pair) {
		mode = field(word, 23, 2);
		offset = signed_field(word, 15, 7) * (vector ? 4 << size : whole ? 8 : 4);
	} else if (matches(word, 0x3b000000, 0x39000000)) { /* a scaled offset */
		offset = field(word, 10, 12) << size;
	} else if (matches(word, 0x3b200000, 0x38000000)) { /* a signed one */
		mode = field(word, 10, 2);
		offset = signed_field(word, 12, 9);
	} else {
		clobber(insn, vector ? R31 : reg);
		return;
	}
	at = mode == POST_INDEX ? 0 : offset;
	if (!vector)
		transfer(insn, load, whole, reg, base, at);
	if (!vector && pair)
		transfer(insn, load, whole, field(word, 10, 5), base, at + 8);
	if (mode == POST_INDEX || mode == PRE_INDEX)
		pp_insn_move(insn, PP_MOVE_COPY, base, base, offset);
}

static bool may_write_sp(uint32_t word)
{
	return matches(word, 0x3f800000, 0x11000000) || /* ADD, SUB with an immediate */
	       matches(word, 0x3fe00000, 0x0b200000) || /* ADD, SUB with an extended register */
	       (matches(word, 0x1f800000, 0x12000000) &&
		field(word, 29, 2) != 3); /* AND, ORR, EOR */
}

static void decode_arithmetic(uint32_t word, struct pp_insn *insn)
{
	uint32_t reg = field(word, 0, 5);

	if (matches(word, 0xbf800000, 0x91000000)) { /* 64-bit ADD, SUB with an immediate */
		int32_t amount = field(word, 10, 12) << 12 * field(word, 22, 1);

		pp_insn_move(insn, PP_MOVE_COPY, reg, field(word, 5, 5),
			     field(word, 30, 1) ? -amount : amount);
	} else if (matches(word, 0xffe0ffe0, 0xaa0003e0) && reg != R31 &&
		   field(word, 16, 5) != R31) { /* MOV */
		pp_insn_move(insn, PP_MOVE_COPY, reg, field(word, 16, 5), 0);
	} else if (reg != R31 || may_write_sp(word)) {
		insn->clobbers = 1U << reg;
	}
}

bool pp_decode_arm64(const uint8_t *bytes, size_t size, uint64_t addr, struct pp_insn *insn)
{
	uint32_t word;

	if (size < sizeof(word) || addr % sizeof(word))
		return false;
	memcpy(&word, bytes, sizeof(word));
	insn->length = sizeof(word);
	if (!field(word, 16, 16)) /* UDF */
		insn->kind = PP_INSN_TRAP;
	else if (matches(word, 0x1c000000, 0x14000000))
		insn->kind = decode_control(word, addr, insn);
	else if (matches(word, 0x0a000000, 0x08000000))
		decode_memory(word, insn);
	else if (matches(word, 0x1c000000, 0x10000000) || matches(word, 0x0e000000, 0x0a000000))
		decode_arithmetic(word, insn);
	return true;
}
