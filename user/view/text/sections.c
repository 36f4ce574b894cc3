// SPDX-License-Identifier: GPL-2.0-only
/* The tables that the text report prints on request. */
#include <inttypes.h>

#include "base/text.h"
#include "analysis/activity.h"
#include "analysis/threads.h"
#include "analysis/timeline.h"
#include "analysis/waits.h"
#include "view/print.h"
#include "view/text/sections.h"
#include "view/verdict.h"

/* Deeper nodes give their depth as a number. */
#define MAX_INDENT 40

void pp_print_hidden(FILE *out, const struct pp_report *report, size_t nr, const char *things)
{
	if (nr)
		fprintf(out, "  (%s under %g%%: %zu; --percent-limit 0 shows them)\n", things,
			report->percent_limit, nr);
}

static void print_stretch(FILE *out, const struct pp_report *report, uint64_t t0, uint64_t t1,
			  const char *who, const struct pp_slice *slice)
{
	g_autofree char *activity = pp_activity_text(slice);

	fprintf(out, "  %7s  %7s %5.1f%%  %12s  %s\n", pp_format_time(t0 - report->profile->t0).s,
		pp_format_time(t1 - t0).s, pp_percent(t1 - t0, report->t1 - report->t0), who,
		activity);
}

/* Neighbouring segments under the limit share a line, so that the lines still cover the run. */
void pp_print_path(FILE *out, const struct pp_report *report)
{
	const struct pp_profile *profile = report->profile;
	const struct pp_segment *path = profile->path;
	uint64_t elapsed = report->t1 - report->t0;
	struct pp_tally *tally = pp_tally_new(profile);

	pp_print_heading(out, "Critical path: %zu segments, %.1f%% of it estimated",
			 profile->nr_segments,
			 pp_percent(profile->path_estimated, profile->t1 - profile->t0));
	fputs("     From   Length  Share        Thread  Mostly\n", out);
	for (size_t i = 0, nr; i < profile->nr_segments && !ferror(out); i += nr) {
		uint64_t t0 = MAX(path[i].t0, report->t0), t1 = 0, ns;
		char who[32];

		for (nr = 0; i + nr < profile->nr_segments; nr++) {
			const struct pp_segment *segment = &path[i + nr];

			if (nr && !(pp_report_hides(report, segment->t1 - segment->t0, elapsed) &&
				    pp_report_hides(report, path[i].t1 - path[i].t0, elapsed)))
				break;
			t1 = MIN(segment->t1, report->t1);
			pp_tally_thread(tally, segment->thread, MAX(segment->t0, t0), t1,
					PP_METRIC_CRITICAL);
		}
		if (nr > 1)
			snprintf(who, sizeof(who), "%zu short", nr);
		else
			snprintf(who, sizeof(who), "%u", path[i].thread->who->tid);
		if (t0 < t1)
			print_stretch(out, report, t0, t1, who, pp_tally_take(tally, &ns));
	}
	pp_tally_free(tally);
}

void pp_print_tree(FILE *out, const struct pp_report *report)
{
	struct pp_tree *tree = pp_tree_new(report->profile, report->query.filter, report->tree);
	enum pp_metric metric = report->query.metric;
	size_t hidden = 0;
	bool shown;

	pp_tree_sort(tree, metric);
	pp_print_heading(out, "%s, in %s time",
			 report->tree == PP_TREE_TOP_DOWN ? "Callers, then their callees" :
							    "Functions, then their callers",
			 pp_metric_names[metric]);
	fputs("    Whole   Parent     Self     Time\n", out);
	for (struct pp_node *node = tree->root->child; node && !ferror(out);
	     node = pp_node_next(node, shown)) {
		shown = !pp_report_hides_time(report, node->total);
		hidden += !shown;
		if (!shown)
			continue;
		fprintf(out, " %7.2f%% %7.2f%% %7.2f%% %8s %*s",
			pp_percent(node->total[metric], report->total[metric]),
			pp_percent(node->total[metric], node->parent->total[metric]),
			pp_percent(node->self[metric], report->total[metric]),
			pp_format_time(node->total[metric]).s, (int)MIN(node->depth, MAX_INDENT),
			"");
		if (node->depth > MAX_INDENT)
			fprintf(out, "%u: ", node->depth);
		pp_print(out, "%s%s%s%s\n", node->frame->sym,
			 node->frame->flags & PP_FRAME_KERNEL ? " [k]" : "", node->wait ? " " : "",
			 node->wait ? node->wait->sym : "");
	}
	pp_print_hidden(out, report, hidden, "branches");
	pp_tree_free(tree);
}

