// SPDX-License-Identifier: GPL-2.0-only
#include "stack/runtimes.h"
#include "stack/walk.h"

/* Enough for the start-up code of a library, which only aligns the stack, and for a PLT stub. */
#define MAX_FRAMELESS_WORDS 2

static struct pp_site *add_frame(struct pp_stack_walk *walk, uint64_t pc, bool returns)
{
	struct pp_site *callee = walk->depth ? walk->frames[walk->depth - 1].site : NULL;
	struct pp_site *site = pp_site_get(walk->space, pc, returns, callee);

	walk->frames[walk->depth++] = (struct pp_native_frame){ pc, returns, site };
	return site;
}

/* @pc is a return address. */
static bool is_code(const struct pp_stack_walk *walk, uint64_t pc)
{
	bool found = pp_ranges_find(walk->space->maps, pc - 1);

	for (size_t i = 0; !found && i < PP_NR_RUNTIMES; i++)
		found = pp_runtimes[i]->has_code(walk->programs[i], pc - 1);
	return found;
}

static bool is_outermost(const struct pp_site *site)
{
	return site && site->role == PP_SITE_OUTERMOST;
}

static uint64_t code_mask(const struct pp_stack_walk *walk, uint64_t ip)
{
	if (walk->space->machine->arch != PP_ARCH_ARM64)
		return UINT64_MAX;
	if (walk->space->machine->live)
		return pp_pauth_running_mask();
	return pp_pauth_mask_covering(MAX(pp_ranges_end(walk->space->maps), ip + 1) - 1);
}

/* What does not come from the tables is believed only if it leads to the end of a call. */
static bool is_at_caller(struct pp_stack_walk *walk, const struct pp_cursor *cursor)
{
	struct pp_site *site = pp_site_get(walk->space, cursor->pc, true, NULL);

	return site ? pp_site_may_be_returned_to(site, walk->space, cursor->pc) :
		      is_code(walk, cursor->pc);
}

/* Such a frame holds a copy of its return address, from which a guess gets the wrong CFA. */
static bool is_realigned(const struct pp_site *site)
{
	return site->derived_rule && site->derived_rule->cfa.kind == PP_AT_REG;
}

enum step_result {
	MOVED,
	AT_ROOT,
	STUCK,
};

static enum step_result step_without_tables(struct pp_stack_walk *walk, struct pp_cursor *cursor,
					    struct pp_site *site)
{
	const struct pp_rule *rule = pp_site_derived_rule(site, walk->space, cursor->pc);
	struct pp_cursor by_code = *cursor, by_record = *cursor;
	bool derived = rule && pp_cursor_step(&by_code, rule);
	bool linked = pp_cursor_step_frame_pointer(&by_record);
	bool agree = derived && linked && by_code.pc == by_record.pc;

	/* Runtimes such as Go's make up return addresses, but they keep frame pointers. */
	if (derived && (agree || is_at_caller(walk, &by_code))) {
		*cursor = by_code;
		cursor->guessed = agree;
		return MOVED;
	}
	if (pp_cursor_chain_ends(cursor))
		return AT_ROOT;
	/* An interpreter's handlers are not called, and run in the frame of the function. */
	if (!linked || is_realigned(site) || !is_at_caller(walk, &by_record))
		return STUCK;
	*cursor = by_record;
	return MOVED;
}

/* Out of the last frame that was added. */
static enum step_result step(struct pp_stack_walk *walk, struct pp_cursor *cursor)
{
	const struct pp_native_frame *frame = &walk->frames[walk->depth - 1];
	struct pp_site *site = frame->site;

	for (size_t i = 0; pp_runtimes_may_own(frame) && i < PP_NR_RUNTIMES; i++) {
		if (pp_runtimes[i]->step(walk->programs[i], frame, cursor))
			return MOVED;
	}
	if (!site)
		return STUCK;
	if (is_outermost(site))
		return AT_ROOT;
	if (site->abi != cursor->abi)
		return pp_cursor_step_frame_pointer(cursor) ? MOVED : STUCK;
	if (site->role == PP_SITE_SIGRETURN ? pp_cursor_step_sigreturn(cursor) :
					      site->rule && pp_cursor_step(cursor, site->rule))
		return MOVED;
	/* Tables written by hand can be wrong, mostly in functions that make no calls. */
	return site->rule && cursor->returns ? STUCK : step_without_tables(walk, cursor, site);
}

/*
 * Puts the frame of @cursor at @depth, and its callers after it. A return address of 0 is no proof
 * of a root, because the pages of a stack that could not be copied read as zeros.
 */
