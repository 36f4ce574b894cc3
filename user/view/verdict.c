// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "analysis/warnings.h"
#include "base/text.h"
#include "view/print.h"
#include "view/verdict.h"

/* Smaller parts of the elapsed time would read as 0%. */
#define LEAST_PERCENT 0.5
/* Of the elapsed time: an overlap of savings that is worth a line, and a range that is. */
#define NOTABLE_OVERLAP 0.02
#define WIDE_RANGE 0.1

static const char *const wait_words[PP_WAIT_CLASSES] = {
	[PP_WAIT_OTHER] = "waiting",
	[PP_WAIT_SLEEP] = "sleeping",
	[PP_WAIT_LOCK] = "waiting for a lock",
	[PP_WAIT_IO] = "waiting for I/O",
	[PP_WAIT_PIPE] = "waiting on a pipe",
	[PP_WAIT_NET] = "waiting for the network",
	[PP_WAIT_CHILD] = "waiting for a child",
	[PP_WAIT_POLL] = "waiting in poll",
	[PP_WAIT_CPU] = "waiting for a CPU",
};

struct elapsed_part {
	const char *words;
	uint64_t ns;
};

const char *pp_wait_words(enum pp_wait_class class)
{
	return wait_words[class];
}

static char *finish(GString *text)
{
	char *printable = pp_text_printable(text->str);

	g_string_free(text, TRUE);
	return printable;
}

char *pp_fix_text(const struct pp_fix *fix)
{
	static const char *const kinds[] = { "serial code", "parallel code", "code" };
	const char *where = fix->spread ? "under" : "in";
	GString *text;

	if (fix->kind == PP_FIX_CPUS)
		return g_strdup("too few free CPUs");
	text = g_string_new(fix->kind == PP_FIX_WAIT ? wait_words[fix->class] : kinds[fix->kind]);
	if (fix->spread)
		g_string_append(text, " in many functions");
	for (size_t i = 0; fix->path[i]; i++)
		g_string_append_printf(text, " %s %s", i ? "<" : where, fix->path[i]->sym);
	g_string_append_printf(text, " (%s)", fix->comm);
	if (fix->estimated >= PP_NOTABLE_ESTIMATE)
		g_string_append_printf(text, ", %.0f%% estimated", 100 * fix->estimated);
	return finish(text);
}

char *pp_stack_text(const struct pp_stack *stack, const char *comm)
{
	GString *text = g_string_new(pp_stack_site(stack)->frame->sym);

	if (stack->frame->flags & PP_FRAME_WAIT)
		g_string_append_printf(text, " %s", stack->frame->sym);
	if (comm)
		g_string_append_printf(text, " (%s)", comm);
	return finish(text);
}

char *pp_activity_text(const struct pp_slice *slice)
{
	if (!slice)
		return g_strdup("[unknown]");
	return pp_stack_text(slice->stack, slice->who->thread->id ? slice->who->comm : NULL);
}

static char *partners_text(const struct pp_fixes *fixes, uint64_t elapsed)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "These save little alone, but %s (%.0f%%) together",
			pp_format_time(fixes->together).s, pp_percent(fixes->together, elapsed));
	for (size_t i = 0; i < fixes->nr_partners; i++) {
		g_autofree char *fix = pp_fix_text(&fixes->partners[i]);

		g_string_append_printf(text, "%s %s", i ? " and" : ":", fix);
	}
	return g_string_free(g_string_append_c(text, '.'), FALSE);
}

GPtrArray *pp_fix_remarks(const struct pp_verdict *verdict)
{
	const struct pp_fixes *fixes = &verdict->fixes;
	GPtrArray *remarks = g_ptr_array_new_with_free_func(g_free);
	uint64_t sum = 0;

	for (size_t i = 0; i < fixes->nr; i++)
		sum += fixes->best[i].saving;
	if (sum > fixes->combined + NOTABLE_OVERLAP * verdict->elapsed)
		g_ptr_array_add(
			remarks,
			g_strdup_printf("The savings overlap: %s would save %s (%.0f%%).",
					fixes->nr == 2 ? "both fixes" : "all of these fixes",
					pp_format_time(fixes->combined).s,
					pp_percent(fixes->combined, verdict->elapsed)));
	if (fixes->nr_partners)
		g_ptr_array_add(remarks, partners_text(fixes, verdict->elapsed));
	return remarks;
}

