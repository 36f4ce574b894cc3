// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "view/text/callgraph.h"
#include "view/print.h"

#define MARGIN "            "

/* A chain as it is printed. */
struct path {
	const char **names; /* ends in NULL */
	uint64_t ns, samples;
};

/* Neighbouring paths that begin alike. */
struct branch {
	const struct path *first, *end;
	uint64_t ns, samples;
};

struct printer {
	FILE *out;
	const struct pp_graph_style *style;
	uint64_t total;
	uint64_t printed; /* how many branches */
	GString *margin;
};

static struct path path_of(const struct pp_graph_style *style, const struct pp_query *query,
			   const struct pp_chain *chain)
{
	bool inward = style->order == PP_GRAPH_USUAL_ORDER ? query->children :
							     style->order == PP_GRAPH_CALLER;
	bool callees = inward && query->children;
	const struct pp_stack *at = callees ? chain->leaf : chain->function;
	const struct pp_stack *stop = callees ? chain->function->caller : NULL;
	struct path path = { g_new0(const char *, MIN(style->max_stack, at->depth) + 2), chain->ns,
			     chain->samples };
	size_t nr = 0;

	for (; at != stop && nr < style->max_stack; at = at->caller)
		path.names[nr++] = at->frame->sym;
	if (at != stop)
		path.names[nr++] = "[beyond --max-stack]";
	for (size_t i = 0; inward && i < nr / 2; i++) {
		const char *name = path.names[i];

		path.names[i] = path.names[nr - 1 - i];
		path.names[nr - 1 - i] = name;
	}
	return path;
}

static void clear_path(void *path)
{
	g_free(((struct path *)path)->names);
}

static int by_names(const void *left, const void *right)
{
	const char *const *a = ((const struct path *)left)->names;
	const char *const *b = ((const struct path *)right)->names;

	for (; *a && *a == *b; b++)
		a++;
	return g_strcmp0(*a, *b);
}

static int by_time(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

/* Divides @whole by its paths' names at @depth, or by all of them if that is negative. */
static GArray *divide(const struct branch *whole, int depth)
{
	GArray *branches = g_array_new(FALSE, FALSE, sizeof(struct branch));
	struct branch branch = { .end = whole->first };

	while (branch.end < whole->end) {
		branch = (struct branch){ .first = branch.end, .end = branch.end };
		for (; branch.end < whole->end; branch.end++) {
			if (depth < 0 ? by_names(branch.first, branch.end) :
					branch.first->names[depth] != branch.end->names[depth])
				break;
			branch.ns += branch.end->ns;
			branch.samples += branch.end->samples;
		}
		if (depth < 0 || branch.first->names[depth])
			g_array_append_val(branches, branch);
	}
	g_array_sort(branches, by_time);
	return branches;
}

/* Drops the branches that are under the threshold, or past the limit for the row. */
static void prune(struct printer *printer, GArray *branches, uint64_t base)
{
	const struct pp_graph_style *style = printer->style;
	size_t nr = 0;

	while (nr < branches->len &&
	       (!style->max_branches || printer->printed < style->max_branches) &&
	       pp_percent(g_array_index(branches, struct branch, nr).ns, base) >=
		       style->threshold) {
		printer->printed++;
		nr++;
	}
	g_array_set_size(branches, nr);
}

static char *value_text(const struct printer *printer, const struct branch *branch, uint64_t base)
{
	if (printer->style->value == PP_GRAPH_PERCENT)
		return g_strdup_printf("%.2f%%", pp_percent(branch->ns, base));
	return g_strdup_printf("%" PRIu64, printer->style->value == PP_GRAPH_PERIOD ?
						   branch->ns :
						   branch->samples);
}

/* Prints what follows the first @depth names of @branch. */
static void print_tree(struct printer *printer, const struct branch *branch, int depth)
{
	uint64_t base = printer->style->layout == PP_GRAPH_FRACTAL ? branch->ns : printer->total;
	const char *const *first = branch->first->names, *const *last = branch->end[-1].names;
	GString *margin = printer->margin;
	g_autoptr(GArray) branches = NULL;
	size_t width = margin->len;

	/* The paths are in order, so what the first and the last share, all do. */
	for (; first[depth] && first[depth] == last[depth]; depth++)
		pp_print(printer->out, "%s%s\n", margin->str, first[depth]);
	branches = divide(branch, depth);
	prune(printer, branches, base);
	for (size_t i = 0; i < branches->len && !ferror(printer->out); i++) {
		const struct branch *next = &g_array_index(branches, struct branch, i);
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

static void print_root(struct printer *printer, const struct branch *all)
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

static void print_list(struct printer *printer, const struct branch *all)
{
	g_autoptr(GArray) branches = divide(all, -1);
	FILE *out = printer->out;

	prune(printer, branches, printer->total);
	for (size_t i = 0; i < branches->len && !ferror(out); i++) {
		const struct branch *branch = &g_array_index(branches, struct branch, i);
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
	g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct path));
	g_autoptr(GString) margin = g_string_new(MARGIN);
	struct printer printer = { out, style, total, .margin = margin };
	struct branch all = { .ns = row->total[query->metric] };

	if (!row->chains)
		return;
	g_array_set_clear_func(paths, clear_path);
	for (size_t i = 0; i < row->chains->len; i++) {
		struct path path =
			path_of(style, query, &g_array_index(row->chains, struct pp_chain, i));

		g_array_append_val(paths, path);
	}
	g_array_sort(paths, by_names);
	all.first = (const struct path *)paths->data;
	all.end = all.first + paths->len;
	if (style->layout == PP_GRAPH_FLAT || style->layout == PP_GRAPH_FOLDED)
		print_list(&printer, &all);
	else
		print_root(&printer, &all);
	if (style->layout != PP_GRAPH_FOLDED)
		fputc('\n', out);
}
