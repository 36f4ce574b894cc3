// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "perf/abi/stack.h"

#define MAX_CHAIN (PP_MAX_DEPTH / 2) /* for each of the two parts */

#define X86_IP 8
#define X86_REGS 0xff01ffULL
#define ARM64_PC 32
#define ARM64_REGS ((1ULL << (ARM64_PC + 1)) - 1)

struct call_chains {
	uint64_t kernel[MAX_CHAIN], user[MAX_CHAIN];
	uint32_t nr_kernel, nr_user;
};

uint64_t pp_perf_host_regs(void)
{
	static const uint64_t masks[] = {
		[PP_ARCH_X86_64] = X86_REGS,
		[PP_ARCH_ARM64] = ARM64_REGS,
		[PP_ARCH_OTHER] = 1, /* the kernel wants at least one */
	};

	return masks[PP_ARCH_NATIVE];
}

/* Returns -1 for a register that unwinding does not use. */
static int dwarf_number(enum pp_arch arch, unsigned int reg)
{
	/* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segments, r8 to r15. */
	static const uint8_t x86[] = { 0, 3, 2, 1, 4, 5, 6, 7 };

	if (arch == PP_ARCH_ARM64)
		return reg < ARM64_PC ? (int)reg : -1;
	if (reg < G_N_ELEMENTS(x86))
		return x86[reg];
	return reg >= 16 && reg < 24 ? (int)reg - 8 : -1;
}

static bool use_regs(struct pp_raw_stack *raw, uint64_t *regs, enum pp_arch arch,
		     const struct pp_perf_event *event)
{
	unsigned int pc = arch == PP_ARCH_ARM64 ? ARM64_PC : X86_IP;
	const struct pp_perf_sample *sample = &event->sample;
	uint64_t mask = event->attr->sample_regs_user;

	if (arch == PP_ARCH_OTHER || !sample->regs.nr || !(mask & (1ULL << pc)))
		return false;
	for (uint32_t i = 0; mask; mask &= mask - 1, i++) {
		unsigned int reg = __builtin_ctzll(mask);
		int number = dwarf_number(arch, reg);

		if (reg == pc)
			raw->ip = pp_word_at(sample->regs.at, i);
		if (number < 0)
			continue;
		regs[number] = pp_word_at(sample->regs.at, i);
		raw->regs_valid |= 1U << number;
	}
	/* The kernel's own workers for io_uring have user registers that are all zero. */
	if (!raw->ip)
		return false;
	raw->user = PP_USER_REGS;
	if (!sample->regs_64_bit)
		raw->flags |= PP_RAW_32_BIT;
	raw->regs = regs;
	raw->stack = sample->stack.at;
	raw->stack_size = sample->stack.left;
	return true;
}

static void append(struct call_chains *chains, uint64_t context, uint64_t ip)
{
	if (context == PERF_CONTEXT_KERNEL && chains->nr_kernel < MAX_CHAIN)
		chains->kernel[chains->nr_kernel++] = ip;
	else if (context == PERF_CONTEXT_USER && chains->nr_user < MAX_CHAIN && ip)
		chains->user[chains->nr_user++] = ip;
}

static void split(struct call_chains *chains, struct pp_words chain, uint64_t context)
{
	for (uint32_t i = 0; i < chain.nr; i++) {
		uint64_t ip = pp_word_at(chain.at, i);

		if (ip >= PERF_CONTEXT_MAX)
			context = ip;
		else
			append(chains, context, ip);
	}
}

/* In call-stack mode the branch records are the calls that have not returned, innermost first. */
static void use_branches(struct call_chains *chains, const struct pp_perf_sample *sample)
{
	chains->nr_user = MIN(chains->nr_user, 1);
	if (!chains->nr_user)
		append(chains, PERF_CONTEXT_USER, pp_word_at(sample->branches, 1));
	/* A return address is looked up one byte earlier, which must be inside the call. */
	for (size_t i = 0; i < sample->nr_branches; i++)
		append(chains, PERF_CONTEXT_USER, pp_word_at(sample->branches, 3 * i) + 1);
}

/* Whether the sample's own address may be earlier than its call chain and registers. */
static bool may_have_skidded(const struct pp_perf_event *event)
{
	unsigned int mode = pp_perf_cpumode(event);

	/* IBS is precise without being asked, so precise_ip does not tell. */
	return event->sample.ip &&
	       (mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_USER) &&
	       (event->attr->precise_ip || (event->attr->type != PERF_TYPE_SOFTWARE &&
					    event->attr->type != PERF_TYPE_TRACEPOINT));
}

/* The function at the sample's address, and those inlined there. */
static const struct pp_stack *leaf_of(struct pp_resolver *resolver, uint32_t pid, uint64_t ip,
				      bool in_kernel)
{
	struct pp_raw_stack raw = { .flags = PP_RAW_NO_CALL_GRAPH };

	if (in_kernel) {
		raw.kernel = &ip;
		raw.nr_kernel = 1;
	} else {
		raw.user = PP_USER_IP;
		raw.ip = ip;
	}
	return pp_resolver_stack(resolver, pid, &raw);
}

