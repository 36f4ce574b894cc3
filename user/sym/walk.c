// SPDX-License-Identifier: GPL-2.0-only
#include "sym/cursor.h"
#include "sym/site.h"
#include "sym/walk.h"

/* Enough for the start-up code of a library, which only aligns the stack, and for a PLT stub. */
#define MAX_FRAMELESS_WORDS 2

static struct pp_site *add_step(struct pp_sym *sym, struct pp_process *process, uint64_t pc,
				bool returns)
{
	struct pp_site *callee = sym->nr_steps ? sym->steps[sym->nr_steps - 1].site : NULL;
	struct pp_site *site = pp_site_get(sym, process, pc, returns, callee);

	sym->steps[sym->nr_steps++] = (struct pp_step){ pc, returns, site };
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

static bool step(struct pp_cursor *cursor, const struct pp_site *site)
{
	if (site && site->role == PP_SITE_SIGRETURN)
		return pp_cursor_step_sigreturn(cursor);
	if (site && site->rule)
		return pp_cursor_step(cursor, site->rule);
	return pp_cursor_step_frame_pointer(cursor);
}

/*
 * Puts the frame of @cursor at @depth, and its callers after it. A return address of 0 is no proof
 * of a root, because the pages of a stack that could not be copied read as zeros.
 */
static bool unwind(struct pp_sym *sym, struct pp_process *process, struct pp_cursor cursor,
		   unsigned int depth)
{
	for (sym->nr_steps = depth; sym->nr_steps < PP_MAX_DEPTH;) {
		const struct pp_site *site = add_step(sym, process, cursor.pc, cursor.returns);

		if (is_outermost(site) || (site && !site->rule && pp_cursor_chain_ends(&cursor)))
			return true;
		if (!step(&cursor, site) || !is_code(process, cursor.pc + !cursor.returns))
			return false;
	}
	return false;
}

/*
 * Code without a rule in a file is mostly a few lines of assembly. Its frame pointer is then its
 * caller's, so following that would skip the caller. The guess that it has no frame is believed
 * only if rules lead from there to the root, and do not find the same return address again.
 */
static bool unwind_frameless(struct pp_sym *sym, struct pp_process *process,
			     struct pp_cursor cursor, unsigned int words)
{
	const struct pp_site *caller;

	sym->nr_steps = 0;
	add_step(sym, process, cursor.pc, false);
	if (!pp_cursor_step_frameless(&cursor, words))
		return false;
	caller = pp_site_get(sym, process, cursor.pc, true, NULL);
	return caller && caller->rule && unwind(sym, process, cursor, 1) &&
	       (sym->nr_steps < 3 || sym->steps[1].pc != sym->steps[2].pc);
}

static bool unwind_bare(struct pp_sym *sym, struct pp_process *process, struct pp_cursor leaf)
{
	if (unwind_frameless(sym, process, leaf, 0) || unwind(sym, process, leaf, 0))
		return true;
	for (unsigned int words = 1; words <= MAX_FRAMELESS_WORDS; words++) {
		if (unwind_frameless(sym, process, leaf, words))
			return true;
	}
	/* Of the failures, this one has guessed the least. */
	return unwind(sym, process, leaf, 0);
}

static bool walk_registers(struct pp_sym *sym, struct pp_process *process,
			   const struct pp_raw_stack *raw)
{
	const struct pp_site *site = pp_site_get(sym, process, raw->ip, false, NULL);
	bool bare = site && !site->rule && site->role == PP_SITE_PLAIN;
	struct pp_cursor leaf;

	if (!pp_cursor_init(&leaf, sym->arch, raw))
		return is_outermost(add_step(sym, process, raw->ip, false));
	if (!bare && unwind(sym, process, leaf, 0))
		return true;
	/* Rules written by hand can be wrong for an instruction or two. */
	if ((bare || (site && sym->nr_steps == 1)) && unwind_bare(sym, process, leaf))
		return true;
	/* A new thread has its creator's registers, but nothing on its stack. */
	if (!site || !pp_cursor_is_newborn(&leaf) || (!bare && sym->arch != PP_ARCH_ARM64))
		return false;
	sym->nr_steps = 1;
	return true;
}

static bool walk_chain(struct pp_sym *sym, struct pp_process *process,
		       const struct pp_raw_stack *raw)
{
	uint32_t length = MIN(raw->nr_chain, PP_MAX_DEPTH);
	const struct pp_site *site = NULL;

	/*
	 * The kernel follows a frame pointer even where the register holds something else. If that
	 * points at itself, one word fills the rest of the chain.
	 */
	while (length > 1 && pp_ranges_count(process->maps) &&
	       !is_code(process, pp_code_address(sym->arch, raw->chain[length - 1]))) {
		do
			length--;
		while (length > 1 && raw->chain[length - 1] == raw->chain[length]);
	}
	for (uint32_t i = 0; i < length; i++) {
		site = add_step(sym, process, pp_code_address(sym->arch, raw->chain[i]), i > 0);
		if (is_outermost(site))
			return true;
	}
	/* Most C libraries keep no frame pointers, so no chain gets through their start-up code. */
	if (length > 1 && sym->steps[length - 2].site &&
	    sym->steps[length - 2].site->role == PP_SITE_STARTUP)
		return true;
	return site && site->role == PP_SITE_STARTUP;
}

bool pp_walk(struct pp_sym *sym, struct pp_process *process, const struct pp_raw_stack *raw)
{
	sym->nr_steps = 0;
	switch (raw->user) {
	case PP_USER_IP:
		return is_outermost(add_step(sym, process, raw->ip, false));
	case PP_USER_CHAIN:
		return walk_chain(sym, process, raw);
	case PP_USER_REGS:
		return walk_registers(sym, process, raw);
	default:
		return true;
	}
}
