// SPDX-License-Identifier: GPL-2.0-only
#include "stack/unwind/pauth.h"

#define MIN_ADDRESS_BITS 36
#define MAX_ADDRESS_BITS 52
/* Bit 55 tells the kernel's addresses from a user's. The byte above is for tags. */
#define USER_BITS ((1ULL << 55) - 1)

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
