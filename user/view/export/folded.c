// SPDX-License-Identifier: GPL-2.0-only
/* Folded stacks: "thread-name;root;...;leaf NANOSECONDS". */
#include <inttypes.h>

#include "base/dict.h"
#include "base/progress.h"
#include "base/text.h"
#include "view/export/export.h"

struct folded_line {
	const struct pp_frame *thread;
	const struct pp_stack *stack;
	uint64_t ns;
};

/* Stacks as they are written, so that two which read the same make one line. */
struct folded_names {
	struct pp_stacks *spelled;
	GHashTable *stacks;
};

static const struct pp_frame *spell(struct folded_names *speller, const char *name, bool kernel)
{
	g_autofree char *printable = pp_text_printable(*name ? name : "[unknown]");
	g_autofree char *text =
		g_strconcat(g_strdelimit(printable, ";", ':'), kernel ? "_[k]" : "", NULL);

	return pp_stacks_frame(speller->spelled, &(struct pp_frame){ .sym = text });
}

static const struct pp_stack *spell_stack(struct folded_names *speller,
					  const struct pp_stack *stack)
{
	const struct pp_stack *spelled = g_hash_table_lookup(speller->stacks, stack);

	if (spelled || !stack)
		return spelled;
	spelled = pp_stacks_push(
		speller->spelled, spell_stack(speller, stack->caller),
		spell(speller, stack->frame->sym, stack->frame->flags & PP_FRAME_KERNEL));
	g_hash_table_insert(speller->stacks, (void *)stack, (void *)spelled);
	return spelled;
}

void pp_write_folded(FILE *out, const struct pp_selection *selection, enum pp_metric metric)
{
	struct pp_dict *table = pp_dict_new(struct folded_line, ns);
	struct folded_names speller = { pp_stacks_new(), g_hash_table_new(NULL, NULL) };
	const struct pp_frame *frames[PP_MAX_FRAMES];
	g_autoptr(GArray) sums = pp_sum_stacks(selection);
	g_autoptr(GArray) lines = NULL;

	pp_for_each(const struct pp_stack_sum, sum, sums) {
		struct folded_line key = {}, *line;

		if (!sum->ns[metric])
			continue;
		key.thread = spell(&speller, sum->comm, false);
		key.stack = spell_stack(&speller, sum->stack);
		line = pp_dict_get(table, &key);
		line->ns += sum->ns[metric];
	}
	lines = pp_dict_finish(table);
	pp_progress_clear();
	for (size_t i = 0; i < lines->len && !ferror(out); i++) {
		const struct folded_line *line = &g_array_index(lines, struct folded_line, i);
		uint32_t nr = pp_stack_frames(line->stack, frames);

		fputs(line->thread->sym, out);
		for (uint32_t j = 0; j < nr; j++) {
			fputc(';', out);
			fputs(frames[j]->sym, out);
		}
		fprintf(out, " %" PRIu64 "\n", line->ns);
	}
	g_hash_table_unref(speller.stacks);
	pp_stacks_free(speller.spelled);
}
