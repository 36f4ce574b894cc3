// SPDX-License-Identifier: GPL-2.0-only
/* The page in html/, with a profile in it. html/profile.js describes the data. */
#include <string.h>

#include "base/progress.h"
#include "model/frames.h"
#include "base/table.h"
#include "analysis/timeline.h"
#include "analysis/warnings.h"
#include "view/html/column.h"
#include "view/export/export.h"
#include "view/palette.h"
#include "view/picture.h"
#include "view/verdict.h"

static const unsigned char template[] = {
#include "page.inc"
	0
};

#define PLACEHOLDER "@PROFILE@"

struct node {
	uint32_t parent, frame;
	uint32_t symbol; /* the frame that its own time is listed under */
};

struct place {
	const char *comm;
	const struct pp_stack *stack;
	uint32_t node;
};

struct page {
	const struct pp_profile *profile;
	const struct pp_filter *filter;
	uint64_t t0, t1;
	json_t *frames, *threads;
	GHashTable *frame_numbers; /* from a frame or a thread's name */
	struct pp_table *places;
	GArray *nodes;
	int64_t *lanes; /* by a thread's index: its place in @threads, or -1 */
	struct pp_column from, length, node, state, wall, thread, critical;
};

static json_t *append_object(json_t *list)
{
	json_t *object = json_object();

	json_array_append_new(list, object);
	return object;
}

static json_t *set(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
	return value;
}

static void set_number(json_t *object, const char *key, uint64_t number)
{
	set(object, key, json_integer(number));
}

static void set_text(json_t *object, const char *key, const char *text)
{
	set(object, key, pp_json_printable(text));
}

static void set_color(json_t *object, const char *key, unsigned int rgb)
{
	set(object, key, json_sprintf("#%06x", rgb));
}

/* A double holds nanoseconds since the start exactly, unlike those since boot. */
static json_int_t offset(const struct page *page, uint64_t time)
{
	return CLAMP(time, page->t0, page->t1) - page->profile->t0;
}

static void set_span(const struct page *page, json_t *object, uint64_t t0, uint64_t t1)
{
	set_number(object, "from", offset(page, t0));
	set_number(object, "to", offset(page, t1));
}

static const char *frame_kind(const struct pp_frame *frame)
{
	if (frame->flags & PP_FRAME_WAIT)
		return "wait";
	if (frame->flags & PP_FRAME_THREAD)
		return "thread";
	return frame->flags & PP_FRAME_KERNEL ? "kernel" : "user";
}

static uint32_t frame_number(struct page *page, const void *key, const struct pp_frame *frame)
{
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(page->frame_numbers, key));
	json_t *object;

	if (number)
		return number;
	number = json_array_size(page->frames);
	g_hash_table_insert(page->frame_numbers, (void *)key, GSIZE_TO_POINTER(number));
	object = append_object(page->frames);
	set_text(object, "name", frame->sym);
	set_text(object, "dso", pp_frame_dso(frame));
	set_text(object, "kind", frame_kind(frame));
	set_color(object, "color", pp_frame_color(frame));
	return number;
}

static uint32_t name_number(struct page *page, const char *name)
{
	struct pp_frame frame = { .sym = name, .dso = "", .flags = PP_FRAME_THREAD };

	return frame_number(page, name, &frame);
}

static uint32_t node_number(struct page *page, const char *comm, const struct pp_stack *stack)
{
	struct place *place = pp_table_get(page->places, &(struct place){ comm, stack, 0 });
	struct node node = {};

	if (place->node)
		return place->node;
	node.parent = stack ? node_number(page, comm, stack->caller) : 0;
	node.frame =
		stack ? frame_number(page, stack->frame, stack->frame) : name_number(page, comm);
	place->node = page->nodes->len;
	g_array_append_val(page->nodes, node);
	return place->node;
}

static uint32_t leaf_number(struct page *page, const struct pp_slice *slice)
{
	uint32_t number = node_number(page, slice->who->comm, slice->stack);
	struct node *node = &g_array_index(page->nodes, struct node, number);

	if (!node->symbol) {
		const struct pp_frame *symbol = pp_stack_symbol(slice->stack)->frame;

		node->symbol = frame_number(page, symbol, symbol);
	}
	return number;
}

static void add_piece(struct page *page, const struct pp_slice *slice)
{
	uint64_t ns[PP_METRICS];

	if (!pp_filter_weigh(page->profile, page->filter, slice, ns))
		return;
	pp_column_add_delta(&page->from, offset(page, slice->t0));
	pp_column_add(&page->length, offset(page, slice->t1) - offset(page, slice->t0));
	pp_column_add(&page->node, leaf_number(page, slice));
	pp_column_add(&page->state, pp_slice_doing(slice));
	pp_column_add(&page->wall, ns[PP_METRIC_WALL]);
	pp_column_add(&page->thread, ns[PP_METRIC_THREAD]);
	pp_column_add(&page->critical, ns[PP_METRIC_CRITICAL]);
}

