// SPDX-License-Identifier: GPL-2.0-only
/* The resolver on stacks of this very process, with the faults that a source can hand it. */
#include <execinfo.h>
#include <glib.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include "stack/resolver.h"
#include "stack/space/site.h"
#include "unit.h"

#define OPAQUE static __attribute__((noipa))
#define TRUNCATED "[truncated];"

extern char *__libc_stack_end;

static struct pp_raw_stack raw;
static uint64_t regs[PP_NR_REGS], chain[64];
static int nr_chain;

/* Takes the stack twice: as bytes, and through the unwinder of libgcc. */
OPAQUE void capture(void)
{
	ucontext_t context;
	char *sp;

	nr_chain = backtrace((void **)chain, G_N_ELEMENTS(chain));
	getcontext(&context);
	raw = (struct pp_raw_stack){ .user = PP_USER_REGS, .regs = regs };
#ifdef __aarch64__
	memcpy(regs, context.uc_mcontext.regs, sizeof(context.uc_mcontext.regs));
	sp = (char *)(regs[31] = context.uc_mcontext.sp);
	raw.ip = context.uc_mcontext.pc;
	raw.regs_valid = 7U << 29;
#else
	regs[6] = context.uc_mcontext.gregs[REG_RBP];
	sp = (char *)(regs[7] = context.uc_mcontext.gregs[REG_RSP]);
	raw.ip = context.uc_mcontext.gregs[REG_RIP];
	raw.regs_valid = 3 << 6;
#endif
	raw.stack_size = __libc_stack_end - sp;
	raw.stack = g_memdup2(sp, raw.stack_size);
}

OPAQUE void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		capture();
}

static struct pp_resolver *self(void)
{
	struct pp_resolver *resolver =
		pp_resolver_new(pp_stacks_new(), &(struct pp_resolver_options){ .live = true });

	ck_assert_int_eq(pp_resolver_scan(resolver, getpid()), 0);
	return resolver;
}

static char *fold(const struct pp_stack *stack)
{
	GString *text = g_string_new("");

	for (; stack; stack = stack->caller) {
		g_string_prepend(text, stack->frame->sym);
		if (stack->caller)
			g_string_prepend_c(text, ';');
	}
	return g_string_free(text, false);
}

static void expect(const struct pp_stack *stack, const char *pattern)
{
	g_autofree char *text = fold(stack);

	ck_assert_msg(g_pattern_match_simple(pattern, text), "%.2000s", text);
}

START_TEST(agrees_with_libgcc)
{
	const struct pp_stack *ours, *theirs;
	struct pp_resolver *resolver = self();

	recurse(3);
	ours = pp_resolver_stack(resolver, getpid(), &raw);
	expect(ours, "_start;*;main;*;recurse;recurse;recurse;capture");
	raw = (struct pp_raw_stack){ .user = PP_USER_CHAIN, .chain = chain, .nr_chain = nr_chain };
	theirs = pp_resolver_stack(resolver, getpid(), &raw);
	ck_assert_ptr_eq(ours->caller, theirs->caller);
	pp_resolver_free(resolver);
}
END_TEST

START_TEST(finds_rules_again_after_forgetting_them)
{
	struct pp_raw_stack elsewhere = { .user = PP_USER_IP };
	struct pp_resolver *resolver = self();
	const struct pp_stack *before, *leaf;

	recurse(3);
	before = pp_resolver_stack(resolver, getpid(), &raw);
	expect(before, "_start;*;capture");
	for (int i = 0; i < PP_MAX_SITES; i++) {
		elsewhere.ip = (uintptr_t)qsort + i;
		leaf = pp_resolver_stack(resolver, getpid(), &elsewhere);
	}
	ck_assert(pp_frame_in_libc(leaf->frame));
	ck_assert_ptr_eq(pp_resolver_stack(resolver, getpid(), &raw), before);
	pp_resolver_free(resolver);
}
END_TEST

START_TEST(short_or_zeroed_copies_are_marked)
{
	struct pp_resolver *resolver = self();
	uint32_t size;

	recurse(3);
	size = raw.stack_size;
	/* The last frames hold only the C library's arguments. */
	for (uint32_t kept = 0; kept < size - 256; kept += 3) {
		struct pp_raw_stack cut = raw;
		g_autofree char *zeroed = g_malloc0(size);

		cut.stack_size = kept;
		expect(pp_resolver_stack(resolver, getpid(), &cut), TRUNCATED "*capture");
		cut.stack = memcpy(zeroed, raw.stack, kept);
		cut.stack_size = size;
		expect(pp_resolver_stack(resolver, getpid(), &cut), TRUNCATED "*capture");
	}
	raw.regs_valid = 0;
	expect(pp_resolver_stack(resolver, getpid(), &raw), TRUNCATED "capture");
	raw.flags = PP_RAW_NO_CALL_GRAPH;
	expect(pp_resolver_stack(resolver, getpid(), &raw), "capture");
}
END_TEST

START_TEST(too_deep_a_stack_keeps_its_leaf)
{
	const struct pp_stack *stack;

	recurse(2 * PP_MAX_DEPTH);
	stack = pp_resolver_stack(self(), getpid(), &raw);
	ck_assert_int_eq(stack->depth, PP_MAX_DEPTH);
	expect(stack, TRUNCATED "recurse;*;capture");
}
END_TEST

