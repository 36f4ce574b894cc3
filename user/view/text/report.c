// SPDX-License-Identifier: GPL-2.0-only
/* The text report: the verdict, the timeline, and then the tables that were asked for. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "analysis/timeline.h"
#include "view/print.h"
#include "view/text/sections.h"
#include "view/verdict.h"

#define STRIP_WIDTH 72
#define BAR_WIDTH 40
/* Higher levels share a row: 9-16, 17-32 and so on. */
#define SINGLE_LEVELS 8

static void print_verdict(FILE *out, const struct pp_report *report)
{
	const struct pp_profile *profile = report->profile;
	struct pp_verdict verdict;
	g_auto(GStrv) lines = NULL;

	pp_verdict_make(profile, report->t0, report->t1, &verdict);
	lines = pp_verdict_lines(profile, &verdict, report->query.filter, report->query.metric);
	for (char **line = lines; *line; line++)
		fprintf(out, "%s\n", *line);
	fputc('\n', out);
	pp_print(out, "Recorded %.200s\n", profile->start.target);
	pp_print(out, "Source %s, %" PRIu64 " samples of %s, %zu thread%s, %s of CPU time",
		 profile->start.source, profile->nr_samples, profile->start.event,
		 profile->nr_threads - 1, profile->nr_threads == 2 ? "" : "s",
		 pp_format_time(profile->total[PP_METRIC_CPU]).s);
	if (profile->totals.recorder_cpu)
		fprintf(out, "; the recorder took %s more",
			pp_format_time(profile->totals.recorder_cpu).s);
	fputc('\n', out);
}

/* One character for each part of the run: its level, or '_' for none and '+' for over 9. */
static void print_strip(FILE *out, const struct pp_report *report)
{
	double means[STRIP_WIDTH];

	pp_timeline_means(report->profile, report->t0, report->t1, means, STRIP_WIDTH);
	fputs("  |", out);
	for (size_t i = 0; i < STRIP_WIDTH; i++)
		fputc(means[i] >= 0.1 && means[i] < 0.5 ? '.' :
							  "_123456789+"[MIN(lround(means[i]), 10)],
		      out);
	fputs("|\n", out);
}

static void print_phases(FILE *out, const struct pp_report *report)
{
	const struct pp_profile *profile = report->profile;
	struct pp_phase phases[PP_MAX_PHASES];
	size_t nr = pp_timeline_phases(profile, report->t0, report->t1, phases);

	if (!nr)
		return;
	pp_print_heading(out, "Threads running, from start to end");
	print_strip(out, report);
	fputs("     From   Length  Phase     Level  Mostly\n", out);
	for (const struct pp_phase *phase = phases; phase < phases + nr; phase++) {
		g_autofree char *activity = pp_activity_text(phase->main);

		fprintf(out, "  %7s  %7s  %-8s %6.1f  %s, %.0f%%\n",
			pp_format_time(phase->t0 - profile->t0).s,
			pp_format_time(phase->t1 - phase->t0).s, pp_phase_kind_name(phase->kind),
			phase->level, activity, pp_percent(phase->main_ns, phase->t1 - phase->t0));
	}
}

static void print_histogram(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) histogram =
		pp_timeline_histogram(report->profile, report->t0, report->t1);

	if (!histogram->len)
		return;
	pp_print_heading(out, "Parallelism, mean %.2f", pp_histogram_mean(histogram));
	for (size_t low = 0, high; low < histogram->len; low = high + 1) {
		g_autofree char *label = NULL, *bar = NULL;
		uint64_t ns = 0;
		double percent;

		high = MIN(low <= SINGLE_LEVELS ? low : 2 * (low - 1), histogram->len - 1);
		for (size_t level = low; level <= high; level++)
			ns += g_array_index(histogram, uint64_t, level);
		percent = pp_percent(ns, report->t1 - report->t0);
		label = low == high ? g_strdup_printf("%zu", low) :
				      g_strdup_printf("%zu-%zu", low, high);
		bar = g_strnfill(lround(MIN(percent, 100) * BAR_WIDTH / 100), '#');
		fprintf(out, "  %7s  %7s %5.1f%%%s%s\n", label, pp_format_time(ns).s, percent,
			*bar ? "  " : "", bar);
	}
}

void pp_write_report(FILE *out, const struct pp_report *report)
{
	static const struct {
		enum pp_section section;
		void (*print)(FILE *out, const struct pp_report *report);
	} tables[] = {
		{ PP_SECTION_GROUPS, pp_print_groups }, { PP_SECTION_THREADS, pp_print_threads },
		{ PP_SECTION_PATH, pp_print_path },	{ PP_SECTION_WAKERS, pp_print_wakers },
		{ PP_SECTION_LOCKS, pp_print_locks },	{ PP_SECTION_TREE, pp_print_tree },
	};

	if (!report->quiet)
		print_verdict(out, report);
	if (report->header_only)
		return;
	if (!report->quiet) {
		print_phases(out, report);
		print_histogram(out, report);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		if (report->sections & tables[i].section)
			tables[i].print(out, report);
	if (!(report->sections & ~PP_SECTION_GROUPS))
		pp_print_rows(out, report);
}