static void add_thread(struct page *page, const struct pp_thread *thread)
{
	size_t first = page->from.rows;
	json_t *object;

	for (size_t i = 0; i < thread->nr_slices; i++) {
		add_piece(page, &thread->slices[i]);
		pp_progress("exporting", &thread->slices[i] - page->profile->slices,
			    page->profile->nr_slices);
	}
	page->lanes[thread->index] = -1;
	if (page->from.rows == first)
		return;
	page->lanes[thread->index] = json_array_size(page->threads);
	object = append_object(page->threads);
	set_text(object, "name", thread->who->comm);
	set_number(object, "tid", thread->who->tid);
	set(object, "real", json_boolean(thread->id));
	set_span(page, object, thread->t0, thread->t1);
	set_number(object, "first", first);
	set_number(object, "end", page->from.rows);
}

static void fill_pieces(struct page *page, json_t *table)
{
	for (size_t i = 0; i < page->profile->nr_threads; i++)
		add_thread(page, page->profile->threads[i]);
	set(table, "from", pp_column_finish(&page->from));
	set(table, "length", pp_column_finish(&page->length));
	set(table, "node", pp_column_finish(&page->node));
	set(table, "state", pp_column_finish(&page->state));
	set(table, "wall", pp_column_finish(&page->wall));
	set(table, "thread", pp_column_finish(&page->thread));
	set(table, "critical", pp_column_finish(&page->critical));
}

static void fill_path(const struct page *page, json_t *table)
{
	struct pp_column from = {}, length = {}, thread = {};

	for (size_t i = 0; i < page->profile->nr_segments; i++) {
		const struct pp_segment *segment = &page->profile->path[i];
		json_int_t start = offset(page, segment->t0), end = offset(page, segment->t1);

		if (start == end)
			continue;
		pp_column_add_delta(&from, start);
		pp_column_add(&length, end - start);
		pp_column_add(&thread, page->lanes[segment->thread->index]);
	}
	set(table, "from", pp_column_finish(&from));
	set(table, "length", pp_column_finish(&length));
	set(table, "thread", pp_column_finish(&thread));
}

static void fill_nodes(const struct page *page, json_t *table)
{
	struct pp_column parent = {}, frame = {}, symbol = {};

	for (size_t i = 0; i < page->nodes->len; i++) {
		const struct node *node = &g_array_index(page->nodes, struct node, i);

		pp_column_add_delta(&parent, node->parent);
		pp_column_add(&frame, node->frame);
		pp_column_add(&symbol, node->symbol);
	}
	set(table, "parent", pp_column_finish(&parent));
	set(table, "frame", pp_column_finish(&frame));
	set(table, "symbol", pp_column_finish(&symbol));
}

static void fill_levels(const struct page *page, json_t *table)
{
	struct pp_column from = {}, length = {}, busy = {};

	for (size_t i = 0; i < page->profile->nr_intervals; i++) {
		const struct pp_interval *interval = &page->profile->intervals[i];

		if (interval->t1 <= page->t0 || interval->t0 >= page->t1)
			continue;
		pp_column_add_delta(&from, interval->t0 - page->profile->t0);
		pp_column_add(&length, interval->t1 - interval->t0);
		pp_column_add(&busy, pp_interval_busy(interval));
	}
	set(table, "from", pp_column_finish(&from));
	set(table, "length", pp_column_finish(&length));
	set(table, "busy", pp_column_finish(&busy));
}

static void fill_phases(const struct page *page, json_t *list)
{
	struct pp_phase phases[PP_MAX_PHASES];
	size_t nr = pp_timeline_phases(page->profile, page->t0, page->t1, phases);

	for (const struct pp_phase *phase = phases; phase < phases + nr; phase++) {
		g_autofree char *text = pp_activity_text(phase->main);
		json_t *object = append_object(list);

		set_span(page, object, phase->t0, phase->t1);
		set_text(object, "kind", pp_phase_kind_name(phase->kind));
		set_text(object, "text", text);
	}
}

static void add_part(json_t *parts, const char *name, uint64_t ns, unsigned int rgb)
{
	json_t *part = append_object(parts);

	set_text(part, "name", name);
	set_number(part, "ns", ns);
	set_color(part, "color", rgb);
}

