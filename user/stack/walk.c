// SPDX-License-Identifier: GPL-2.0-only
#include "stack/unwind/cursor.h"
#include "stack/unwind/pauth.h"
#include "stack/site.h"
#include "stack/walk.h"

/* Enough for the start-up code of a library, which only aligns the stack, and for a PLT stub. */
#define MAX_FRAMELESS_WORDS 2

static struct pp_site *add_step(struct pp_resolver *resolver, struct pp_process *process,
				uint64_t pc, bool returns)
{
	struct pp_site *callee =
		resolver->nr_steps ? resolver->steps[resolver->nr_steps - 1].site : NULL;
	struct pp_site *site = pp_site_get(resolver, process, pc, returns, callee);

	resolver->steps[resolver->nr_steps++] = (struct pp_step){ pc, returns, site };
	return site;
}

static bool is_code(struct pp_process *process, uint64_t pc)
{
	return pp_process_has_code(process, pc - 1);
}

static bool is_outermost(const struct pp_site *site)
{
	return site && site->role == PP_SITE_OUTERMOST;
}

static uint64_t code_mask(const struct pp_resolver *resolver, const struct pp_process *process,
			  uint64_t ip)
{
	if (resolver->arch != PP_ARCH_ARM64)
		return UINT64_MAX;
	if (resolver->live)
		return pp_pauth_running_mask();
	return pp_pauth_mask_covering(MAX(pp_ranges_end(process->maps), ip + 1) - 1);
}

/* What does not come from the tables is believed only if it leads to the end of a call. */
static bool is_at_caller(struct pp_resolver *resolver, struct pp_process *process,
			 const struct pp_cursor *cursor)
{
	struct pp_site *site = pp_site_get(resolver, process, cursor->pc, true, NULL);

	return site ? pp_site_may_be_returned_to(site, process, cursor->pc) :
		      is_code(process, cursor->pc);
}

/* Such a frame holds a copy of its return address, from which a guess gets the wrong CFA. */
static bool is_realigned(const struct pp_site *site)
{
	return site->derived_rule && site->derived_rule->cfa.how == PP_AT_REG;
}

enum progress {
	MOVED,
	AT_ROOT,
	STUCK,
};

static enum progress step_without_tables(struct pp_resolver *resolver, struct pp_process *process,
					 struct pp_cursor *cursor, struct pp_site *site)
{
	const struct pp_rule *rule = pp_site_derived_rule(site, process, cursor->pc);
	struct pp_cursor by_code = *cursor, by_record = *cursor;
	bool derived = rule && pp_cursor_step(&by_code, rule);
	bool linked = pp_cursor_step_frame_pointer(&by_record);
	bool agree = derived && linked && by_code.pc == by_record.pc;

	/* Runtimes such as Go's make up return addresses, but they keep frame pointers. */
	if (derived && (agree || is_at_caller(resolver, process, &by_code))) {
		*cursor = by_code;
		cursor->guessed = agree;
		return MOVED;
	}
	if (pp_cursor_chain_ends(cursor))
		return AT_ROOT;
	/* An interpreter's handlers are not called, and run in the frame of the function. */
	if (!linked || is_realigned(site) || !is_at_caller(resolver, process, &by_record))
		return STUCK;
	*cursor = by_record;
	return MOVED;
}

static enum progress step(struct pp_resolver *resolver, struct pp_process *process,
			  struct pp_cursor *cursor, struct pp_site *site)
{
	bool moved;

	if (is_outermost(site))
		return AT_ROOT;
	if (!site || site->abi != cursor->abi)
		moved = pp_cursor_step_frame_pointer(cursor);
	else if (site->role == PP_SITE_SIGRETURN)
		moved = pp_cursor_step_sigreturn(cursor);
	else
		moved = site->rule && pp_cursor_step(cursor, site->rule);
	/* Tables written by hand can be wrong, mostly in functions that make no calls. */
	if (!moved && site && site->abi == cursor->abi && (!site->rule || !cursor->returns))
		return step_without_tables(resolver, process, cursor, site);
	return moved ? MOVED : STUCK;
}

/*
 * Puts the frame of @cursor at @depth, and its callers after it. A return address of 0 is no proof
 * of a root, because the pages of a stack that could not be copied read as zeros.
 */