START_TEST(chains_lose_their_rubbish_and_are_marked_if_short)
{
	struct pp_resolver *resolver = self();

	recurse(2);
	chain[3] = 0x1234;
	raw = (struct pp_raw_stack){ .user = PP_USER_CHAIN, .chain = chain, .nr_chain = 4 };
	expect(pp_resolver_stack(resolver, getpid(), &raw), TRUNCATED "recurse;recurse;capture");
	raw.nr_chain = 0;
	ck_assert_ptr_null(pp_resolver_stack(resolver, getpid(), &raw));
}
END_TEST

START_TEST(signatures_go_whatever_the_size_of_the_address_space)
{
	static const int sizes[] = { 36, 39, 42, 47, 48, 52 };

	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		struct pp_resolver_options options = { .arch = PP_ARCH_ARM64 };
		struct pp_resolver *resolver = pp_resolver_new(pp_stacks_new(), &options);
		uint64_t top = 1ULL << sizes[i], signature = (1ULL << 55) - top;
		const struct pp_stack *stack;

		pp_resolver_map(resolver, 1,
				&(struct pp_mapping){ .start = 4096, .len = 4096, .path = "/low" });
		pp_resolver_map(
			resolver, 1,
			&(struct pp_mapping){ .start = top - 4096, .len = 4096, .path = "/high" });
		chain[0] = 4100;
		chain[1] = (top - 8) | signature;
		chain[2] = 4200 | signature;
		raw = (struct pp_raw_stack){ .user = PP_USER_CHAIN, .chain = chain, .nr_chain = 3 };
		stack = pp_resolver_stack(resolver, 1, &raw);
		ck_assert_str_eq(stack->caller->frame->dso, "/high");
		ck_assert_str_eq(stack->caller->caller->frame->dso, "/low");
		ck_assert_int_eq(stack->caller->caller->frame->addr, 4200 - 4096);
		pp_resolver_free(resolver);
	}
}
END_TEST

START_TEST(follows_fork_exec_and_exit)
{
	struct pp_resolver *resolver = self();

	recurse(1);
	/* For a real process, /proc would correct the mapping that this makes up. */
	pp_resolver_fork(resolver, getpid(), 1U << 29);
	pp_resolver_fork(resolver, 1U << 29, 1U << 30);
	pp_resolver_fork(resolver, 1U << 29, 1U << 31);
	pp_resolver_map(resolver, 1U << 29,
			&(struct pp_mapping){ .start = raw.ip, .len = 1, .path = "/absent" });
	expect(pp_resolver_stack(resolver, 1U << 29, &raw), "*[unknown]");
	pp_resolver_exit(resolver, 1U << 29);
	expect(pp_resolver_stack(resolver, 1U << 30, &raw), "_start;*;capture");
	pp_resolver_exec(resolver, 1U << 30);
	expect(pp_resolver_stack(resolver, 1U << 30, &raw), TRUNCATED "[unknown]");
	expect(pp_resolver_stack(resolver, 1U << 31, &raw), "_start;*;capture");
	pp_resolver_free(resolver);
}
END_TEST

START_TEST(moves_to_a_new_table)
{
	struct pp_stacks *first = pp_stacks_new(), *second = pp_stacks_new();
	struct pp_resolver *resolver = self();
	const struct pp_stack *stack;

	recurse(1);
	pp_resolver_set_stacks(resolver, first);
	stack = pp_stacks_copy(second, pp_resolver_stack(resolver, getpid(), &raw));
	pp_stacks_free(first);
	pp_resolver_set_stacks(resolver, second);
	ck_assert_ptr_eq(pp_resolver_stack(resolver, getpid(), &raw), stack);
}
END_TEST

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

START_TEST(processes_leave_nothing_behind)
{
	struct pp_resolver *resolver = self();
	long before = 0;
	int free_fd = 0;

	recurse(1);
	for (uint32_t child = 1U << 30, i = 0; i < 20000; i++, child++) {
		g_autofree char *path = g_strdup_printf("/gone/%u", child);

		pp_resolver_fork(resolver, getpid(), child);
		pp_resolver_map(resolver, child,
				&(struct pp_mapping){ .start = 4096, .len = 1, .path = path });
		pp_resolver_map(resolver, child,
				&(struct pp_mapping){ .start = 8192, .len = 1, .path = "/bin/sh" });
		pp_resolver_stack(resolver, child, &raw);
		pp_resolver_exit(resolver, child);
		if (i == 100) {
			before = peak_kib();
			close(free_fd = dup(0));
		}
	}
	ck_assert_int_lt(peak_kib() - before, 512);
	ck_assert_int_eq(dup(0), free_fd);
}
END_TEST

UNIT_MAIN("unwind", agrees_with_libgcc, finds_rules_again_after_forgetting_them,
	  short_or_zeroed_copies_are_marked, too_deep_a_stack_keeps_its_leaf,
	  chains_lose_their_rubbish_and_are_marked_if_short, follows_fork_exec_and_exit,
	  signatures_go_whatever_the_size_of_the_address_space, moves_to_a_new_table,
	  processes_leave_nothing_behind)
