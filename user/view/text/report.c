// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <math.h>

#include "analysis/path.h"
#include "analysis/threads.h"
#include "analysis/timeline.h"
#include "analysis/waits.h"
#include "base/text.h"
#include "view/print.h"
#include "view/text/report.h"
#include "view/text/rows.h"
#include "view/verdict.h"

#define STRIP_WIDTH 72
#define BAR_WIDTH 40
/* Higher levels share a row: 9-16, 17-32 and so on. */
#define SINGLE_LEVELS 8
/* Deeper nodes give their depth as a number. */
#define MAX_INDENT 40

static void print_verdict(FILE *out, const struct pp_report *report)
{
	const struct pp_profile *profile = report->selection.profile;
	const struct pp_tables *tables = profile->tables;
	struct pp_verdict verdict = pp_judge(&report->selection, PP_SHOWN_FIXES);
	g_auto(GStrv) lines = pp_verdict_lines(&report->selection, &verdict, report->query.metric);

	for (char **line = lines; *line; line++)
		fprintf(out, "%s\n", *line);
	fputc('\n', out);
	pp_print(out, "Recorded %.200s\n", tables->start.target);
	pp_print(out, "Source %s, %" PRIu64 " samples of %s, %zu thread%s, %s of CPU time",
		 tables->start.source, tables->nr_samples, tables->start.event, tables->nr_threads,
		 tables->nr_threads == 1 ? "" : "s",
		 pp_format_time(profile->total[PP_METRIC_CPU]).s);
	if (tables->totals.recorder_cpu)
		fprintf(out, "; the recorder took %s more",
			pp_format_time(tables->totals.recorder_cpu).s);
	fputc('\n', out);
}

/* One character for each part of the run: its level, or '_' for none and '+' for over 9. */
static void print_strip(FILE *out, const struct pp_report *report)
{
	double means[STRIP_WIDTH];

	pp_timeline_means(&report->selection, means, STRIP_WIDTH);
	fputs("  |", out);
	for (size_t i = 0; i < STRIP_WIDTH; i++)
		fputc(means[i] >= 0.1 && means[i] < 0.5 ? '.' :
							  "_123456789+"[MIN(lround(means[i]), 10)],
		      out);
	fputs("|\n", out);
}

static void print_phases(FILE *out, const struct pp_report *report)
{
	const struct pp_profile *profile = report->selection.profile;
	struct pp_phase phases[PP_MAX_PHASES];
	size_t nr = pp_timeline_phases(&report->selection, phases);

	if (!nr)
		return;
	pp_print_heading(out, "Threads running, from start to end");
	print_strip(out, report);
	fputs("     From   Length  Phase     Level  Mostly\n", out);
	for (const struct pp_phase *phase = phases; phase < phases + nr; phase++) {
		g_autofree char *activity = pp_activity_text(phase->main);

		fprintf(out, "  %7s  %7s  %-8s %6.1f  %s, %.0f%%\n",
			pp_format_time(phase->t0 - profile->tables->t0).s,
			pp_format_time(phase->t1 - phase->t0).s, pp_phase_kind_name(phase->kind),
			phase->level, activity, pp_percent(phase->main_ns, phase->t1 - phase->t0));
	}
}

static void print_histogram(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) histogram = pp_timeline_histogram(&report->selection);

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
		percent = pp_percent(ns, pp_selection_elapsed(&report->selection));
		label = low == high ? g_strdup_printf("%zu", low) :
				      g_strdup_printf("%zu-%zu", low, high);
		bar = g_strnfill(lround(MIN(percent, 100) * BAR_WIDTH / 100), '#');
		fprintf(out, "  %7s  %7s %5.1f%%%s%s\n", label, pp_format_time(ns).s, percent,
			*bar ? "  " : "", bar);
	}
}

static void print_hidden(FILE *out, const struct pp_report *report, size_t nr, const char *things)
{
	if (nr)
		fprintf(out, "  (%s under %g%%: %zu; --percent-limit 0 shows them)\n", things,
			report->percent_limit, nr);
}

