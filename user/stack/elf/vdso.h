/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that the kernel maps into every process. All of one word size get the same. */
#ifndef PP_STACK_ELF_VDSO_H
#define PP_STACK_ELF_VDSO_H

#include "stack/elf/image.h"

/* That of the running kernel, or NULL. */
struct pp_image *pp_vdso_image(bool for_32_bit);

#endif
