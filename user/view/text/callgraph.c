// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "analysis/chains.h"
#include "base/text.h"
#include "view/print.h"
#include "view/text/callgraph.h"

#define MARGIN "            "

struct graph_printer {
	FILE *out;
	const struct pp_graph_style *style;
	uint64_t total;
	uint64_t printed; /* how many branches */
	GString *margin;
};

/* Drops the branches that are under the threshold, or past the limit for the row. */
static void prune(struct graph_printer *printer, GArray *branches, uint64_t base)
{
	const struct pp_graph_style *style = printer->style;
	size_t nr = 0;

	while (nr < branches->len &&
	       (!style->max_branches || printer->printed < style->max_branches) &&
	       pp_percent(g_array_index(branches, struct pp_branch, nr).ns, base) >=
		       style->threshold) {
		printer->printed++;
		nr++;
	}
	g_array_set_size(branches, nr);
}

static char *value_text(const struct graph_printer *printer, const struct pp_branch *branch,
			uint64_t base)
{
	if (printer->style->value == PP_GRAPH_PERCENT)
		return g_strdup_printf("%.2f%%", pp_percent(branch->ns, base));
	return g_strdup_printf("%" PRIu64, printer->style->value == PP_GRAPH_PERIOD ?
						   branch->ns :
						   branch->samples);
}

/* Prints what follows the first @depth names of @branch. */
static void print_tree(struct graph_printer *printer, const struct pp_branch *branch, int depth)
{
	uint64_t base = printer->style->layout == PP_GRAPH_FRACTAL ? branch->ns : printer->total;
	const char *const *first = branch->first->names, *const *last = branch->end[-1].names;
	GString *margin = printer->margin;
	g_autoptr(GArray) branches = NULL;
	size_t width = margin->len;

	/* The chains are in order, so what the first and the last share, all do. */
	for (; first[depth] && first[depth] == last[depth]; depth++)
		pp_print(printer->out, "%s%s\n", margin->str, first[depth]);
	branches = pp_branch_divide(branch, depth);
	prune(printer, branches, base);
	for (size_t i = 0; i < branches->len && !ferror(printer->out); i++) {
		const struct pp_branch *next = &g_array_index(branches, struct pp_branch, i);
		g_autofree char *value = value_text(printer, next, base);
		char stem = i + 1 < branches->len ? '|' : ' ';

		fprintf(printer->out, "%s|\n", margin->str);
		pp_print(printer->out, "%s%c--%s--%s\n", margin->str, stem, value,
			 next->first->names[depth]);
		g_string_append_printf(margin, "%c%*s", stem, (int)strlen(value) + 4, "");
		print_tree(printer, next, depth + 1);
		g_string_truncate(margin, width);
	}
}

static void print_root(struct graph_printer *printer, const struct pp_branch *all)
{
	const char *name = all->first->names[0];
	bool shared = name == all->end[-1].names[0];

	if (shared) {
		pp_print(printer->out, MARGIN "|\n");
		pp_print(printer->out, MARGIN "---%s\n", name);
		g_string_append(printer->margin, "   ");
	}
	print_tree(printer, all, shared);
}

static void print_list(struct graph_printer *printer, const struct pp_branch *all)
{
	g_autoptr(GArray) branches = pp_branch_divide(all, -1);
	FILE *out = printer->out;

	prune(printer, branches, printer->total);
	for (size_t i = 0; i < branches->len && !ferror(out); i++) {
		const struct pp_branch *branch = &g_array_index(branches, struct pp_branch, i);
		g_autofree char *value = value_text(printer, branch, printer->total);

		if (printer->style->layout == PP_GRAPH_FOLDED) {
			g_autofree char *line = g_strjoinv(";", (char **)branch->first->names);

			pp_print(out, "%s %s\n", value, line);
			continue;
		}
		fprintf(out, "%s" MARGIN "%s\n", i ? "\n" : "", value);
		for (const char **name = branch->first->names; *name; name++)
			pp_print(out, MARGIN "    %s\n", *name);
	}
}

void pp_print_call_graph(FILE *out, const struct pp_graph_style *style,
			 const struct pp_query *query, const struct pp_row *row, uint64_t total)
{
	bool inward = style->order == PP_GRAPH_USUAL_ORDER ? query->children :
							     style->order == PP_GRAPH_CALLER;
	g_autoptr(GString) margin = g_string_new(MARGIN);
	struct graph_printer printer = { out, style, total, .margin = margin };
	struct pp_branch all = { .ns = row->total[query->metric] };
	g_autoptr(GArray) chains = NULL;

	if (!row->stacks)
		return;
	chains = pp_row_chains(row, inward, inward && query->children, style->max_stack);
	all.first = (const struct pp_chain *)chains->data;
	all.end = all.first + chains->len;
	if (style->layout == PP_GRAPH_FLAT || style->layout == PP_GRAPH_FOLDED)
		print_list(&printer, &all);
	else
		print_root(&printer, &all);
	if (style->layout != PP_GRAPH_FOLDED)
		fputc('\n', out);
}