static bool unwind(struct pp_stack_walk *walk, struct pp_cursor cursor, unsigned int depth)
{
	for (walk->depth = depth; walk->depth < PP_MAX_DEPTH;) {
		enum step_result result;

		add_frame(walk, cursor.pc, cursor.returns);
		result = step(walk, &cursor);
		if (result != MOVED || !is_code(walk, cursor.pc + !cursor.returns))
			return result == AT_ROOT;
	}
	return false;
}

/*
 * Code that yields no rule is mostly a few lines of assembly. Its frame pointer is then its
 * caller's, so following that would skip the caller. The guess that it has no frame is believed
 * only if it leads to a call, and on to the root without finding the same return address again.
 */
static bool unwind_frameless(struct pp_stack_walk *walk, struct pp_cursor cursor,
			     unsigned int words)
{
	walk->depth = 0;
	add_frame(walk, cursor.pc, false);
	if (!pp_cursor_step_frameless(&cursor, words) ||
	    !pp_site_get(walk->space, cursor.pc, true, NULL))
		return false;
	return is_at_caller(walk, &cursor) && unwind(walk, cursor, 1) &&
	       (walk->depth < 3 || walk->frames[1].pc != walk->frames[2].pc);
}

static bool unwind_without_rule(struct pp_stack_walk *walk, struct pp_cursor leaf)
{
	if (unwind_frameless(walk, leaf, 0) || unwind(walk, leaf, 0))
		return true;
	for (unsigned int words = 1; words <= MAX_FRAMELESS_WORDS; words++) {
		if (unwind_frameless(walk, leaf, words))
			return true;
	}
	/* Of the failures, this one has guessed the least. */
	return unwind(walk, leaf, 0);
}

static bool walk_registers(struct pp_stack_walk *walk, const struct pp_raw_stack *raw)
{
	struct pp_site *site = pp_site_get(walk->space, raw->ip, false, NULL);
	bool no_rule = site && !site->rule && site->role == PP_SITE_PLAIN &&
		       !pp_site_derived_rule(site, walk->space, raw->ip);
	struct pp_cursor leaf;

	if (!pp_cursor_init(&leaf, walk->space->machine->arch, code_mask(walk, raw->ip), raw))
		return is_outermost(add_frame(walk, raw->ip, false));
	if (!no_rule && unwind(walk, leaf, 0))
		return true;
	/* Rules written by hand can be wrong for an instruction or two. */
	if ((no_rule || (site && walk->depth == 1 && !is_realigned(site))) &&
	    unwind_without_rule(walk, leaf))
		return true;
	/* A new thread has its creator's registers, but nothing on its stack. */
	if (!site || !pp_cursor_is_new_thread(&leaf) ||
	    (site->rule && walk->space->machine->arch != PP_ARCH_ARM64))
		return false;
	walk->depth = 1;
	return true;
}

static bool walk_chain(struct pp_stack_walk *walk, const struct pp_raw_stack *raw)
{
	uint32_t length = MIN(raw->nr_chain, PP_MAX_DEPTH);
	uint64_t mask = code_mask(walk, length ? raw->chain[0] : 0);
	const struct pp_site *site = NULL;

	/*
	 * The kernel follows a frame pointer even where the register holds something else. If that
	 * points at itself, one word fills the rest of the chain.
	 */
	while (length > 1 && pp_ranges_count(walk->space->maps) &&
	       !is_code(walk, raw->chain[length - 1] & mask)) {
		do
			length--;
		while (length > 1 && raw->chain[length - 1] == raw->chain[length]);
	}
	for (uint32_t i = 0; i < length; i++) {
		site = add_frame(walk, raw->chain[i] & mask, i > 0);
		if (is_outermost(site))
			return true;
	}
	/* Most C libraries keep no frame pointers, so no chain gets through their start-up code. */
	if (length > 1 && walk->frames[length - 2].site &&
	    walk->frames[length - 2].site->role == PP_SITE_STARTUP)
		return true;
	return site && site->role == PP_SITE_STARTUP;
}

bool pp_walk_stack(struct pp_stack_walk *walk, const struct pp_raw_stack *raw)
{
	walk->depth = 0;
	switch (raw->user) {
	case PP_USER_IP:
		return is_outermost(add_frame(walk, raw->ip, false));
	case PP_USER_CHAIN:
		return walk_chain(walk, raw);
	case PP_USER_REGS:
		return walk_registers(walk, raw);
	default:
		return true;
	}
}
