/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for the addresses of the running kernel, or of the one that an imported profile saw. */
#ifndef PP_STACK_SYMBOLS_KERNEL_H
#define PP_STACK_SYMBOLS_KERNEL_H

#include "stack/resolver.h"

#define PP_KERNEL_DSO "[kernel.kallsyms]"

struct pp_kernel_site {
	uint64_t addr;
	uint64_t start; /* of the function */
	const char *name; /* NULL if unknown */
	const char *dso, *build_id;
	bool tracing; /* may be part of what took the stack, rather than of the stack */
	bool entry; /* of an interrupt or exception, so the next address is not one to return to */

	/* For the caller to cache its frames in, by whether @addr came from a return address. */
	const struct pp_frame *frames[2];
	unsigned int generations[2];
};

struct pp_kernel;

struct pp_kernel *pp_kernel_new(bool live);
void pp_kernel_free(struct pp_kernel *kernel);

/* See pp_resolver_map_kernel(). */
void pp_kernel_map(struct pp_kernel *kernel, const struct pp_mapping *mapping);
/* Whether the profile comes from the very build that is running here. */
bool pp_kernel_is_ours(const struct pp_kernel *kernel);
void pp_kernel_load(struct pp_kernel *kernel);
/* The site lasts until the next call; its strings, as long as @kernel. */
struct pp_kernel_site *pp_kernel_site(struct pp_kernel *kernel, uint64_t addr);

#endif
