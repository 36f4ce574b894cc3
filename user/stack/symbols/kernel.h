/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for the addresses of the running kernel, or of the one that an imported profile saw. */
#ifndef PP_STACK_SYMBOLS_KERNEL_H
#define PP_STACK_SYMBOLS_KERNEL_H

#include "stack/maps/mapping.h"
#include "stack/symbols/builder.h"
#include "stack/unwind/capture.h"

#define PP_KERNEL_DSO "[kernel.kallsyms]"

struct pp_kernel;

struct pp_kernel *pp_kernel_new(bool live);
void pp_kernel_free(struct pp_kernel *kernel);

/* See pp_resolver_map_kernel(). */
void pp_kernel_map(struct pp_kernel *kernel, const struct pp_mapping *mapping);
/* Whether the profile comes from the very build that is running here. */
bool pp_kernel_is_ours(const struct pp_kernel *kernel);
void pp_kernel_load(struct pp_kernel *kernel);
/* The function at @addr, or NULL. The name lasts as long as @kernel. */
const char *pp_kernel_name(struct pp_kernel *kernel, uint64_t addr);
void pp_kernel_add_frames(struct pp_kernel *kernel, const struct pp_raw_stack *raw,
			  struct pp_stack_builder *builder);

#endif
