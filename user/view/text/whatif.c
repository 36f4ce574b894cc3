// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/text.h"
#include "view/print.h"
#include "view/text/whatif.h"
#include "view/verdict.h"

static void print_check(FILE *out, const struct pp_answer *answer)
{
	const struct pp_graph *graph = &answer->profile->graph;

	if (!graph->nr_nodes)
		fprintf(out, "%s elapsed.\n", pp_format_time(answer->elapsed).s);
	else
		fprintf(out, "%s elapsed on %u CPU%s. Replayed unchanged it takes %s (%+.1f%%).\n",
			pp_format_time(answer->elapsed).s, graph->cpus, graph->cpus == 1 ? "" : "s",
			pp_format_time(answer->replayed).s,
			round(10 * pp_percent((double)answer->replayed - answer->elapsed,
					      answer->elapsed)) /
					10 +
				0.0);
}

static void print_prediction(FILE *out, const struct pp_answer *answer)
{
	const struct pp_question *question = answer->question;
	const struct pp_prediction *range = &answer->prediction;
	g_autoptr(GString) changes = g_string_new(NULL);
	bool saves = range->ns <= answer->replayed;
	uint64_t change = saves ? answer->replayed - range->ns : range->ns - answer->replayed;

	pp_for_each(const struct pp_speedup, speedup, question->speedups)
		g_string_append_printf(changes, "%s%g%% less time in %s", changes->len ? ", " : "",
				       speedup->percent, speedup->name);
	if (question->cpus)
		g_string_append_printf(changes, "%s%u CPU%s", changes->len ? ", " : "",
				       question->cpus, question->cpus == 1 ? "" : "s");
	pp_print_heading(out, "With %s: %s (%s to %s)", changes->str, pp_format_time(range->ns).s,
			 pp_format_time(range->low).s, pp_format_time(range->high).s);
	fprintf(out, "That %s %s, or %.0f%%.", saves ? "saves" : "adds", pp_format_time(change).s,
		pp_percent(change, answer->elapsed));
	if (answer->limit) {
		g_autofree char *limit = pp_stack_text(answer->limit->stack, answer->limit->comm);

		fprintf(out, " What then holds the run up most is %s.", limit);
	}
	fputc('\n', out);
}

static void print_candidates(FILE *out, const struct pp_answer *answer)
{
	const double *percents = pp_candidate_percents;

	pp_print_heading(out, "Elapsed time with less time in one thing");
	if (!answer->nr_candidates)
		fputs("  No one thing would save 1%. Try several at once, with --faster.\n", out);
	else
		fprintf(out, " %7.0f%% %7.0f%% %7.0f%%  %-20s  --faster\n", -percents[0],
			-percents[1], -percents[2], "Range of the last");
	for (size_t i = 0; i < answer->nr_candidates; i++) {
		const struct pp_candidate *each = &answer->candidates[i];

		pp_print(out, " %8s %8s %8s  %8s to %-8s  %s\n", pp_format_time(each->ns[0]).s,
			 pp_format_time(each->ns[1]).s, pp_format_time(each->ns[2]).s,
			 pp_format_time(each->whole.low).s, pp_format_time(each->whole.high).s,
			 each->name);
	}
}

static void print_scaling(FILE *out, const struct pp_answer *answer)
{
	pp_print_heading(out, "     CPUs  Elapsed  Speedup  Range");
	for (int step = 0; step < PP_SCALING_STEPS; step++) {
		const struct pp_prediction *at = &answer->scaling[step];

		fprintf(out, " %8u %8s %7.2fx  %8s to %s\n", 1U << step, pp_format_time(at->ns).s,
			at->ns ? (double)answer->scaling[0].ns / at->ns : 1,
			pp_format_time(at->low).s, pp_format_time(at->high).s);
	}
}

void pp_write_answer(FILE *out, const struct pp_answer *answer)
{
	print_check(out, answer);
	if (pp_asks_for_change(answer->question)) {
		print_prediction(out, answer);
	} else {
		print_candidates(out, answer);
		print_scaling(out, answer);
	}
	pp_print_heading(out, "Assumptions");
	for (char **assumption = answer->assumptions; *assumption; assumption++)
		pp_print(out, "  - %s\n", *assumption);
}
