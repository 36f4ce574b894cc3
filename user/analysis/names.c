// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>

#include "model/frames.h"
#include "analysis/names.h"

#define IN_BOTH 3

struct pp_namer {
	struct pp_stacks *names;
	GHashTable *builds; /* from a build id to a bit for each profile that has it */
	GHashTable *paths, *functions; /* by the profiles' stacks */
};

static void note_builds(struct pp_namer *namer, const struct pp_profile *profile, unsigned int bit)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < profile->nr_slices; i++) {
		for (const struct pp_stack *stack = profile->slices[i].stack;
		     stack && g_hash_table_add(seen, (void *)stack); stack = stack->caller) {
			char *id = (char *)stack->frame->build_id;
			unsigned int bits =
				GPOINTER_TO_UINT(g_hash_table_lookup(namer->builds, id));

			g_hash_table_insert(namer->builds, id, GUINT_TO_POINTER(bits | bit));
		}
	}
}

struct pp_namer *pp_namer_new(struct pp_stacks *names, const struct pp_profile *one,
			      const struct pp_profile *other)
{
	struct pp_namer *namer = g_new(struct pp_namer, 1);

	namer->names = names;
	namer->builds = g_hash_table_new(g_str_hash, g_str_equal);
	namer->paths = g_hash_table_new(NULL, NULL);
	namer->functions = g_hash_table_new(NULL, NULL);
	note_builds(namer, one, 1);
	note_builds(namer, other, 2);
	return namer;
}

void pp_namer_free(struct pp_namer *namer)
{
	g_hash_table_unref(namer->functions);
	g_hash_table_unref(namer->paths);
	g_hash_table_unref(namer->builds);
	g_free(namer);
}

static void cut_at(char *name, const char *mark, size_t keep)
{
	char *found = *name ? strstr(name + 1, mark) : NULL;

	if (found)
		found[keep] = '\0';
}

static char *stable_name(const struct pp_namer *namer, const struct pp_frame *frame)
{
	static const char *const suffixes[] = {
		" [clone ", ".isra.", ".constprop.", ".part.",
		".cold",    ".llvm.", ".lto_priv.",  "@@",
	};
	unsigned int builds = GPOINTER_TO_UINT(g_hash_table_lookup(namer->builds, frame->build_id));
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

static const struct pp_stack *push(struct pp_namer *namer, const struct pp_stack *caller,
				   const struct pp_frame *frame)
{
	g_autofree char *name = stable_name(namer, frame);
	struct pp_frame key = { .sym = name,
				.flags = frame->flags & (PP_FRAME_KERNEL | PP_FRAME_WAIT) };
	const struct pp_frame *named = pp_stacks_frame(namer->names, &key);

	/* The parts of a split function, and the levels of a recursion, come and go with inlining. */
	if (caller && caller->frame == named)
		return caller;
	return pp_stacks_push(namer->names, caller, named);
}

/* The C library's frames above main() or a thread's function differ between systems. */
static bool is_startup(const struct pp_stack *stack)
{
	for (; stack; stack = stack->caller)
		if (!(stack->frame->flags & PP_FRAME_RUNTIME))
			return false;
	return true;
}

const struct pp_stack *pp_namer_path(struct pp_namer *namer, const struct pp_stack *stack)
{
	const struct pp_stack *path = g_hash_table_lookup(namer->paths, stack), *caller;

	if (path || !stack)
		return path;
	caller = stack->frame->flags & PP_FRAME_WAIT ? pp_stack_symbol(stack) : stack->caller;
	if (!(stack->frame->flags & (PP_FRAME_RUNTIME | PP_FRAME_KERNEL | PP_FRAME_WAIT)) &&
	    is_startup(caller))
		caller = NULL;
	path = push(namer, pp_namer_path(namer, caller), stack->frame);
	g_hash_table_insert(namer->paths, (void *)stack, (void *)path);
	return path;
}

const struct pp_stack *pp_namer_function(struct pp_namer *namer, const struct pp_stack *stack)
{
	const struct pp_stack *function = g_hash_table_lookup(namer->functions, stack);

	if (function)
		return function;
	function = push(namer, NULL, pp_stack_symbol(stack)->frame);
	if (stack->frame->flags & PP_FRAME_WAIT)
		function = push(namer, function, stack->frame);
	g_hash_table_insert(namer->functions, (void *)stack, (void *)function);
	return function;
}