static void print_wakes(FILE *out, const struct pp_report *report, bool by_lock)
{
	g_autoptr(GArray) sums = pp_sum_wakes(report->profile, report->query.filter, by_lock);
	const struct pp_wake_sum *last = NULL;
	size_t hidden = 0;

	fputs(sums->len ? "  Blocked     Wall    Waits  Waiter <- waker\n" : "  There are none.\n",
	      out);
	for (size_t i = 0; i < sums->len && !ferror(out); i++) {
		const struct pp_wake_sum *sum = &g_array_index(sums, struct pp_wake_sum, i);

		if (pp_report_hides(report, sum->ns[PP_METRIC_THREAD], report->t1 - report->t0)) {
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
			 pp_percent(sum->ns[PP_METRIC_WALL], report->total[PP_METRIC_WALL]),
			 sum->count, by_lock ? "  " : "", sum->site->sym,
			 pp_wait_class_name(sum->class), sum->comm);
		if (sum->waker_site)
			pp_print(out, "%s (%s)\n", sum->waker_site->sym, sum->waker);
		else
			pp_print(out, "%s%s\n", sum->waker,
				 sum->example->pause->waker_kind == PP_WAKER_OUTSIDE ?
					 ", outside the target" :
					 "");
	}
	pp_print_hidden(out, report, hidden, "rows");
}

void pp_print_wakers(FILE *out, const struct pp_report *report)
{
	pp_print_heading(out, "Waits, and what ended them");
	print_wakes(out, report, false);
}

void pp_print_locks(FILE *out, const struct pp_report *report)
{
	pp_print_heading(out, "Waits for locks, and the code that released them");
	print_wakes(out, report, true);
}

static int by_metric(const void *left, const void *right, void *data)
{
	const struct pp_thread_sum *a = left, *b = right;
	enum pp_metric metric = GPOINTER_TO_UINT(data);

	return (a->ns[metric] < b->ns[metric]) - (a->ns[metric] > b->ns[metric]);
}

void pp_print_threads(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) sums = pp_sum_threads(report->profile, report->query.filter);
	size_t hidden = 0;

	g_array_sort_with_data(sums, by_metric, GUINT_TO_POINTER(report->query.metric));
	pp_print_heading(out, "     Wall  Running Runnable  Blocked      pid      tid  comm");
	for (size_t i = 0; i < sums->len && !ferror(out); i++) {
		const struct pp_thread_sum *sum = &g_array_index(sums, struct pp_thread_sum, i);

		if (pp_report_hides_time(report, sum->ns))
			hidden++;
		else
			pp_print(out, " %7.2f%% %8s %8s %8s %8u %8u  %s\n",
				 pp_percent(sum->ns[PP_METRIC_WALL], report->total[PP_METRIC_WALL]),
				 pp_format_time(sum->state[PP_STATE_RUNNING]).s,
				 pp_format_time(sum->state[PP_STATE_RUNNABLE]).s,
				 pp_format_time(sum->state[PP_STATE_BLOCKED]).s, sum->who->pid,
				 sum->who->tid, sum->who->comm);
	}
	pp_print_hidden(out, report, hidden, "threads");
}

void pp_print_groups(FILE *out, const struct pp_report *report)
{
	g_autoptr(GArray) groups =
		pp_groups(report->profile, report->query.filter, report->grouping);
	uint64_t elapsed = report->t1 - report->t0;
	size_t hidden = 0;

	pp_print_heading(out, "Each %s's own parallelism", pp_grouping_names[report->grouping]);
	fputs("      CPU   Mean    Idle  Serial Parallel\n", out);
	for (size_t i = 0; i < groups->len && !ferror(out); i++) {
		const struct pp_group *group = &g_array_index(groups, struct pp_group, i);
		uint64_t ns[3] = {};

		if (pp_report_hides(report, group->cpu, report->total[PP_METRIC_CPU])) {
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
	pp_print_hidden(out, report, hidden, "rows");
}
