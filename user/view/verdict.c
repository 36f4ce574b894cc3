// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "analysis/warnings.h"
#include "base/text.h"
#include "view/print.h"
#include "view/verdict.h"

/* Smaller parts of the elapsed time would read as 0%. */
#define LEAST_PERCENT 0.5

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

char *pp_activity_text(const struct pp_slice *slice)
{
	GString *text = g_string_new(slice ? pp_stack_site(slice->stack)->frame->sym : "[unknown]");

	if (slice && pp_slice_is_wait(slice))
		g_string_append_printf(text, " %s", slice->stack->frame->sym);
	if (slice && slice->who->thread->id)
		g_string_append_printf(text, " (%s)", slice->who->comm);
	return finish(text);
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
	if (verdict->nr_fixes)
		g_ptr_array_add(lines, g_strdup(timed ? "Fix first, with the most it could save:" :
							"Fix first, with its CPU time:"));
	for (size_t i = 0; i < verdict->nr_fixes; i++) {
		const struct pp_fix *fix = &verdict->fixes[i];
		g_autofree char *text = pp_fix_text(fix);

		g_ptr_array_add(lines,
				g_strdup_printf("  %zu. %7s %3.0f%%  %s", i + 1,
						pp_format_time(fix->saving).s,
						pp_percent(fix->saving,
							   timed ? verdict->elapsed : verdict->cpu),
						text));
	}
	for (char **warning = warnings; *warning; warning++)
		g_ptr_array_add(lines,
				finish(g_string_append(g_string_new("Warning: "), *warning)));
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, FALSE);
}

char *pp_verdict_summary(const struct pp_profile *profile, const struct pp_verdict *verdict)
{
	GString *text = split_text(profile, verdict);

	if (verdict->nr_fixes) {
		g_autofree char *fix = pp_fix_text(&verdict->fixes[0]);

		g_string_append_printf(text, ". Fix first: %s, up to %s", fix,
				       pp_format_time(verdict->fixes[0].saving).s);
	}
	return g_string_free(text, FALSE);
}
