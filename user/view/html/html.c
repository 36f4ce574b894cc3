// SPDX-License-Identifier: GPL-2.0-only
/* The page in html/, with a profile in it. html/profile.js describes the data. */
#include <string.h>

#include "analysis/timeline.h"
#include "analysis/tree.h"
#include "base/progress.h"
#include "view/export/export.h"
#include "view/html/column.h"
#include "view/json/json.h"
#include "view/picture.h"
#include "view/verdict.h"

static const unsigned char template[] = {
#include "page.inc"
	0
};

#define PLACEHOLDER "@PROFILE@"

struct html_page {
	const struct pp_selection *selection;
	json_t *threads, *frames;
	int64_t *lanes; /* by a thread's index: its place in @threads, or -1 */
	GHashTable *frame_numbers; /* places in @frames */
	struct pp_tree *tree; /* without times, which the page sums for whatever range is chosen */
	GArray *has_time; /* bool, by node: whether it has any of its own */
};

static json_t *color_json(unsigned int rgb)
{
	return json_sprintf("#%06x", rgb);
}

/* A double holds nanoseconds since the start exactly, unlike those since boot. */
static json_int_t offset(const struct pp_selection *selection, uint64_t time)
{
	return CLAMP(time, selection->t0, selection->t1) - selection->tables->t0;
}

static json_t *add_span(json_t *object, const struct pp_selection *selection, uint64_t t0,
			uint64_t t1)
{
	return PP_ADD(object, { "from", json_integer(offset(selection, t0)) },
		      { "to", json_integer(offset(selection, t1)) });
}

static const char *frame_kind(const struct pp_frame *frame)
{
	if (frame->flags & PP_FRAME_WAIT)
		return "wait";
	if (frame->flags & PP_FRAME_THREAD)
		return "thread";
	return frame->flags & PP_FRAME_KERNEL ? "kernel" : "user";
}

/* The root's is 0, which also stands for none. */
static uint32_t frame_number(struct html_page *page, const struct pp_frame *frame)
{
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(page->frame_numbers, frame));

	if (number)
		return number;
	number = json_array_size(page->frames);
	g_hash_table_insert(page->frame_numbers, (void *)frame, GSIZE_TO_POINTER(number));
	PP_APPEND(page->frames, { "name", pp_json_printable(frame->sym) },
		  { "dso", pp_json_printable(pp_frame_dso(frame)) },
		  { "kind", json_string(frame_kind(frame)) },
		  { "color", color_json(pp_frame_color(frame)) });
	return number;
}

static uint32_t node_number(struct html_page *page, const struct pp_slice *slice)
{
	uint32_t id = pp_tree_add(page->tree, slice->who->comm, slice->stack)->id;

	pp_grown(page->has_time, bool, id) = true;
	return id;
}

/* Its pieces are the rows from @first to before @end. */
static void add_lane(struct html_page *page, const struct pp_thread *thread, size_t first,
		     size_t end)
{
	json_t *object;

	page->lanes[thread->index] = first < end ? (int64_t)json_array_size(page->threads) : -1;
	if (first == end)
		return;
	object = PP_OBJECT({ "name", pp_json_printable(thread->who->comm) },
			   { "tid", json_integer(thread->who->tid) },
			   { "real", json_boolean(thread->id) });
	add_span(object, page->selection, thread->t0, thread->t1);
	PP_ADD(object, { "first", json_integer(first) }, { "end", json_integer(end) });
	json_array_append_new(page->threads, object);
}

static json_t *pieces_json(struct html_page *page)
{
	const struct pp_selection *selection = page->selection;
	const struct pp_profile *profile = selection->profile;
	struct pp_column from = {}, length = {}, node = {}, state = {}, times[PP_METRICS] = {};

	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct pp_thread *thread = profile->threads[i];
		size_t first = from.rows;

		for (size_t j = 0; j < thread->nr_slices; j++) {
			const struct pp_slice *slice = &thread->slices[j];
			uint64_t ns[PP_METRICS];

			pp_progress("exporting", slice->index, profile->nr_slices);
			if (!pp_weigh(selection, slice, ns))
				continue;
			pp_column_add_delta(&from, offset(selection, slice->t0));
			pp_column_add(&length,
				      offset(selection, slice->t1) - offset(selection, slice->t0));
			pp_column_add(&node, node_number(page, slice));
			pp_column_add(&state, pp_drawn_state_of(slice));
			pp_column_add(&times[PP_METRIC_WALL], ns[PP_METRIC_WALL]);
			pp_column_add(&times[PP_METRIC_THREAD], ns[PP_METRIC_THREAD]);
			pp_column_add(&times[PP_METRIC_CRITICAL], ns[PP_METRIC_CRITICAL]);
		}
		add_lane(page, thread, first, from.rows);
	}
	return PP_OBJECT({ "from", pp_column_json(&from) }, { "length", pp_column_json(&length) },
			 { "node", pp_column_json(&node) }, { "state", pp_column_json(&state) },
			 { "wall", pp_column_json(&times[PP_METRIC_WALL]) },
			 { "thread", pp_column_json(&times[PP_METRIC_THREAD]) },
			 { "critical", pp_column_json(&times[PP_METRIC_CRITICAL]) });
}

