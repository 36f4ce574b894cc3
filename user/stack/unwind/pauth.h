/* SPDX-License-Identifier: GPL-2.0-only */
/* arm64's pointer authentication keeps a signature in the unused bits of a return address. */
#ifndef PP_STACK_UNWIND_PAUTH_H
#define PP_STACK_UNWIND_PAUTH_H

#include <stdint.h>

/* The bits that are left for a user address, on the running kernel. */
uint64_t pp_pauth_running_mask(void);
/*
 * The same for a profile from elsewhere, in which @highest is the highest address of any code.
 * Signatures start above the address space, which has 36 to 52 bits, so above that too.
 */
uint64_t pp_pauth_mask_covering(uint64_t highest);

#endif
