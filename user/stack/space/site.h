/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is known about one address of a file: how to unwind from it, and what to call it. Stacks
 * repeat their addresses, so nearly every frame costs one look-up of this.
 */
#ifndef PP_STACK_SPACE_SITE_H
#define PP_STACK_SPACE_SITE_H

#include "stack/space/space.h"
#include "stack/symbols/builder.h"

/* About 12 MB. Beyond that, call pp_objects_forget_sites(). */
#define PP_MAX_SITES 100000

enum pp_site_role {
	PP_SITE_PLAIN,
	PP_SITE_OUTERMOST, /* a thread starts here, whether or not a rule says so */
	PP_SITE_STARTUP, /* only the C library's start-up code lies beyond */
	PP_SITE_SIGRETURN, /* arm64's signal trampoline */
};

/* What every stack needs comes first. */
struct pp_site {
	uint64_t key; /* the offset in the file, and in bit 0 whether a call returns there */
	struct pp_object *object;
	const struct pp_abi *abi; /* of its rules */
	const struct pp_rule *rule; /* NULL if the tables have none */
	struct pp_site *last_caller; /* in the same file */
	const struct pp_frame *frame;
	unsigned int generation; /* of @frame and @inlined */
	uint8_t role; /* enum pp_site_role */
	uint8_t nr_inlined;
	const struct pp_frame **inlined; /* from the innermost */

	uint64_t addr; /* in the file's own terms */
	uint64_t inside; /* @addr, or for a return address, the call before it */
	struct pp_elf_function function;

	/* What takes the code to find out is left until it is needed. */
	const struct pp_rule *derived_rule;
	bool has_derived, has_checked_call, follows_call;
};

/*
 * NULL if @pc is in no file that can be read. @callee, which may be NULL, is the frame before it.
 * Sites last until the next pp_objects_forget_sites().
 */
struct pp_site *pp_site_get(struct pp_address_space *space, uint64_t pc, bool returns,
			    struct pp_site *callee);
/* The site with @key in an object that is loaded. */
struct pp_site *pp_site_at(struct pp_object *object, uint64_t key);
/* For a site without a rule, at @pc in @space: one that is derived from the code, or NULL. */
const struct pp_rule *pp_site_derived_rule(struct pp_site *site, struct pp_address_space *space,
					   uint64_t pc);
/* Whether @pc can be a return address: it follows a call, or starts a signal's trampoline. */
bool pp_site_may_be_returned_to(struct pp_site *site, struct pp_address_space *space, uint64_t pc);
/* For an address that has no site: all that its mapping tells. */
struct pp_frame pp_unknown_frame(struct pp_address_space *space, uint64_t pc, bool returns);
/* Brings the site's frames up to date. */
void pp_site_name(struct pp_stack_builder *builder, struct pp_site *site);

#endif
