/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread's registers in one frame of a copied stack, and the ways to move to the caller. */
#ifndef PP_STACK_UNWIND_CURSOR_H
#define PP_STACK_UNWIND_CURSOR_H

#include <string.h>

#include "stack/unwind/cfi.h"

struct pp_cursor {
	const struct pp_abi *abi;
	uint64_t code_mask; /* removes the signature from a return address */
	uint64_t pc;
	bool returns; /* @pc is a return address, so the call is just before it */
	bool guessed; /* a frame pointer or a guess led here, not the tables */
	uint32_t valid;
	uint64_t regs[PP_NR_REGS];

	const uint8_t *stack;
	uint64_t stack_start, stack_size;
};

static inline bool pp_cursor_reg(const struct pp_cursor *cursor, uint64_t reg, uint64_t *value)
{
	if (reg >= PP_NR_REGS || !(cursor->valid & 1U << reg))
		return false;
	*value = cursor->regs[reg];
	return true;
}

static inline bool pp_cursor_read(const struct pp_cursor *cursor, uint64_t addr, uint64_t *value)
{
	uint64_t offset = addr - cursor->stack_start;
	uint32_t narrow;

	if (offset >= cursor->stack_size || cursor->stack_size - offset < cursor->abi->word)
		return false;
	if (cursor->abi->word == sizeof(*value)) {
		memcpy(value, cursor->stack + offset, sizeof(*value));
		return true;
	}
	memcpy(&narrow, cursor->stack + offset, sizeof(narrow));
	*value = narrow;
	return true;
}

/* Fails if @raw has no stack pointer, or @arch is not one that we can unwind. */
bool pp_cursor_init(struct pp_cursor *cursor, enum pp_arch arch, uint64_t code_mask,
		    const struct pp_raw_stack *raw);

/* Each of these moves to the caller, or fails and changes nothing. */
bool pp_cursor_step(struct pp_cursor *cursor, const struct pp_rule *rule);
bool pp_cursor_step_frame_pointer(struct pp_cursor *cursor);
/* Out of a function that has made no frame, but for @words pushed on the stack. */
bool pp_cursor_step_frameless(struct pp_cursor *cursor, unsigned int words);
/* Out of arm64's signal trampoline, which has no rule. */
bool pp_cursor_step_sigreturn(struct pp_cursor *cursor);

/* The frame pointer is null, which ends a chain of them. */
bool pp_cursor_chain_ends(const struct pp_cursor *cursor);
/* The registers are those with which clone() starts a thread. */
bool pp_cursor_is_new_thread(const struct pp_cursor *cursor);

#endif