static void print_path(FILE *out, const struct pp_report *report)
{
	const struct pp_profile *profile = report->selection.profile;
	const struct pp_tables *tables = profile->tables;
	g_autoptr(GArray) steps = pp_path_steps(&report->selection, report->percent_limit);

	pp_print_heading(out, "Critical path: %zu segments, %.1f%% of it estimated",
			 profile->path.nr_segments,
			 pp_percent(profile->path.estimated, tables->t1 - tables->t0));
	fputs("     From   Length  Share        Thread  Mostly\n", out);
	for (size_t i = 0; i < steps->len && !ferror(out); i++) {
		const struct pp_path_step *step = &g_array_index(steps, struct pp_path_step, i);
		g_autofree char *activity = pp_activity_text(step->main);
		g_autofree char *who = step->nr_segments > 1 ?
					       g_strdup_printf("%zu short", step->nr_segments) :
					       g_strdup_printf("%u", step->thread->who->tid);
		uint64_t ns = step->t1 - step->t0;

		fprintf(out, "  %7s  %7s %5.1f%%  %12s  %s\n",
			pp_format_time(step->t0 - tables->t0).s, pp_format_time(ns).s,
			pp_percent(ns, pp_selection_elapsed(&report->selection)), who, activity);
	}
}

static void print_tree(FILE *out, const struct pp_report *report)
{
	struct pp_tree *tree = pp_sum_tree(&report->selection, report->tree);
	enum pp_metric metric = report->query.metric;
	size_t hidden = 0;
	bool shown;

	pp_tree_sort(tree, metric);
	pp_print_heading(out, "%s, in %s time",
			 report->tree == PP_TREE_TOP_DOWN ? "Callers, then their callees" :
							    "Functions, then their callers",
			 pp_metric_names[metric]);
	fputs("    Whole   Parent     Self     Time\n", out);
	for (struct pp_tree_node *node = tree->root->child; node && !ferror(out);
	     node = pp_node_next(node, shown)) {
		shown = !pp_report_hides_time(report, node->ns->total);
		hidden += !shown;
		if (!shown)
			continue;
		fprintf(out, " %7.2f%% %7.2f%% %7.2f%% %8s %*s",
			pp_percent(node->ns->total[metric], report->selection.total[metric]),
			pp_percent(node->ns->total[metric], node->parent->ns->total[metric]),
			pp_percent(node->ns->self[metric], report->selection.total[metric]),
			pp_format_time(node->ns->total[metric]).s,
			(int)MIN(node->depth, MAX_INDENT), "");
		if (node->depth > MAX_INDENT)
			fprintf(out, "%u: ", node->depth);
		pp_print(out, "%s%s%s%s\n", node->frame->sym,
			 node->frame->flags & PP_FRAME_KERNEL ? " [k]" : "", node->wait ? " " : "",
			 node->wait ? node->wait->sym : "");
	}
	print_hidden(out, report, hidden, "branches");
	pp_tree_free(tree);
}

static void print_wakes(FILE *out, const struct pp_report *report, bool by_lock)
{
	g_autoptr(GArray) sums = pp_sum_wakes(&report->selection, by_lock);
	const struct pp_wake_sum *last = NULL;
	size_t hidden = 0;

	fputs(sums->len ? "  Blocked     Wall    Waits  Waiter <- waker\n" : "  There are none.\n",
	      out);
	for (size_t i = 0; i < sums->len && !ferror(out); i++) {
		const struct pp_wake_sum *sum = &g_array_index(sums, struct pp_wake_sum, i);

		if (pp_report_hides(report, sum->ns[PP_METRIC_THREAD],
				    pp_selection_elapsed(&report->selection))) {
			hidden++;
			continue;
		}
		if (by_lock && (!last || !pp_same_lock(last, sum)))
			fprintf(out, " %8s %17s  lock %#" PRIx64 " of process %u\n",
				pp_format_time(sum->lock_ns).s, "", sum->lock,
				sum->example->who->pid);
		last = sum;
		pp_print(out, " %8s %7.2f%% %8.0f  %s%s [wait:%s] (%s) <- ",
			 pp_format_time(sum->ns[PP_METRIC_THREAD]).s,
			 pp_percent(sum->ns[PP_METRIC_WALL],
				    report->selection.total[PP_METRIC_WALL]),
			 sum->count, by_lock ? "  " : "", sum->site->sym,
			 pp_wait_class_name(sum->class), sum->comm);
		if (sum->waker_site)
			pp_print(out, "%s (%s)\n", sum->waker_site->sym, sum->waker);
		else
			pp_print(out, "%s%s\n", sum->waker,
				 sum->example->offcpu->waker_kind == PP_WAKER_OUTSIDE ?
					 ", outside the target" :
					 "");
	}
	print_hidden(out, report, hidden, "rows");
}