static void fill_verdict(const struct page *page, json_t *object)
{
	json_t *parts = set(object, "parts", json_array());
	json_t *fixes = set(object, "fixes", json_array());
	struct pp_verdict verdict;

	pp_verdict_make(page->profile, page->t0, page->t1, &verdict);
	set_number(object, "elapsed", verdict.elapsed);
	set_number(object, "cpu", verdict.cpu);
	add_part(parts, "parallel work", verdict.parallel, PP_COLOR_RUNNING);
	add_part(parts, "serial work", verdict.serial, PP_COLOR_SERIAL);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		add_part(parts, pp_wait_words(i), verdict.waiting[i], pp_wait_color(i));
	add_part(parts, "unexplained", verdict.unexplained, PP_COLOR_UNEXPLAINED);
	for (const struct pp_fix *fix = verdict.fixes; fix < verdict.fixes + verdict.nr_fixes;
	     fix++) {
		g_autofree char *text = pp_fix_text(fix);
		json_t *entry = append_object(fixes);

		set_text(entry, "text", text);
		set_number(entry, "saving", fix->saving);
		set_text(entry, "function", fix->site ? fix->site->frame->sym : "");
	}
}

static void fill_warnings(const struct pp_profile *profile, const struct pp_doubts *doubts,
			  enum pp_metric metric, json_t *list)
{
	g_auto(GStrv) warnings = pp_warnings(profile, doubts, metric);

	for (char **warning = warnings; *warning; warning++)
		json_array_append_new(list, pp_json_printable(*warning));
}

static void fill_metrics(const struct page *page, json_t *list)
{
	const struct pp_profile *profile = page->profile;
	struct pp_doubts doubts = pp_sum_doubts(profile, page->filter);

	for (int metric = 0; metric < PP_METRICS; metric++) {
		json_t *object;

		if (!pp_profile_has_metric(profile, metric))
			continue;
		object = append_object(list);
		set_text(object, "name", pp_metric_names[metric]);
		set_text(object, "meaning", pp_metric_meaning(profile, metric));
		fill_warnings(profile, &doubts, metric, set(object, "warnings", json_array()));
	}
}

static void add_state(json_t *list, enum pp_doing doing, unsigned int rgb, bool blocked)
{
	json_t *state = append_object(list);

	set_text(state, "name", pp_doing_name(doing));
	set_color(state, "color", rgb);
	set(state, "blocked", json_boolean(blocked));
}

static void fill_states(json_t *list)
{
	add_state(list, PP_DOING_WORK, PP_COLOR_RUNNING, false);
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		add_state(list, PP_DOING_WAIT + i, pp_wait_color(i), i != PP_WAIT_CPU);
	add_state(list, PP_DOING_UNKNOWN, PP_COLOR_UNEXPLAINED, false);
}

static void fill_data(struct page *page, json_t *data)
{
	const struct pp_profile *profile = page->profile;
	json_t *colors = set(data, "colors", json_object());

	set_text(data, "target", profile->start.target);
	set_text(data, "source", profile->start.source);
	set(data, "switches", json_boolean(profile->start.features & PP_HAS_SWITCHES));
	set_number(data, "cpus", profile->start.cpus);
	set_number(data, "samples", profile->nr_samples);
	set_span(page, set(data, "whole", json_object()), page->t0, page->t1);
	set_color(colors, "kernel", PP_COLOR_KERNEL);
	set_color(colors, "blocked", PP_COLOR_BLOCKED);
	fill_metrics(page, set(data, "metrics", json_array()));
	fill_states(set(data, "states", json_array()));
	fill_verdict(page, set(data, "verdict", json_object()));
	fill_phases(page, set(data, "phases", json_array()));
	fill_levels(page, set(data, "levels", json_object()));

	/* The root is node 0, and has frame 0. The pieces bring the others, and the threads. */
	page->frames = set(data, "frames", json_array());
	page->threads = set(data, "threads", json_array());
	name_number(page, "all");
	g_array_set_size(page->nodes, 1);
	fill_pieces(page, set(data, "pieces", json_object()));
	fill_path(page, set(data, "path", json_object()));
	fill_nodes(page, set(data, "nodes", json_object()));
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

void pp_write_html(FILE *out, const struct pp_profile *profile, const struct pp_filter *filter,
		   enum pp_metric metric)
{
	const char *head = (const char *)template, *tail = strstr(head, PLACEHOLDER);
	struct page page = {
		.profile = profile,
		.filter = filter,
		.frame_numbers = g_hash_table_new(NULL, NULL),
		.places = pp_table_new(sizeof(struct place), offsetof(struct place, node)),
		.nodes = g_array_new(false, true, sizeof(struct node)),
		.lanes = g_new(int64_t, profile->nr_threads),
	};
	json_t *data = json_object();

	pp_filter_window(profile, filter, &page.t0, &page.t1);
	set_text(data, "metric", pp_metric_names[metric]);
	fill_data(&page, data);
	pp_progress_clear();
	fwrite(head, 1, tail - head, out);
	json_dump_callback(data, put_json, out, JSON_COMPACT);
	fputs(tail + strlen(PLACEHOLDER), out);

	json_decref(data);
	g_free(page.lanes);
	g_array_unref(page.nodes);
	pp_table_free(page.places);
	g_hash_table_unref(page.frame_numbers);
}
