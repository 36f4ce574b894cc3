// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "view/json/json.h"
#include "view/print.h"
#include "view/text/diff.h"

#define MAX_NAMES 5
#define MAX_JSON_NAMES 128
#define LEAST_PATH_PERCENT 0.1

static const char *const kind_names[] = { "noise", "scaled", "changed" };

static double parallelism_of(const struct pp_amount *amount)
{
	return amount->running_wall ? (double)amount->ns[PP_METRIC_CPU] / amount->running_wall : 0;
}

static bool is_wait(const struct pp_change *change)
{
	return change->path->frame->flags & PP_FRAME_WAIT && change->path->caller;
}

char *pp_change_name(const struct pp_change *change)
{
	const struct pp_stack *path = change->path;
	GString *name;

	if (!path)
		return g_strdup("the total");
	if (is_wait(change))
		path = path->caller;
	name = g_string_new(path->frame->sym);
	if (is_wait(change))
		g_string_append_printf(name, " %s", change->path->frame->sym);
	for (int nr = 1; (path = path->caller) && nr <= MAX_NAMES; nr++)
		g_string_append_printf(name, " < %s", nr < MAX_NAMES ? path->frame->sym : "...");
	return g_string_free(name, FALSE);
}

static void print_delta(FILE *out, uint64_t before, uint64_t after)
{
	g_autofree char *text =
		g_strconcat(after < before ? "-" : "+",
			    pp_format_time(MAX(before, after) - MIN(before, after)).s, NULL);

	fprintf(out, " %9s", text);
}

static void print_total(FILE *out, const char *name, uint64_t before, uint64_t after)
{
	fprintf(out, "%-18s %8s %8s", name, pp_format_time(before).s, pp_format_time(after).s);
	print_delta(out, before, after);
	if (before)
		fprintf(out, " %+7.1f%%", pp_percent(after, before) - 100);
	fputc('\n', out);
}

static void print_changes(FILE *out, const struct pp_diff *diff, const GArray *changes,
			  double percent_limit)
{
	size_t shown = 0;

	for (size_t i = 0; i < changes->len && !ferror(out); i++) {
		const struct pp_change *change = &g_array_index(changes, struct pp_change, i);
		const struct pp_amount *before = &change->sides[PP_BEFORE], *after = before + 1;
		g_autofree char *name = NULL;

		if (change->inherited || fabs(pp_change_points(diff, change)) < percent_limit)
			continue;
		if (!shown++)
			fputs("  Points   Before    After      Wall       CPU  Parallelism\n", out);
		name = pp_change_name(change);
		fprintf(out, "%+8.2f %8s %8s", pp_change_points(diff, change),
			pp_format_time(before->ns[diff->metric]).s,
			pp_format_time(after->ns[diff->metric]).s);
		print_delta(out, before->ns[PP_METRIC_WALL], after->ns[PP_METRIC_WALL]);
		print_delta(out, before->ns[PP_METRIC_CPU], after->ns[PP_METRIC_CPU]);
		pp_print(out, " %4.1f -> %4.1f  %-7s  %s\n", parallelism_of(before),
			 parallelism_of(after), kind_names[change->kind], name);
	}
	if (!shown)
		fprintf(out, "  None changed by %g%% of the total.\n", percent_limit);
}

static void print_warnings(FILE *out, const struct pp_diff *diff, enum pp_side side)
{
	g_auto(GStrv) warnings = pp_warnings(&diff->sides[side].all, diff->metric);

	for (char **warning = warnings; *warning; warning++)
		pp_print(out, "Warning, %s: %s\n", side == PP_BEFORE ? "before" : "after",
			 *warning);
}