char *pp_fix_range(const struct pp_fix *fix, uint64_t elapsed)
{
	if (fix->most - fix->least <= WIDE_RANGE * elapsed)
		return g_strdup("");
	return g_strdup_printf(" [%s to %s]", pp_format_time(fix->least).s,
			       pp_format_time(fix->most).s);
}

/* "1.50 s elapsed: 60% serial work, 40% sleeping" */
static GString *split_text(const struct pp_profile *profile, const struct pp_verdict *verdict)
{
	struct elapsed_part parts[PP_WAIT_CLASSES + 3] = {
		[PP_WAIT_CLASSES] = { "parallel work", verdict->parallel },
		{ "serial work", verdict->serial },
		{ "unexplained", verdict->unexplained },
	};
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s elapsed", pp_format_time(verdict->elapsed).s);
	if (!pp_has_switches(profile->tables)) {
		g_string_append_printf(text, ", %s of CPU time", pp_format_time(verdict->cpu).s);
		return text;
	}
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		parts[i] = (struct elapsed_part){ wait_words[i], verdict->waiting[i] };
	qsort_r(parts, G_N_ELEMENTS(parts), sizeof(*parts), pp_descending,
		GSIZE_TO_POINTER(offsetof(struct elapsed_part, ns)));
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		double percent = pp_percent(parts[i].ns, verdict->elapsed);

		if (percent > LEAST_PERCENT)
			g_string_append_printf(text, "%s %.0f%% %s", i ? "," : ":", percent,
					       parts[i].words);
	}
	return text;
}

char **pp_verdict_lines(const struct pp_selection *selection, const struct pp_verdict *verdict,
			enum pp_metric metric)
{
	const struct pp_profile *profile = selection->profile;
	g_auto(GStrv) warnings = pp_warnings(selection, metric);
	bool timed = pp_has_switches(profile->tables);
	GString *split = g_string_append_c(split_text(profile, verdict), '.');
	GPtrArray *lines = g_ptr_array_new();

	g_ptr_array_add(lines, finish(split));
	if (verdict->fixes.nr)
		g_ptr_array_add(lines, g_strdup(timed ? "Fix first, with what it would save:" :
							"Fix first, with its CPU time:"));
	for (size_t i = 0; i < verdict->fixes.nr; i++) {
		const struct pp_fix *fix = &verdict->fixes.best[i];
		g_autofree char *text = pp_fix_text(fix),
				*range = pp_fix_range(fix, verdict->elapsed);

		g_ptr_array_add(lines,
				g_strdup_printf("  %zu. %7s %3.0f%%  %s%s", i + 1,
						pp_format_time(fix->saving).s,
						pp_percent(fix->saving,
							   timed ? verdict->elapsed : verdict->cpu),
						text, range));
	}
	g_ptr_array_extend_and_steal(lines, pp_fix_remarks(verdict));
	for (char **warning = warnings; *warning; warning++)
		g_ptr_array_add(lines,
				finish(g_string_append(g_string_new("Warning: "), *warning)));
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, FALSE);
}

char *pp_verdict_summary(const struct pp_profile *profile, const struct pp_verdict *verdict)
{
	const struct pp_fixes *fixes = &verdict->fixes;
	GString *text = split_text(profile, verdict);

	if (fixes->nr) {
		g_autofree char *fix = pp_fix_text(fixes->best);
		g_autofree char *range = pp_fix_range(fixes->best, verdict->elapsed);

		g_string_append_printf(text, ". Fix first: %s, %s %s%s", fix,
				       pp_has_switches(profile->tables) ? "to save" : "which takes",
				       pp_format_time(fixes->best->saving).s, range);
	} else if (fixes->nr_partners) {
		g_autofree char *partners = partners_text(fixes, verdict->elapsed);

		g_string_append_printf(text, ". %s", partners);
	}
	return g_string_free(text, FALSE);
}
