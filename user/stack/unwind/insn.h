/* SPDX-License-Identifier: GPL-2.0-only */
/* A machine instruction, reduced to where it goes next and how it moves registers and the stack. */
#ifndef PP_STACK_UNWIND_INSN_H
#define PP_STACK_UNWIND_INSN_H

#include <stdbool.h>
#include <stddef.h>

#include "stack/unwind/abi.h"

#define PP_MAX_INSN 15
/* As a source: a value that we do not follow. */
#define PP_NO_REG 0xff

enum pp_insn_kind {
	PP_INSN_PLAIN,
	PP_INSN_PADDING,
	PP_INSN_BRANCH, /* to @target, or on */
	PP_INSN_JUMP,
	PP_INSN_CALL, /* @target is 0 if it is computed */
	PP_INSN_SYSTEM_CALL, /* a call into the vDSO, which needs no frame and always returns */
	PP_INSN_RETURN,
	PP_INSN_LINKED_JUMP, /* to another function, through a slot that the loader fills */
	PP_INSN_COMPUTED_JUMP, /* within the function or out of it */
	PP_INSN_TRAP,
};

enum pp_move_kind {
	PP_MOVE_COPY, /* @reg = @base + @offset */
	PP_MOVE_LOAD, /* @reg = the word at @base + @offset */
	PP_MOVE_STORE, /* the word at @base + @offset = @reg */
};

struct pp_move {
	uint8_t kind; /* enum pp_move_kind */
	uint8_t reg, base;
	int32_t offset;
};

/* What a call or a return does to the stack is not among its moves. */
struct pp_insn {
	enum pp_insn_kind kind;
	uint8_t length, nr_moves;
	struct pp_move moves[3]; /* in order */
	uint32_t clobbers; /* the registers that it then changes in other ways */
	uint64_t target;
	uint16_t popped; /* the bytes of arguments that a return removes */
};

static inline void pp_insn_move(struct pp_insn *insn, enum pp_move_kind kind, uint8_t reg,
				uint8_t base, int32_t offset)
{
	insn->moves[insn->nr_moves++] = (struct pp_move){ kind, reg, base, offset };
}

/* @insn is zeroed. These fail if the @size @bytes at @addr start with no instruction. */
bool pp_decode_x86(const struct pp_abi *abi, const uint8_t *bytes, size_t size, uint64_t addr,
		   struct pp_insn *insn);
bool pp_decode_arm64(const uint8_t *bytes, size_t size, uint64_t addr, struct pp_insn *insn);

#endif
