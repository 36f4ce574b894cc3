/* SPDX-License-Identifier: GPL-2.0-only */
/* What unwinding needs to know of each calling convention. */
#ifndef PP_STACK_UNWIND_ABI_H
#define PP_STACK_UNWIND_ABI_H

#include "stack/unwind/capture.h"

/* DWARF's numbers for registers. */
enum {
	X86_AX = 0,
	X86_CX = 2,
	X86_BP = 6,
	X86_SP = 7,
	X86_IP = 16,
	I386_SP = 4,
	I386_BP = 5,
	I386_IP = 8,
	ARM64_X0 = 0,
	ARM64_X8 = 8,
	ARM64_FP = 29,
	ARM64_LR = 30,
	ARM64_SP = 31,
};

struct pp_abi {
	uint8_t word; /* bytes in a register */
	uint8_t pushed; /* bytes that a call puts on the stack */
	uint8_t sp, fp;
	uint8_t link; /* the column of the return address */
	uint8_t nr_columns;
	uint32_t preserved; /* a bit for each register that a call leaves alone, besides @sp */
};

extern const struct pp_abi pp_abi_x86_64, pp_abi_i386, pp_abi_arm64;

/* By ELF's e_machine. NULL if we cannot unwind it. */
const struct pp_abi *pp_abi_of(unsigned int machine);

/*
 * arm64's pointer authentication keeps a signature in the unused bits of a return address. These
 * are the bits that the running kernel leaves for the address.
 */
uint64_t pp_pauth_running_mask(void);
/*
 * The same for a profile from elsewhere, in which @highest is the highest address of any code.
 * Signatures start above the address space, which has 36 to 52 bits, so above that too.
 */
uint64_t pp_pauth_mask_covering(uint64_t highest);

#endif