static json_t *path_json(const struct html_page *page)
{
	const struct pp_critical_path *path = &page->selection->profile->path;
	struct pp_column from = {}, length = {}, thread = {};

	for (size_t i = 0; i < path->nr_segments; i++) {
		json_int_t start = offset(page->selection, path->segments[i].t0);
		json_int_t end = offset(page->selection, path->segments[i].t1);

		if (start == end)
			continue;
		pp_column_add_delta(&from, start);
		pp_column_add(&length, end - start);
		pp_column_add(&thread, page->lanes[path->segments[i].thread->index]);
	}
	return PP_OBJECT({ "from", pp_column_json(&from) }, { "length", pp_column_json(&length) },
			 { "thread", pp_column_json(&thread) });
}

static json_t *nodes_json(struct html_page *page)
{
	static const struct pp_frame all = { "all", "", .flags = PP_FRAME_THREAD };
	struct pp_column parent = {}, frame = {}, symbol = {};

	for (size_t id = 0; id < page->tree->nodes->len; id++) {
		const struct pp_tree_node *node = page->tree->nodes->pdata[id];
		/* The function that its own time is listed under. */
		const struct pp_stack *listed = pp_grown(page->has_time, bool, id) ?
							pp_stack_symbol(pp_node_stack(node)) :
							NULL;

		pp_column_add_delta(&parent, id ? node->parent->id : 0);
		pp_column_add(&frame, frame_number(page, id ? node->frame : &all));
		pp_column_add(&symbol, listed ? frame_number(page, listed->frame) : 0);
	}
	return PP_OBJECT({ "parent", pp_column_json(&parent) }, { "frame", pp_column_json(&frame) },
			 { "symbol", pp_column_json(&symbol) });
}

static json_t *levels_json(const struct pp_selection *selection)
{
	struct pp_column from = {}, length = {}, busy = {};

	for (size_t i = 0; i < selection->tables->nr_intervals; i++) {
		const struct pp_interval *interval = &selection->tables->intervals[i];

		if (interval->t1 <= selection->t0 || interval->t0 >= selection->t1)
			continue;
		pp_column_add_delta(&from, interval->t0 - selection->tables->t0);
		pp_column_add(&length, interval->t1 - interval->t0);
		pp_column_add(&busy, pp_interval_busy(interval));
	}
	return PP_OBJECT({ "from", pp_column_json(&from) }, { "length", pp_column_json(&length) },
			 { "busy", pp_column_json(&busy) });
}

static json_t *phases_json(const struct pp_selection *selection)
{
	struct pp_phase phases[PP_MAX_PHASES];
	size_t nr = pp_timeline_phases(selection, phases);
	json_t *list = json_array();

	for (const struct pp_phase *phase = phases; phase < phases + nr; phase++) {
		json_t *object = add_span(json_object(), selection, phase->t0, phase->t1);
		g_autofree char *text = pp_activity_text(phase->main);

		PP_ADD(object, { "kind", json_string(pp_phase_kind_name(phase->kind)) },
		       { "text", json_string(text) });
		json_array_append_new(list, object);
	}
	return list;
}

static void add_part(json_t *parts, const char *name, uint64_t ns, unsigned int rgb)
{
	PP_APPEND(parts, { "name", json_string(name) }, { "ns", json_integer(ns) },
		  { "color", color_json(rgb) });
}

