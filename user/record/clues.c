// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "record/clues.h"

#define SLOT_BITS 10
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* A stack takes the slot that its digest leads to, from whichever had it before. */
struct pp_clues {
	struct slot {
		uint64_t digest;
		struct pp_clue clue;
	} slots[1 << SLOT_BITS];
};

struct pp_clues *pp_clues_new(void)
{
	return g_new0(struct pp_clues, 1);
}

void pp_clues_free(struct pp_clues *clues)
{
	g_free(clues);
}

static uint64_t digest_of(const struct ppk_stack *stack)
{
	uint64_t digest = GOLDEN_RATIO;

	for (uint32_t i = 0; i < stack->nr_kernel; i++)
		digest = (digest ^ digest >> 32 ^ stack->kernel[i]) * GOLDEN_RATIO;
	return digest;
}

static struct pp_clue search(struct pp_sym *sym, const struct ppk_stack *stack)
{
	const char *functions[PPK_MAX_FRAMES];
	struct pp_clue clue = { .class = PP_WAIT_OTHER };

	for (uint32_t i = 0; i < stack->nr_kernel; i++) {
		functions[i] = pp_sym_kernel_name(sym, stack->kernel[i] - 1);
		if (functions[i] && clue.class == PP_WAIT_OTHER)
			clue.class = pp_wait_class_of_function(functions[i]);
	}
	clue.waker = pp_waker_kind_of(functions, stack->nr_kernel, &clue.device);
	return clue;
}

struct pp_clue pp_clue_of(struct pp_clues *clues, struct pp_sym *sym, const struct ppk_stack *stack)
{
	uint64_t digest = digest_of(stack);
	struct slot *slot = &clues->slots[digest >> (64 - SLOT_BITS)];

	if (slot->digest != digest)
		*slot = (struct slot){ digest, search(sym, stack) };
	return slot->clue;
}
