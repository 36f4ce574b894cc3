// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "view/print.h"
#include "view/text/callgraph.h"
#include "view/text/rows.h"
#include "view/verdict.h"

#define MAX_COLUMN 32
#define LEAST_WAIT_PERCENT 5

struct row_table {
	FILE *out;
	const struct pp_report *report;
	struct pp_query query; /* the report's, perhaps with the class as one more key */
	unsigned int widths[PP_MAX_KEYS];
	GString *line;
};

static char *cell_text(const struct pp_key *key, const struct pp_cell *cell)
{
	if (cell->text)
		return g_strdup(*cell->text ? cell->text : "-");
	return g_strdup_printf(key->address ? "%#" PRIx64 : "%" PRIu64, cell->number);
}

static bool has_key(const struct pp_query *query, const char *name)
{
	for (size_t key = 0; key < query->nr_keys; key++)
		if (!strcmp(query->keys[key].name, name))
			return true;
	return false;
}

/* @gap comes before the field, and it is padded to @width on the left, or if negative the right. */
static void add_field(struct row_table *table, const char *gap, int width, const char *text)
{
	const char *separator = table->report->separator;
	int padding = MAX(ABS(width) - (int)pp_print_width(text), 0);
	g_autofree char *printable = pp_text_printable(text);
	g_autoptr(GString) field = NULL;

	if (!separator) {
		g_string_append_printf(table->line, "%s%*s%s%*s", gap, width > 0 ? padding : 0, "",
				       printable, width < 0 ? padding : 0, "");
		return;
	}
	/* As in perf, a name cannot hold the separator. */
	field = g_string_new(printable);
	g_string_replace(field, separator, ".", 0);
	g_string_append_printf(table->line, "%s%s", table->line->len ? separator : "", field->str);
}

/* Each of these adds its column's @heading if there is no row. */
static void add_share(struct row_table *table, const char *gap, const char *heading,
		      const uint64_t *ns, enum pp_metric metric)
{
	char text[32];

	snprintf(text, sizeof(text), "%.2f%%",
		 ns ? pp_percent(ns[metric], table->report->selection.total[metric]) : 0);
	add_field(table, gap, 8, ns ? text : heading);
}

static void add_count(struct row_table *table, int width, const char *heading,
		      const uint64_t *count)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64, count ? *count : 0);
	add_field(table, " ", width, count ? text : heading);
}

static void add_numbers(struct row_table *table, const struct pp_row *row)
{
	static const char *const headings[PP_METRICS] = { "Wall", "CPU", "Thread", "Critical" };
	const uint64_t *self = row ? row->self : NULL;
	uint64_t waited = row ? self[PP_METRIC_THREAD] - self[PP_METRIC_CPU] : 0;
	enum pp_metric metric = table->query.metric;

	g_string_truncate(table->line, 0);
	if (table->query.children)
		add_share(table, "", "Children", row ? row->total : NULL, metric);
	if (metric > PP_METRIC_CPU)
		add_share(table, " ", headings[metric], self, metric);
	for (int each = PP_METRIC_WALL; each <= PP_METRIC_CPU; each++)
		add_share(table, " ", headings[each], self, each);
	add_field(table, " ", 8, !row ? "Wait" : waited ? pp_format_time(waited).s : "-");
	if (table->report->show_samples)
		add_count(table, 8, "Samples", row ? &row->samples : NULL);
	if (table->report->show_period)
		add_count(table, 13, "Period", row ? &self[metric] : NULL);
}

static void print_header(struct row_table *table)
{
	const struct pp_query *query = &table->report->query;

	add_numbers(table, NULL);
	for (size_t key = 0; key < query->nr_keys; key++) {
		bool padded = !query->hierarchy && key + 1 < query->nr_keys;

		add_field(table, query->hierarchy && key ? " / " : "  ",
			  padded ? -(int)table->widths[key] : 0, query->keys[key].name);
	}
	if (table->report->separator)
		fprintf(table->out, "\n%s\n", table->line->str);
	else
		pp_print_heading(table->out, "%s", table->line->str);
}

