// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>

#include "analysis/names.h"

#define IN_BOTH 3

struct pp_matcher {
	struct pp_stacks *names;
	GHashTable *builds; /* from a build id to a bit for each profile that has it */
	GHashTable *paths, *functions; /* by the profiles' stacks */
};

static void note_builds(struct pp_matcher *matcher, const struct pp_profile *profile,
			unsigned int bit)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	pp_for_each_slice(slice, profile) {
		for (const struct pp_stack *stack = slice->stack;
		     stack && g_hash_table_add(seen, (void *)stack); stack = stack->caller) {
			char *id = (char *)stack->frame->build_id;
			unsigned int bits =
				GPOINTER_TO_UINT(g_hash_table_lookup(matcher->builds, id));

			g_hash_table_insert(matcher->builds, id, GUINT_TO_POINTER(bits | bit));
		}
	}
}

struct pp_matcher *pp_matcher_new(struct pp_stacks *names, const struct pp_profile *one,
				  const struct pp_profile *other)
{
	struct pp_matcher *matcher = g_new(struct pp_matcher, 1);

	matcher->names = names;
	matcher->builds = g_hash_table_new(g_str_hash, g_str_equal);
	matcher->paths = g_hash_table_new(NULL, NULL);
	matcher->functions = g_hash_table_new(NULL, NULL);
	note_builds(matcher, one, 1);
	note_builds(matcher, other, 2);
	return matcher;
}

void pp_matcher_free(struct pp_matcher *matcher)
{
	g_hash_table_unref(matcher->functions);
	g_hash_table_unref(matcher->paths);
	g_hash_table_unref(matcher->builds);
	g_free(matcher);
}

static void cut_at(char *name, const char *mark, size_t keep)
{
	char *found = *name ? strstr(name + 1, mark) : NULL;

	if (found)
		found[keep] = '\0';
}

static char *stable_name(const struct pp_matcher *matcher, const struct pp_frame *frame)
{
	static const char *const suffixes[] = {
		" [clone ", ".isra.", ".constprop.", ".part.",
		".cold",    ".llvm.", ".lto_priv.",  "@@",
	};
	unsigned int builds =
		GPOINTER_TO_UINT(g_hash_table_lookup(matcher->builds, frame->build_id));
	char *name;

	/* An offset means nothing in another build, so such code is known only by its file. */
	if (frame->flags & PP_FRAME_NAMELESS && frame->sym[0] != '[' &&
	    (builds != IN_BOTH || !*frame->build_id)) {
		g_autofree char *file = g_strdup(pp_frame_dso(frame));

		cut_at(file, ".so.", strlen(".so"));
		return g_strdup_printf("[%s]", file);
	}
	name = g_strdup(frame->sym);
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		cut_at(name, suffixes[i], 0);
	return name;
}

static const struct pp_stack *push(struct pp_matcher *matcher, const struct pp_stack *caller,
				   const struct pp_frame *frame)
{
	g_autofree char *name = stable_name(matcher, frame);
	struct pp_frame key = { .sym = name,
				.flags = frame->flags & (PP_FRAME_KERNEL | PP_FRAME_WAIT) };
	const struct pp_frame *named = pp_stacks_frame(matcher->names, &key);

	/* The parts of a split function, and the levels of a recursion, come and go with inlining. */
	if (caller && caller->frame == named)
		return caller;
	return pp_stacks_push(matcher->names, caller, named);
}

/* The C library's frames above main() or a thread's function differ between systems. */
static bool is_startup(const struct pp_stack *stack)
{
	for (; stack; stack = stack->caller)
		if (!(stack->frame->flags & PP_FRAME_RUNTIME))
			return false;
	return true;
}

const struct pp_stack *pp_matcher_path(struct pp_matcher *matcher, const struct pp_stack *stack)
{
	const struct pp_stack *path = g_hash_table_lookup(matcher->paths, stack), *caller;

	if (path || !stack)
		return path;
	caller = stack->frame->flags & PP_FRAME_WAIT ? pp_stack_symbol(stack) : stack->caller;
	if (!(stack->frame->flags & (PP_FRAME_RUNTIME | PP_FRAME_KERNEL | PP_FRAME_WAIT)) &&
	    is_startup(caller))
		caller = NULL;
	path = push(matcher, pp_matcher_path(matcher, caller), stack->frame);
	g_hash_table_insert(matcher->paths, (void *)stack, (void *)path);
	return path;
}

const struct pp_stack *pp_matcher_function(struct pp_matcher *matcher, const struct pp_stack *stack)
{
	const struct pp_stack *function = g_hash_table_lookup(matcher->functions, stack);

	if (function)
		return function;
	function = push(matcher, NULL, pp_stack_symbol(stack)->frame);
	if (stack->frame->flags & PP_FRAME_WAIT)
		function = push(matcher, function, stack->frame);
	g_hash_table_insert(matcher->functions, (void *)stack, (void *)function);
	return function;
}