static json_t *verdict_json(const struct pp_selection *selection)
{
	struct pp_verdict verdict = pp_judge(selection, PP_SHOWN_FIXES);
	json_t *parts = json_array(), *fixes = json_array(), *remarks = json_array();
	g_autoptr(GPtrArray) texts = pp_fix_remarks(&verdict);

	add_part(parts, "parallel work", verdict.parallel, PP_COLOR_RUNNING);
	add_part(parts, "serial work", verdict.serial, PP_COLOR_SERIAL);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		add_part(parts, pp_wait_words(i), verdict.waiting[i], pp_wait_color(i));
	add_part(parts, "unexplained", verdict.unexplained, PP_COLOR_UNEXPLAINED);
	for (size_t i = 0; i < verdict.fixes.nr; i++) {
		const struct pp_fix *fix = &verdict.fixes.best[i];
		g_autofree char *text = pp_fix_text(fix),
				*range = pp_fix_range(fix, verdict.elapsed);

		PP_APPEND(fixes, { "text", json_string(text) },
			  { "saving", json_integer(fix->saving) }, { "range", json_string(range) },
			  { "function", pp_json_printable(fix->path[0] ? fix->path[0]->sym : "") });
	}
	for (size_t i = 0; i < texts->len; i++)
		json_array_append_new(remarks, json_string(texts->pdata[i]));
	return PP_OBJECT({ "parts", parts }, { "fixes", fixes }, { "remarks", remarks },
			 { "elapsed", json_integer(verdict.elapsed) },
			 { "cpu", json_integer(verdict.cpu) });
}

static json_t *metrics_json(const struct pp_selection *selection)
{
	json_t *list = json_array();

	for (int metric = 0; metric < PP_METRICS; metric++)
		if (pp_profile_has_metric(selection->profile, metric))
			PP_APPEND(list, { "name", json_string(pp_metric_names[metric]) },
				  { "meaning",
				    json_string(pp_metric_meaning(selection->profile, metric)) },
				  { "warnings",
				    pp_json_warnings(selection, metric, pp_json_printable) });
	return list;
}

static void add_state(json_t *list, enum pp_drawn_state state, unsigned int rgb, bool blocked)
{
	PP_APPEND(list, { "name", json_string(pp_drawn_state_name(state)) },
		  { "color", color_json(rgb) }, { "blocked", json_boolean(blocked) });
}

static json_t *states_json(void)
{
	json_t *list = json_array();

	add_state(list, PP_DRAWN_RUNNING, PP_COLOR_RUNNING, false);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		add_state(list, PP_DRAWN_WAIT + i, pp_wait_color(i), i != PP_WAIT_CPU);
	add_state(list, PP_DRAWN_UNKNOWN, PP_COLOR_UNEXPLAINED, false);
	return list;
}

static json_t *summary_json(const struct pp_selection *selection, enum pp_metric metric)
{
	const struct pp_tables *tables = selection->tables;
	json_t *colors = PP_OBJECT({ "kernel", color_json(PP_COLOR_KERNEL) },
				   { "blocked", color_json(PP_COLOR_BLOCKED) });

	return PP_OBJECT(
		{ "metric", json_string(pp_metric_names[metric]) }, { "colors", colors },
		{ "target", pp_json_printable(tables->start.target) },
		{ "source", pp_json_printable(tables->start.source) },
		{ "switches", json_boolean(pp_has_switches(tables)) },
		{ "cpus", json_integer(tables->start.cpus) },
		{ "samples", json_integer(tables->nr_samples) },
		{ "whole", add_span(json_object(), selection, selection->t0, selection->t1) },
		{ "metrics", metrics_json(selection) }, { "states", states_json() },
		{ "verdict", verdict_json(selection) }, { "phases", phases_json(selection) },
		{ "levels", levels_json(selection) });
}

/* Without a "<", nothing in the data can end its script element or start a comment. */
static int put_json(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(text[i], out);
	}
	return 0;
}

void pp_write_html(FILE *out, const struct pp_selection *selection, enum pp_metric metric)
{
	const char *head = (const char *)template, *tail = strstr(head, PLACEHOLDER);
	int64_t *lanes = g_new(int64_t, selection->profile->nr_threads);
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) has_time = g_array_new(FALSE, TRUE, sizeof(bool));
	struct html_page page = { selection, json_array(),  json_array(), lanes,
				  numbers,   pp_tree_new(), has_time };
	json_auto_t *data = summary_json(selection, metric);

	/* The pieces bring the lanes and the nodes, and the nodes bring the frames. */
	PP_ADD(data, { "frames", page.frames }, { "threads", page.threads },
	       { "pieces", pieces_json(&page) });
	PP_ADD(data, { "path", path_json(&page) }, { "nodes", nodes_json(&page) });
	pp_tree_free(page.tree);
	g_free(lanes);
	pp_progress_clear();
	fwrite(head, 1, tail - head, out);
	json_dump_callback(data, put_json, out, JSON_COMPACT);
	fputs(tail + strlen(PLACEHOLDER), out);
}