/* A function's name does not say that its time was spent waiting. */
static void add_waits(struct row_table *table, const struct pp_row *row)
{
	uint64_t total = row->total[table->query.metric], waited = 0;

	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		waited += row->waits[i];
	for (int i = 0; i < PP_WAIT_CLASSES && waited > total / 2; i++) {
		double percent = pp_percent(row->waits[i], total);
		const char *name = pp_wait_class_name(i);
		char text[32];

		if (percent < LEAST_WAIT_PERCENT)
			continue;
		if (row->waits[i] == total)
			snprintf(text, sizeof(text), "[wait:%s]", name);
		else
			snprintf(text, sizeof(text), "[wait:%s] %.0f%%", name, percent);
		add_field(table, "  ", 0, text);
	}
}

static void add_estimate(struct row_table *table, const struct pp_row *row)
{
	double percent = pp_percent(row->estimated, row->total[table->query.metric]);
	char text[32];

	snprintf(text, sizeof(text), "(%.0f%% estimated)", percent);
	if (percent >= 100 * PP_NOTABLE_ESTIMATE)
		add_field(table, "  ", 0, text);
}

static void print_row(struct row_table *table, const struct pp_row *row)
{
	const struct pp_report *report = table->report;
	const struct pp_query *query = &report->query;
	size_t end = query->hierarchy ? row->depth + 1 : query->nr_keys;
	g_autofree char *gap = g_strnfill(2 * row->depth + 2, ' ');

	add_numbers(table, row);
	for (size_t key = row->depth; key < end; key++) {
		g_autofree char *text = cell_text(&query->keys[key], &row->cells[key]);

		add_field(table, gap, key + 1 < end ? -(int)table->widths[key] : 0, text);
	}
	if (!has_key(query, "class"))
		add_waits(table, row);
	add_estimate(table, row);
	fprintf(table->out, "%s\n", table->line->str);
	pp_print_call_graph(table->out, &report->graph, query, row,
			    report->selection.total[query->metric]);
}

static void measure(struct row_table *table, const struct pp_row *rows, size_t nr)
{
	const struct pp_query *query = &table->report->query;

	for (size_t key = 0; key < query->nr_keys; key++) {
		unsigned int width = pp_print_width(query->keys[key].name);

		for (size_t i = 0; i < nr && !pp_report_hides_time(table->report, rows[i].total);
		     i++) {
			g_autofree char *text = cell_text(&query->keys[key], &rows[i].cells[key]);

			width = MAX(width, MIN(pp_print_width(text), MAX_COLUMN));
		}
		table->widths[key] = width;
	}
}

size_t pp_print_rows(FILE *out, const struct pp_report *report)
{
	g_autoptr(GString) line = g_string_new(NULL);
	struct row_table table = { out, report, report->query, .line = line };
	struct pp_query *query = &table.query;
	g_autoptr(GArray) all = NULL;
	const struct pp_row *rows;
	size_t hidden = 0;

	query->stacks = report->graph.layout != PP_GRAPH_NONE;
	/* A function's work and each class of its waits have different remedies, and so a row each. */
	if (has_key(query, "sym") && !query->children && !query->hierarchy &&
	    query->nr_keys < PP_MAX_KEYS)
		pp_key_find(NULL, "class", &query->keys[query->nr_keys++]);
	all = pp_rows(&report->selection, query);
	rows = (const struct pp_row *)all->data;
	measure(&table, rows, all->len);
	if (!report->quiet)
		print_header(&table);
	for (size_t i = 0; i < all->len && !ferror(out); i++) {
		if (pp_report_hides_time(report, rows[i].total))
			hidden++;
		else
			print_row(&table, &rows[i]);
	}
	return hidden;
}
