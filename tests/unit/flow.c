// SPDX-License-Identifier: GPL-2.0-only
/* Rules derived from the code of whole C libraries, against the tables that their compiler wrote. */
#include <fcntl.h>
#include <stdio.h>

#include "stack/symbols/binary.h"
#include "unit.h"

struct rule_tally {
	unsigned int right, wrong, none;
};

/* A sample of the instructions is enough to meet every kind. */
#define STRIDE 37

static struct pp_binary *load(const char *path)
{
	struct pp_debug_search search = { .path = path, .access = &(struct pp_access){} };
	struct pp_image *image = pp_image_open(open(path, O_RDONLY));

	ck_assert_msg(image, "cannot read %s", path);
	g_unsetenv("DEBUGINFOD_URLS");
	search.servers = pp_debuginfod_new(0);
	return pp_binary_load(image, &search, PP_IMAGE_LIMIT);
}

static const struct pp_reg_rule *link_of(const struct pp_rule *rule)
{
	static const struct pp_reg_rule untouched = { .kind = PP_FROM_REG };

	for (uint32_t i = 0; i < rule->nr_regs; i++) {
		if (rule->regs[i].reg == rule->return_reg)
			return &rule->regs[i];
	}
	return &untouched;
}

static void compare(struct rule_tally *tally, struct pp_binary *binary, uint64_t addr, bool returns,
		    struct pp_bounds bounds)
{
	const struct pp_rule *truth = pp_cfi_rule(binary->cfi, addr - returns);
	const struct pp_reg_rule *ours, *theirs;
	union pp_rule_draft draft;

	if (!truth || truth->cfa.kind != PP_FROM_REG || truth->outermost)
		return;
	if (!pp_flow_rule(binary->code, addr, returns, bounds, &draft)) {
		tally->none++;
		return;
	}
	/* With a frame pointer there are two right answers. */
	if (draft.rule.cfa.kind != PP_FROM_REG || draft.rule.cfa.base != truth->cfa.base)
		return;
	ours = link_of(&draft.rule);
	theirs = link_of(truth);
	if (draft.rule.cfa.offset == truth->cfa.offset &&
	    (ours->kind != theirs->kind || ours->offset == theirs->offset)) {
		tally->right++;
		return;
	}
	tally->wrong++;
	if (getenv("SHOW_WRONG"))
		printf("%#lx%s: %ld, not %ld\n", addr, returns ? " (after a call)" : "",
		       draft.rule.cfa.offset, truth->cfa.offset);
}

static void check(const char *path, bool stripped)
{
	struct pp_binary *binary = load(path);
	const struct pp_symbol *symbol = NULL;
	struct rule_tally tally = {};
	unsigned int count = 0;
	struct pp_insn insn;

	while ((symbol = pp_symtab_next(binary->symbols, symbol))) {
		struct pp_bounds bounds = { symbol->start, symbol->start + symbol->size,
					    !strstr(symbol->name, ".cold") };
		uint64_t end = symbol->name[0] == '[' ? 0 : bounds.high;

		if (stripped)
			bounds = (struct pp_bounds){ .high = UINT64_MAX };
		for (uint64_t at = symbol->start;
		     at < end && pp_code_decode(binary->code, at, &insn); at += insn.length) {
			if (insn.kind == PP_INSN_PADDING || ++count % STRIDE)
				continue;
			compare(&tally, binary, at, false, bounds);
			if (insn.kind == PP_INSN_CALL)
				compare(&tally, binary, at + insn.length, true, bounds);
		}
	}
	printf("%s%s: %u right, %u wrong, %u without a rule\n", path, stripped ? ", stripped" : "",
	       tally.right, tally.wrong, tally.none);
	fflush(stdout);
	ck_assert_uint_gt(tally.right, 500);
	/* Those that are wrong, some in the tables too, are caught when they lead to no call. */
	ck_assert_uint_lt(tally.wrong, tally.right / 200);
	ck_assert_uint_lt(tally.none, tally.right / 10);
	pp_binary_free(binary);
}

START_TEST(x86_64)
{
	check("/usr/lib/x86_64-linux-gnu/libc.so.6", false);
	check("/usr/lib/x86_64-linux-gnu/libc.so.6", true);
}
END_TEST

START_TEST(x86_32)
{
	check("/usr/lib32/libc.so.6", false);
	check("/usr/lib32/libc.so.6", true);
}
END_TEST

START_TEST(arm64)
{
	check("/usr/aarch64-linux-gnu/lib/libc.so.6", false);
	check("/usr/aarch64-linux-gnu/lib/libc.so.6", true);
}
END_TEST

UNIT_MAIN("flow", x86_64, x86_32, arm64)
