// SPDX-License-Identifier: GPL-2.0-only
/* A flame graph without scripts, so that it also works in an <img> and in a bug tracker. */
#include <inttypes.h>

#include "analysis/tree.h"
#include "base/text.h"
#include "view/export/export.h"
#include "view/picture.h"

/* In pixels. */
#define WIDTH 1200
#define MARGIN 12
#define HEADER 76
#define ROW 17
#define LETTER 7.25
#define NARROWEST 0.1

struct flame_graph {
	FILE *out;
	enum pp_metric metric;
	uint64_t total;
	uint64_t *blocked; /* by node: that part of its total */
	uint32_t classes; /* a bitmap of the waits that appear */
};

static void put_letter(FILE *out, gunichar c)
{
	/* XML has no way to write the last two. */
	if (c == 0xfffe || c == 0xffff)
		c = 0xfffd;
	if (c == '<' || c == '>' || c == '&' || c > 127)
		fprintf(out, "&#%u;", c);
	else
		fputc(c, out);
}

/* Writes as much of @raw as fits into @columns. */
static void put_text(FILE *out, const char *raw, size_t columns)
{
	g_autofree char *text = pp_text_printable(raw);

	for (const char *p = text; *p; p = g_utf8_next_char(p)) {
		gunichar c = g_utf8_get_char(p);
		size_t width = g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);

		if (width + !!*g_utf8_next_char(p) > columns) {
			put_letter(out, 0x2026);
			break;
		}
		columns -= width;
		put_letter(out, c);
	}
}

/* Coordinates have a decimal point in every locale. */
static void put_number(FILE *out, const char *before, double value, const char *after)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	fprintf(out, "%s%s%s", before, g_ascii_formatd(text, sizeof(text), "%.1f", value), after);
}

static double pixels(const struct flame_graph *graph, uint64_t ns)
{
	return graph->total ? (WIDTH - 2.0 * MARGIN) * ns / graph->total : 0;
}

static bool visible(const struct flame_graph *graph, const struct pp_tree_node *node)
{
	return pixels(graph, node->ns->total[graph->metric]) >= NARROWEST;
}

static unsigned int node_color(const struct flame_graph *graph, const struct pp_tree_node *node)
{
	if (!node->frame)
		return PP_COLOR_THREAD;
	if (!(node->frame->flags & (PP_FRAME_WAIT | PP_FRAME_THREAD)) &&
	    graph->blocked[node->id] > node->ns->total[graph->metric] / 2)
		return PP_COLOR_BLOCKED;
	return pp_frame_color(node->frame);
}

/* Draws @node and its callees. @before is the time to its left. */
static void put_node(const struct flame_graph *graph, const struct pp_tree_node *node,
		     uint64_t before)
{
	const char *name = node->frame ? node->frame->sym : "all";
	uint64_t ns = node->ns->total[graph->metric];
	double x = MARGIN + pixels(graph, before), width = pixels(graph, ns);
	unsigned int y = HEADER + node->depth * ROW;
	FILE *out = graph->out;

	fprintf(out, "<g data-ns=\"%" PRIu64 "\"><title>", ns);
	put_text(out, name, SIZE_MAX);
	fprintf(out, " (%s", pp_format_time(ns).s);
	put_number(out, ", ", 100.0 * ns / graph->total, "%)</title>");
	put_number(out, "<rect x=\"", x, "\"");
	put_number(out, " width=\"", width, "\"");
	fprintf(out, " y=\"%u\" height=\"%d\" fill=\"#%06x\"/>", y, ROW - 1,
		node_color(graph, node));
	if (width > 6 + 3 * LETTER) {
		put_number(out, "<text x=\"", x + 3, "\"");
		fprintf(out, " y=\"%u\">", y + ROW - 5);
		put_text(out, name, (width - 6) / LETTER);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);

	for (node = node->child; node && visible(graph, node); node = node->sibling) {
		put_node(graph, node, before);
		before += node->ns->total[graph->metric];
	}
}

/* Finds the waits below @node, and returns how many rows it needs. */
static uint32_t find_waits(struct flame_graph *graph, const struct pp_tree_node *node)
{
	uint32_t rows = 0;

	if (node->frame && node->frame->flags & PP_FRAME_WAIT) {
		if (node->frame->offset != PP_WAIT_CPU)
			graph->blocked[node->id] = node->ns->total[graph->metric];
		if (visible(graph, node))
			graph->classes |= 1U << node->frame->offset;
	}
	for (const struct pp_tree_node *child = node->child; child; child = child->sibling) {
		uint32_t below = find_waits(graph, child);

		rows = MAX(rows, below);
		graph->blocked[node->id] += graph->blocked[child->id];
	}
	return rows + visible(graph, node);
}

static int put_key(FILE *out, int x, unsigned int color, const char *name)
{
	fprintf(out, "<rect x=\"%d\" y=\"55\" width=\"10\" height=\"10\" fill=\"#%06x\"/>", x,
		color);
	fprintf(out, "<text x=\"%d\" y=\"64\">%s</text>\n", x + 14, name);
	return x + 28 + strlen(name) * LETTER;
}

static void put_header(const struct flame_graph *graph, const struct pp_profile *profile)
{
	FILE *out = graph->out;
	int x;

	fprintf(out, "<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">", MARGIN);
	put_text(out, profile->tables->start.target, (WIDTH - 2 * MARGIN) / (LETTER * 16 / 12));
	fprintf(out, "</text>\n<text x=\"%d\" y=\"44\">%s: %s %s%s</text>\n", MARGIN,
		pp_metric_names[graph->metric], pp_format_time(graph->total).s,
		pp_metric_meaning(profile, graph->metric),
		pp_is_complete(profile->tables) ? "" : ", from an incomplete recording");

	x = put_key(out, MARGIN, PP_COLOR_RUNNING, "user code");
	x = put_key(out, x, PP_COLOR_KERNEL, "kernel code");
	if (graph->classes & ~(1U << PP_WAIT_CPU))
		x = put_key(out, x, PP_COLOR_BLOCKED, "mostly blocked");
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		if (graph->classes & 1U << i)
			x = put_key(out, x, pp_wait_color(i),
				    i == PP_WAIT_CPU ? "runnable" : pp_wait_class_name(i));
}

void pp_write_svg(FILE *out, const struct pp_selection *selection, enum pp_metric metric)
{
	struct pp_tree *tree = pp_sum_tree(selection, PP_TREE_TOP_DOWN);
	g_autofree uint64_t *blocked = g_new0(uint64_t, tree->nodes->len);
	struct flame_graph graph = {
		.out = out,
		.metric = metric,
		.total = tree->root->ns->total[metric],
		.blocked = blocked,
	};
	uint32_t height;

	pp_tree_sort(tree, metric);
	height = HEADER + find_waits(&graph, tree->root) * ROW + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\" fill=\"#14171b\">\n"
		"<style>g rect { stroke: #fff; stroke-width: 0.3 } "
		"g:hover rect { stroke: #000; stroke-width: 1 }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height);
	put_header(&graph, selection->profile);
	if (graph.total)
		put_node(&graph, tree->root, 0);
	fputs("</svg>\n", out);
	pp_tree_free(tree);
}