static const struct pp_stack *skip_inlined(const struct pp_stack *stack)
{
	while (stack && (stack->frame->flags & PP_FRAME_INLINED))
		stack = stack->caller;
	return stack;
}

static bool same_function(const struct pp_frame *a, const struct pp_frame *b)
{
	return a->sym == b->sym && a->dso == b->dso && strcmp(a->sym, "[unknown]") != 0;
}

/*
 * If @function is still on the stack, all above it was called during the skid. If it has returned,
 * the innermost function may be its caller or the next callee, so only the others are certain.
 */
static const struct pp_stack *callers_of(const struct pp_frame *function,
					 const struct pp_stack *late)
{
	const struct pp_stack *innermost = skip_inlined(late);

	for (const struct pp_stack *at = innermost; at; at = skip_inlined(at->caller)) {
		if (same_function(at->frame, function))
			return at->caller;
	}
	if (!innermost || (innermost->frame->flags & PP_FRAME_TRUNCATED))
		return innermost;
	return innermost->caller;
}

static const struct pp_stack *push_all(struct pp_stacks *stacks, const struct pp_stack *callers,
				       const struct pp_stack *leaf)
{
	const struct pp_frame **frames = g_new(const struct pp_frame *, leaf->depth);
	uint32_t nr = 0;

	for (; leaf; leaf = leaf->caller)
		frames[nr++] = leaf->frame;
	/* At the greatest depth, inlined frames give way. */
	while (nr && (!callers || callers->depth < PP_MAX_DEPTH))
		callers = pp_stacks_push(stacks, callers, frames[--nr]);
	g_free(frames);
	return callers;
}

static uint64_t leaf_address(const struct pp_raw_stack *raw)
{
	if (raw->nr_kernel)
		return raw->kernel[0];
	return raw->user == PP_USER_CHAIN ? raw->chain[0] : raw->ip;
}

const struct pp_stack *pp_skid_stack(struct pp_resolver *resolver, uint32_t pid,
				     struct pp_raw_stack late, uint64_t ip, bool in_kernel)
{
	const struct pp_stack *stack, *leaf, *function;

	if (!in_kernel)
		late.nr_kernel = 0;
	stack = pp_resolver_stack(resolver, pid, &late);
	if (leaf_address(&late) == ip)
		return stack;
	leaf = leaf_of(resolver, pid, ip, in_kernel);
	function = skip_inlined(leaf);
	if (!function)
		return stack;
	return push_all(pp_resolver_stacks(resolver), callers_of(function->frame, stack), leaf);
}

const struct pp_stack *pp_perf_stack(struct pp_resolver *resolver, enum pp_arch arch,
				     const struct pp_perf_event *event)
{
	const struct pp_perf_sample *sample = &event->sample;
	const struct perf_event_attr *attr = event->attr;
	struct pp_raw_stack raw = {};
	uint64_t regs[PP_NR_REGS], context;
	struct call_chains chains;

	if (pp_perf_cpumode(event) > PERF_RECORD_MISC_USER)
		context = PERF_CONTEXT_GUEST;
	else if (pp_perf_cpumode(event) == PERF_RECORD_MISC_KERNEL)
		context = PERF_CONTEXT_KERNEL;
	else
		context = PERF_CONTEXT_USER;
	chains.nr_kernel = chains.nr_user = 0;
	split(&chains, sample->chain, context);
	split(&chains, sample->deferred, PERF_CONTEXT_USER);
	if (!(context == PERF_CONTEXT_KERNEL ? chains.nr_kernel : chains.nr_user) && sample->ip)
		append(&chains, context, sample->ip);
	if (sample->nr_branches && (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		use_branches(&chains, sample);
	else if (!sample->chain.nr && !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		raw.flags |= PP_RAW_NO_CALL_GRAPH;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		raw.flags |= PP_RAW_TRIM_TRACING;

	raw.kernel = chains.kernel;
	raw.nr_kernel = chains.nr_kernel;
	if (!(attr->sample_type & PERF_SAMPLE_STACK_USER) ||
	    !use_regs(&raw, regs, arch == PP_ARCH_HOST ? PP_ARCH_NATIVE : arch, event)) {
		raw.user = chains.nr_user ? PP_USER_CHAIN : PP_USER_NONE;
		raw.chain = chains.user;
		raw.nr_chain = chains.nr_user;
	}
	if (may_have_skidded(event))
		return pp_skid_stack(resolver, event->pid, raw, sample->ip,
				     context == PERF_CONTEXT_KERNEL);
	return pp_resolver_stack(resolver, event->pid, &raw);
}