static void print_wakers(FILE *out, const struct pp_report *report)
{
	pp_print_heading(out, "Waits, and what ended them");
	print_wakes(out, report, false);
}

static void print_locks(FILE *out, const struct pp_report *report)
{
	pp_print_heading(out, "Waits for locks, and the code that released them");
	print_wakes(out, report, true);
}

static void print_threads(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) sums = pp_sum_threads(&report->selection);
	size_t hidden = 0;

	pp_sort_threads(sums, report->query.metric);
	pp_print_heading(out,
			 "     Wall  Running Runnable  Blocked    Slack      pid      tid  comm");
	for (size_t i = 0; i < sums->len && !ferror(out); i++) {
		const struct pp_thread_sum *sum = &g_array_index(sums, struct pp_thread_sum, i);

		if (pp_report_hides_time(report, sum->ns))
			hidden++;
		else
			pp_print(out, " %7.2f%% %8s %8s %8s %8s %8u %8u  %s\n",
				 pp_percent(sum->ns[PP_METRIC_WALL],
					    report->selection.total[PP_METRIC_WALL]),
				 pp_format_time(sum->state[PP_STATE_RUNNING]).s,
				 pp_format_time(sum->state[PP_STATE_RUNNABLE]).s,
				 pp_format_time(sum->state[PP_STATE_BLOCKED]).s,
				 pp_format_time(sum->slack).s, sum->who->pid, sum->who->tid,
				 sum->who->comm);
	}
	print_hidden(out, report, hidden, "threads");
}

static void print_groups(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) groups = pp_groups(&report->selection, report->grouping);
	uint64_t elapsed = pp_selection_elapsed(&report->selection);
	size_t hidden = 0;

	pp_print_heading(out, "Each %s's own parallelism", pp_grouping_names[report->grouping]);
	fputs("      CPU   Mean    Idle  Serial Parallel\n", out);
	for (size_t i = 0; i < groups->len && !ferror(out); i++) {
		const struct pp_group *group = &g_array_index(groups, struct pp_group, i);
		uint64_t ns[3] = {};

		if (pp_report_hides(report, group->cpu, report->selection.total[PP_METRIC_CPU])) {
			hidden++;
			continue;
		}
		for (size_t level = 0; level < group->histogram->len; level++)
			ns[MIN(level, 2)] += g_array_index(group->histogram, uint64_t, level);
		pp_print(out, " %8s %6.2f %6.1f%% %6.1f%% %7.1f%%  %s",
			 pp_format_time(group->cpu).s, pp_histogram_mean(group->histogram),
			 pp_percent(ns[0], elapsed), pp_percent(ns[1], elapsed),
			 pp_percent(ns[2], elapsed), *group->name ? group->name : "[unknown]");
		if (report->grouping == PP_BY_PROCESS)
			fprintf(out, " (%u)", group->pid);
		fputc('\n', out);
	}
	print_hidden(out, report, hidden, "rows");
}

void pp_write_report(FILE *out, const struct pp_report *report)
{
	static const struct {
		enum pp_section section;
		void (*print)(FILE *out, const struct pp_report *report);
	} tables[] = {
		{ PP_SECTION_GROUPS, print_groups }, { PP_SECTION_THREADS, print_threads },
		{ PP_SECTION_PATH, print_path },     { PP_SECTION_WAKERS, print_wakers },
		{ PP_SECTION_LOCKS, print_locks },   { PP_SECTION_TREE, print_tree },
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
	if (!(report->sections & ~PP_SECTION_GROUPS)) {
		size_t hidden = pp_print_rows(out, report);

		print_hidden(out, report, report->quiet ? 0 : hidden, "rows");
	}
}
