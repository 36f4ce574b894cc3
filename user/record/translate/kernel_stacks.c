// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "record/translate/kernel_stacks.h"

#define SLOT_BITS 10
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL
#define MAX_ASKED 65536

struct pp_kernel_stacks {
	struct pp_kernel_namer namer;
	GHashTable *asked; /* by address: the interned name that the kernel gave, or NULL */
	/* A stack takes the slot that its digest leads to, from whichever had it before. */
	struct wait_slot {
		uint64_t digest;
		const struct pp_wait_kind *kind;
	} waits[1 << SLOT_BITS];
	struct wake_slot {
		uint64_t digest;
		struct pp_wake wake;
	} wakes[1 << SLOT_BITS];
};

struct pp_kernel_stacks *pp_kernel_stacks_new(struct pp_kernel_namer namer)
{
	struct pp_kernel_stacks *stacks = g_new0(struct pp_kernel_stacks, 1);

	stacks->namer = namer;
	stacks->asked = g_hash_table_new(NULL, NULL);
	return stacks;
}

void pp_kernel_stacks_free(struct pp_kernel_stacks *stacks)
{
	g_hash_table_unref(stacks->asked);
	g_free(stacks);
}

static uint64_t digest_of(const struct ppk_stack *stack)
{
	uint64_t digest = GOLDEN_RATIO;

	for (uint32_t i = 0; i < stack->nr_kernel; i++)
		digest = (digest ^ digest >> 32 ^ stack->kernel[i]) * GOLDEN_RATIO;
	return digest;
}

/*
 * Classes and wakers must not depend on CAP_SYSLOG, so we ask BPF for what /proc/kallsyms hides.
 * The recording's kernel frames stay without names.
 */
static const char *ask(struct pp_kernel_stacks *stacks, uint64_t address)
{
	void *key = GSIZE_TO_POINTER(address), *name;

	if (g_hash_table_lookup_extended(stacks->asked, key, NULL, &name))
		return name;
	if (g_hash_table_size(stacks->asked) >= MAX_ASKED)
		g_hash_table_remove_all(stacks->asked);
	name = (void *)g_intern_string(stacks->namer.function_at(stacks->namer.data, address));
	g_hash_table_insert(stacks->asked, key, name);
	return name;
}

static void name_functions(struct pp_kernel_stacks *stacks, struct pp_resolver *resolver,
			   const struct ppk_stack *stack, const char **functions)
{
	for (uint32_t i = 0; i < stack->nr_kernel; i++) {
		uint64_t call = stack->kernel[i] - 1;

		functions[i] = pp_resolver_kernel_name(resolver, call) ?: ask(stacks, call);
	}
}

const struct pp_wait_kind *pp_kernel_stacks_wait(struct pp_kernel_stacks *stacks,
						 struct pp_resolver *resolver,
						 const struct ppk_stack *stack)
{
	uint64_t digest = digest_of(stack);
	struct wait_slot *slot = &stacks->waits[digest >> (64 - SLOT_BITS)];
	const char *functions[PPK_MAX_FRAMES];

	if (slot->digest != digest) {
		name_functions(stacks, resolver, stack, functions);
		slot->digest = digest;
		slot->kind = pp_wait_kind_of_functions(functions, stack->nr_kernel);
	}
	return slot->kind;
}

struct pp_wake pp_kernel_stacks_wake(struct pp_kernel_stacks *stacks, struct pp_resolver *resolver,
				     const struct ppk_stack *stack)
{
	uint64_t digest = digest_of(stack);
	struct wake_slot *slot = &stacks->wakes[digest >> (64 - SLOT_BITS)];
	const char *functions[PPK_MAX_FRAMES];

	if (slot->digest != digest) {
		name_functions(stacks, resolver, stack, functions);
		slot->digest = digest;
		slot->wake = pp_wake_of_functions(functions, stack->nr_kernel);
	}
	return slot->wake;
}