static bool unwind(struct pp_resolver *resolver, struct pp_process *process,
		   struct pp_cursor cursor, unsigned int depth)
{
	for (resolver->nr_steps = depth; resolver->nr_steps < PP_MAX_DEPTH;) {
		struct pp_site *site = add_step(resolver, process, cursor.pc, cursor.returns);
		enum progress progress = step(resolver, process, &cursor, site);

		if (progress != MOVED || !is_code(process, cursor.pc + !cursor.returns))
			return progress == AT_ROOT;
	}
	return false;
}

/*
 * Code that yields no rule is mostly a few lines of assembly. Its frame pointer is then its
 * caller's, so following that would skip the caller. The guess that it has no frame is believed
 * only if it leads to a call, and on to the root without finding the same return address again.
 */
static bool unwind_frameless(struct pp_resolver *resolver, struct pp_process *process,
			     struct pp_cursor cursor, unsigned int words)
{
	resolver->nr_steps = 0;
	add_step(resolver, process, cursor.pc, false);
	if (!pp_cursor_step_frameless(&cursor, words) ||
	    !pp_site_get(resolver, process, cursor.pc, true, NULL))
		return false;
	return is_at_caller(resolver, process, &cursor) && unwind(resolver, process, cursor, 1) &&
	       (resolver->nr_steps < 3 || resolver->steps[1].pc != resolver->steps[2].pc);
}

static bool unwind_bare(struct pp_resolver *resolver, struct pp_process *process,
			struct pp_cursor leaf)
{
	if (unwind_frameless(resolver, process, leaf, 0) || unwind(resolver, process, leaf, 0))
		return true;
	for (unsigned int words = 1; words <= MAX_FRAMELESS_WORDS; words++) {
		if (unwind_frameless(resolver, process, leaf, words))
			return true;
	}
	/* Of the failures, this one has guessed the least. */
	return unwind(resolver, process, leaf, 0);
}

static bool walk_registers(struct pp_resolver *resolver, struct pp_process *process,
			   const struct pp_raw_stack *raw)
{
	struct pp_site *site = pp_site_get(resolver, process, raw->ip, false, NULL);
	bool bare = site && !site->rule && site->role == PP_SITE_PLAIN &&
		    !pp_site_derived_rule(site, process, raw->ip);
	struct pp_cursor leaf;

	if (!pp_cursor_init(&leaf, resolver->arch, code_mask(resolver, process, raw->ip), raw))
		return is_outermost(add_step(resolver, process, raw->ip, false));
	if (!bare && unwind(resolver, process, leaf, 0))
		return true;
	/* Rules written by hand can be wrong for an instruction or two. */
	if ((bare || (site && resolver->nr_steps == 1 && !is_realigned(site))) &&
	    unwind_bare(resolver, process, leaf))
		return true;
	/* A new thread has its creator's registers, but nothing on its stack. */
	if (!site || !pp_cursor_is_newborn(&leaf) ||
	    (site->rule && resolver->arch != PP_ARCH_ARM64))
		return false;
	resolver->nr_steps = 1;
	return true;
}

static bool walk_chain(struct pp_resolver *resolver, struct pp_process *process,
		       const struct pp_raw_stack *raw)
{
	uint32_t length = MIN(raw->nr_chain, PP_MAX_DEPTH);
	uint64_t mask = code_mask(resolver, process, length ? raw->chain[0] : 0);
	const struct pp_site *site = NULL;

	/*
	 * The kernel follows a frame pointer even where the register holds something else. If that
	 * points at itself, one word fills the rest of the chain.
	 */
	while (length > 1 && pp_ranges_count(process->maps) &&
	       !is_code(process, raw->chain[length - 1] & mask)) {
		do
			length--;
		while (length > 1 && raw->chain[length - 1] == raw->chain[length]);
	}
	for (uint32_t i = 0; i < length; i++) {
		site = add_step(resolver, process, raw->chain[i] & mask, i > 0);
		if (is_outermost(site))
			return true;
	}
	/* Most C libraries keep no frame pointers, so no chain gets through their start-up code. */
	if (length > 1 && resolver->steps[length - 2].site &&
	    resolver->steps[length - 2].site->role == PP_SITE_STARTUP)
		return true;
	return site && site->role == PP_SITE_STARTUP;
}

bool pp_walk(struct pp_resolver *resolver, struct pp_process *process,
	     const struct pp_raw_stack *raw)
{
	resolver->nr_steps = 0;
	switch (raw->user) {
	case PP_USER_IP:
		return is_outermost(add_step(resolver, process, raw->ip, false));
	case PP_USER_CHAIN:
		return walk_chain(resolver, process, raw);
	case PP_USER_REGS:
		return walk_registers(resolver, process, raw);
	default:
		return true;
	}
}
