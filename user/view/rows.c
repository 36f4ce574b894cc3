// SPDX-License-Identifier: GPL-2.0-only
/* The text report's table of rows, flat or as a hierarchy. */
#include <inttypes.h>

#include "base/text.h"
#include "view/print.h"
#include "view/sections.h"

#define MAX_COLUMN 32

static char *cell_text(const struct pp_key *key, const struct pp_cell *cell)
{
	if (cell->text)
		return g_strdup(*cell->text ? cell->text : "-");
	return g_strdup_printf(key->kind == PP_KEY_LOCK ? "%#" PRIx64 : "%" PRIu64, cell->number);
}

static void print_header(FILE *out, const struct pp_report *report, const unsigned int *widths)
{
	const struct pp_query *query = &report->query;
	g_autoptr(GString) header = g_string_new(query->children ? "Children" : "");

	if (query->metric > PP_METRIC_CPU)
		g_string_append_printf(header, " %8s",
				       query->metric == PP_METRIC_THREAD ? "Thread" : "Critical");
	g_string_append(header, "     Wall      CPU     Wait ");
	for (size_t key = 0; key < query->nr_keys; key++) {
		bool last = key + 1 == query->nr_keys;

		if (query->hierarchy)
			g_string_append_printf(header, " %s%s", query->keys[key].name,
					       last ? "" : " /");
		else
			g_string_append_printf(header, " %-*s", last ? 0 : (int)widths[key] + 1,
					       query->keys[key].name);
	}
	pp_print_heading(out, "%s", header->str);
}

static void print_share(FILE *out, const struct pp_report *report, const uint64_t *ns,
			enum pp_metric metric)
{
	fprintf(out, "%7.2f%%", pp_percent(ns[metric], report->total[metric]));
}

/* A function's name does not say that its time was spent waiting. */
static void print_usual_wait(FILE *out, const struct pp_report *report, const struct pp_row *row)
{
	for (size_t key = 0; key < report->query.nr_keys; key++)
		if (report->query.keys[key].kind == PP_KEY_CLASS)
			return;
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		if (row->waits[i] > row->total[report->query.metric] / 2)
			fprintf(out, "  [wait:%s]", pp_wait_class_name(i));
}

static void print_row(FILE *out, const struct pp_report *report, const struct pp_row *row,
		      const unsigned int *widths)
{
	const struct pp_query *query = &report->query;
	uint64_t waited = row->self[PP_METRIC_THREAD] - row->self[PP_METRIC_CPU];
	size_t end = query->hierarchy ? row->depth + 1 : query->nr_keys;

	if (query->children)
		print_share(out, report, row->total, query->metric);
	if (query->metric > PP_METRIC_CPU) {
		fputc(' ', out);
		print_share(out, report, row->self, query->metric);
	}
	for (int metric = PP_METRIC_WALL; metric <= PP_METRIC_CPU; metric++) {
		fputc(' ', out);
		print_share(out, report, row->self, metric);
	}
	fprintf(out, " %8s%*s", waited ? pp_format_time(waited).s : "-", 2 * (int)row->depth, "");
	for (size_t key = row->depth; key < end; key++) {
		g_autofree char *text = cell_text(&query->keys[key], &row->cells[key]);

		fputs("  ", out);
		pp_print_padded(out, text, key + 1 < end ? widths[key] : 0);
	}
	print_usual_wait(out, report, row);
	fputc('\n', out);
}

void pp_print_rows(FILE *out, const struct pp_report *report)
{
	const struct pp_query *query = &report->query;
	g_autoptr(GArray) all = pp_rows(report->profile, query);
	const struct pp_row *rows = (const struct pp_row *)all->data;
	unsigned int widths[PP_MAX_KEYS];
	size_t hidden = 0;

	for (size_t key = 0; key < query->nr_keys; key++) {
		widths[key] = pp_print_width(query->keys[key].name);
		for (size_t i = 0; i < all->len && !pp_report_hides_time(report, rows[i].total);
		     i++) {
			g_autofree char *text = cell_text(&query->keys[key], &rows[i].cells[key]);

			widths[key] = MAX(widths[key], MIN(pp_print_width(text), MAX_COLUMN));
		}
	}
	print_header(out, report, widths);
	for (size_t i = 0; i < all->len && !ferror(out); i++) {
		if (pp_report_hides_time(report, rows[i].total))
			hidden++;
		else
			print_row(out, report, &rows[i], widths);
	}
	pp_print_hidden(out, report, hidden, "rows");
}