void pp_write_diff(FILE *out, const struct pp_diff *diff, double percent_limit)
{
	const struct pp_diff_side *before = &diff->sides[PP_BEFORE], *after = before + 1;
	const char *metric = pp_metric_names[diff->metric];

	fputs("                     Before    After    Change\n", out);
	print_total(out, "Elapsed", before->elapsed, after->elapsed);
	print_total(out, "Waiting for a CPU", before->queued, after->queued);
	print_total(out, "CPU time", before->cpu, after->cpu);
	fprintf(out, "%-18s %8.2f %8.2f %+9.2f\n", "Parallelism", before->parallelism,
		after->parallelism, after->parallelism - before->parallelism);
	print_warnings(out, diff, PP_BEFORE);
	print_warnings(out, diff, PP_AFTER);
	pp_print_heading(out, "Functions, by their own %s time", metric);
	print_changes(out, diff, diff->functions, percent_limit);
	pp_print_heading(out, "Call paths, by their %s time with callees", metric);
	print_changes(out, diff, diff->paths, percent_limit);
	fputs("\nPoints are percent of the total before. noise: could be chance. scaled: in step with the total.\n",
	      out);
}

static json_t *run_json(const struct pp_diff *diff, enum pp_side side)
{
	const struct pp_diff_side *run = &diff->sides[side];
	const struct pp_profile *profile = run->all.profile;
	json_t *object =
		PP_OBJECT({ "target", pp_json_text(profile->tables->start.target) },
			  { "complete", json_boolean(pp_is_complete(profile->tables)) },
			  { "warnings", pp_json_warnings(&run->all, diff->metric, pp_json_text) },
			  { "elapsed_ns", json_integer(run->elapsed) },
			  { "queued_ns", json_integer(run->queued) },
			  { "parallelism", json_real(run->parallelism) });

	pp_json_set_metrics(object, "", diff->total.sides[side].ns);
	return object;
}

/* The names of the stack's innermost functions, callers first. */
static json_t *names_json(const struct pp_stack *stack)
{
	json_t *names = json_array();

	for (; stack && json_array_size(names) < MAX_JSON_NAMES; stack = stack->caller)
		json_array_insert_new(names, 0, pp_json_text(stack->frame->sym));
	return names;
}

static json_t *amount_json(const struct pp_amount *amount)
{
	json_t *object = PP_OBJECT({ "parallelism", json_real(parallelism_of(amount)) });

	pp_json_set_metrics(object, "", amount->ns);
	return object;
}

/* A build has hundreds of thousands of paths that one or two samples fell on. */
static bool is_negligible(const struct pp_diff *diff, const struct pp_change *change)
{
	for (int side = 0; side < PP_SIDES; side++)
		if (pp_percent(change->sides[side].ns[diff->metric],
			       diff->total.sides[side].ns[diff->metric]) >= LEAST_PATH_PERCENT)
			return false;
	return true;
}

static json_t *changes_json(const struct pp_diff *diff, const GArray *changes, double percent_limit)
{
	json_t *list = json_array();

	pp_for_each(const struct pp_change, change, changes) {
		const struct pp_stack *function =
			is_wait(change) ? change->path->caller : change->path;

		if (fabs(pp_change_points(diff, change)) < percent_limit ||
		    (changes == diff->paths && is_negligible(diff, change)))
			continue;
		PP_APPEND(list, { "sym", pp_json_text(function->frame->sym) },
			  { "path", names_json(change->path) },
			  { "delta_ns", json_integer(change->delta) },
			  { "points", json_real(pp_change_points(diff, change)) },
			  { "noise_ns", json_integer(change->noise) },
			  { "kind", json_string(kind_names[change->kind]) },
			  { "significant", json_boolean(change->kind == PP_CHANGE_REAL) },
			  { "before", amount_json(&change->sides[PP_BEFORE]) },
			  { "after", amount_json(&change->sides[PP_AFTER]) });
	}
	return list;
}

void pp_write_diff_json(FILE *out, const struct pp_diff *diff, double percent_limit, bool failed)
{
	pp_json_write(out,
		      PP_OBJECT({ "version", json_integer(PP_JSON_VERSION) },
				{ "metric", json_string(pp_metric_names[diff->metric]) },
				{ "failed", json_boolean(failed) },
				{ "delta_ns", json_integer(diff->total.delta) },
				{ "points", json_real(pp_change_points(diff, &diff->total)) },
				{ "before", run_json(diff, PP_BEFORE) },
				{ "after", run_json(diff, PP_AFTER) },
				{ "functions", changes_json(diff, diff->functions, percent_limit) },
				{ "paths", changes_json(diff, diff->paths, percent_limit) }),
		      JSON_INDENT(1));
}
