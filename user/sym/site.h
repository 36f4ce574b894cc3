/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is known about one address of a file: how to unwind from it, and what to call it. Stacks
 * repeat their addresses, so nearly every frame costs one look-up of this.
 */
#ifndef PP_SYM_SITE_H
#define PP_SYM_SITE_H

#include "sym/resolver.h"

enum pp_site_role {
	PP_SITE_PLAIN,
	PP_SITE_OUTERMOST, /* a thread starts here, whether or not a rule says so */
	PP_SITE_STARTUP, /* only the C library's start-up code lies beyond */
	PP_SITE_SIGRETURN, /* arm64's signal trampoline */
};

struct pp_site {
	uint64_t key;
	uint64_t addr; /* in the file's own terms */
	uint64_t inside; /* @addr, or for a return address, the call before it */
	struct pp_object *object;
	struct pp_function function;
	struct pp_rule *rule; /* NULL if the tables have none */
	enum pp_site_role role;

	unsigned int generation, nr_frames;
	const struct pp_frame **frames;
};

/* NULL if @pc is in no file that can be read. Sites last until the next pp_sites_trim(). */
struct pp_site *pp_site_get(struct pp_sym *sym, struct pp_process *process, uint64_t pc,
			    bool returns);
/* Brings @site->frames up to date: the inlined functions from the innermost, then the real one. */
void pp_site_name(struct pp_sym *sym, struct pp_site *site);
void pp_sites_trim(struct pp_sym *sym);

#endif
