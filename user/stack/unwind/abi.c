// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stddef.h>

#include "stack/unwind/abi.h"

#define MIN_ADDRESS_BITS 36
#define MAX_ADDRESS_BITS 52
/* Bit 55 tells the kernel's addresses from a user's. The byte above is for tags. */
#define USER_BITS ((1ULL << 55) - 1)

const struct pp_abi pp_abi_x86_64 = {
	.word = 8,
	.pushed = 8,
	.sp = X86_SP,
	.fp = X86_BP,
	.link = X86_IP,
	.nr_columns = X86_IP + 1,
	.preserved = 0xf048, /* rbx, rbp, r12 to r15 */
};

const struct pp_abi pp_abi_i386 = {
	.word = 4,
	.pushed = 4,
	.sp = I386_SP,
	.fp = I386_BP,
	.link = I386_IP,
	.nr_columns = I386_IP + 1,
	.preserved = 0xe8, /* ebx, ebp, esi, edi */
};

const struct pp_abi pp_abi_arm64 = {
	.word = 8,
	.sp = ARM64_SP,
	.fp = ARM64_FP,
	.link = ARM64_LR,
	.nr_columns = ARM64_SP + 1,
	.preserved = 0x3ff80000, /* x19 to x29 */
};

const struct pp_abi *pp_abi_of(unsigned int machine)
{
	switch (machine) {
	case EM_X86_64:
		return &pp_abi_x86_64;
	case EM_386:
		return &pp_abi_i386;
	case EM_AARCH64:
		return &pp_abi_arm64;
	default:
		return NULL;
	}
}

uint64_t pp_pauth_running_mask(void)
{
#ifdef __aarch64__
	/* XPACLRI clears the bits that the kernel has set aside. A CPU that signs nothing skips it. */
	register uint64_t lr asm("x30") = USER_BITS;

	asm("hint #7" : "+r"(lr));
	return lr;
#else
	return UINT64_MAX;
#endif
}

uint64_t pp_pauth_mask_covering(uint64_t highest)
{
	int bits = MIN_ADDRESS_BITS;

	while (bits < MAX_ADDRESS_BITS && highest >> bits)
		bits++;
	return (1ULL << bits) - 1;
}
