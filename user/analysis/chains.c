// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/chains.h"

static struct pp_chain chain_of(const struct pp_row_stack *stack, bool inward, bool callees,
				uint64_t max_frames)
{
	const struct pp_stack *at = callees ? stack->leaf : stack->function;
	const struct pp_stack *stop = callees ? stack->function->caller : NULL;
	struct pp_chain chain = { g_new0(const char *, MIN(max_frames, at->depth) + 2), stack->ns,
				  stack->samples };
	size_t nr = 0;

	for (; at != stop && nr < max_frames; at = at->caller)
		chain.names[nr++] = at->frame->sym;
	if (at != stop)
		chain.names[nr++] = "[beyond --max-stack]";
	for (size_t i = 0; inward && i < nr / 2; i++) {
		const char *name = chain.names[i];

		chain.names[i] = chain.names[nr - 1 - i];
		chain.names[nr - 1 - i] = name;
	}
	return chain;
}

static void clear_chain(void *chain)
{
	g_free(((struct pp_chain *)chain)->names);
}

static int by_names(const void *left, const void *right)
{
	const char *const *a = ((const struct pp_chain *)left)->names;
	const char *const *b = ((const struct pp_chain *)right)->names;

	for (; *a && *a == *b; b++)
		a++;
	return g_strcmp0(*a, *b);
}

GArray *pp_row_chains(const struct pp_row *row, bool inward, bool callees, uint64_t max_frames)
{
	GArray *chains = g_array_new(FALSE, FALSE, sizeof(struct pp_chain));

	g_array_set_clear_func(chains, clear_chain);
	pp_for_each(const struct pp_row_stack, stack, row->stacks) {
		struct pp_chain chain = chain_of(stack, inward, callees, max_frames);

		g_array_append_val(chains, chain);
	}
	g_array_sort(chains, by_names);
	return chains;
}

GArray *pp_branch_divide(const struct pp_branch *whole, int depth)
{
	GArray *branches = g_array_new(FALSE, FALSE, sizeof(struct pp_branch));
	struct pp_branch branch = { .end = whole->first };

	while (branch.end < whole->end) {
		branch = (struct pp_branch){ .first = branch.end, .end = branch.end };
		for (; branch.end < whole->end; branch.end++) {
			if (depth < 0 ? by_names(branch.first, branch.end) :
					branch.first->names[depth] != branch.end->names[depth])
				break;
			branch.ns += branch.end->ns;
			branch.samples += branch.end->samples;
		}
		if (depth < 0 || branch.first->names[depth])
			g_array_append_val(branches, branch);
	}
	pp_sort_descending(branches, struct pp_branch, ns);
	return branches;
}
