// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stddef.h>

#include "stack/unwind/abi.h"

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
