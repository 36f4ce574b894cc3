// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/progress.h"
#include "base/text.h"
#include "model/frames.h"
#include "base/table.h"
#include "view/export/folded.h"

struct line {
	const struct pp_frame *thread;
	const struct pp_stack *stack;
	uint64_t ns;
};

/* Stacks as they are written, so that two which read the same make one line. */
struct speller {
	struct pp_stacks *spelled;
	GHashTable *stacks;
};

static const struct pp_frame *spell(struct speller *speller, const char *name, bool kernel)
{
	g_autofree char *printable = pp_text_printable(*name ? name : "[unknown]");
	g_autofree char *text =
		g_strconcat(g_strdelimit(printable, ";", ':'), kernel ? "_[k]" : "", NULL);

	return pp_stacks_frame(speller->spelled, &(struct pp_frame){ .sym = text });
}

static const struct pp_stack *spell_stack(struct speller *speller, const struct pp_stack *stack)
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

void pp_write_folded(FILE *out, const struct pp_profile *profile, const struct pp_filter *filter,
		     enum pp_metric metric)
{
	struct pp_table *table = pp_table_new(sizeof(struct line), offsetof(struct line, ns));
	struct speller speller = { pp_stacks_new(), g_hash_table_new(NULL, NULL) };
	const struct pp_frame *frames[PP_MAX_FRAMES];
	g_autoptr(GArray) sums = pp_sum_stacks(profile, filter);
	g_autoptr(GArray) lines = NULL;

	for (size_t i = 0; i < sums->len; i++) {
		const struct pp_stack_sum *sum = &g_array_index(sums, struct pp_stack_sum, i);
		struct line key = {}, *line;

		if (!sum->ns[metric])
			continue;
		key.thread = spell(&speller, sum->comm, false);
		key.stack = spell_stack(&speller, sum->stack);
		line = pp_table_get(table, &key);
		line->ns += sum->ns[metric];
	}
	lines = pp_table_finish(table);
	pp_progress_clear();
	for (size_t i = 0; i < lines->len && !ferror(out); i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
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
