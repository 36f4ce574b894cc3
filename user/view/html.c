// SPDX-License-Identifier: GPL-2.0-only
/* The page in html/, with a profile in it. html/profile.js describes the data. */
#include <string.h>

#include "base/progress.h"
#include "model/frames.h"
#include "model/table.h"
#include "model/timeline.h"
#include "view/column.h"
#include "view/export.h"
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

static json_t *color(unsigned int rgb)
{
	return json_sprintf("#%06x", rgb);
}

/* A double holds nanoseconds since the start exactly, unlike those since boot. */
static json_int_t offset(const struct page *page, uint64_t time)
{
	return CLAMP(time, page->t0, page->t1) - page->profile->t0;
}

static uint32_t frame_number(struct page *page, const void *key, const struct pp_frame *frame)
{
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(page->frame_numbers, key));

	if (number)
		return number;
	number = json_array_size(page->frames);
	g_hash_table_insert(page->frame_numbers, (void *)key, GSIZE_TO_POINTER(number));
	json_array_append_new(page->frames,
			      json_pack("{so so so ss}", "name", pp_json_printable(frame->sym),
					"dso", pp_json_printable(pp_frame_dso(frame)), "color",
					color(pp_frame_color(frame)), "kind",
					frame->flags & PP_FRAME_WAIT   ? "wait" :
					frame->flags & PP_FRAME_THREAD ? "thread" :
					frame->flags & PP_FRAME_KERNEL ? "kernel" :
									 "user"));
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
	json_int_t first = page->from.rows, end;

	for (size_t i = 0; i < thread->nr_slices; i++) {
		add_piece(page, &thread->slices[i]);
		pp_progress("exporting", &thread->slices[i] - page->profile->slices,
			    page->profile->nr_slices);
	}
	end = page->from.rows;
	page->lanes[thread->index] = end > first ? (int64_t)json_array_size(page->threads) : -1;
	if (end > first)
		json_array_append_new(page->threads, json_pack("{so sb sI sI sI sI sI}", "name",
							       pp_json_printable(thread->who->comm),
							       "real", thread->id != 0, "tid",
							       (json_int_t)thread->who->tid, "from",
							       offset(page, thread->t0), "to",
							       offset(page, thread->t1), "first",
							       first, "end", end));
}

static json_t *make_pieces(struct page *page)
{
	for (size_t i = 0; i < page->profile->nr_threads; i++)
		add_thread(page, page->profile->threads[i]);
	return json_pack("{so so so so so so so}", "from", pp_column_finish(&page->from), "length",
			 pp_column_finish(&page->length), "node", pp_column_finish(&page->node),
			 "state", pp_column_finish(&page->state), "wall",
			 pp_column_finish(&page->wall), "thread", pp_column_finish(&page->thread),
			 "critical", pp_column_finish(&page->critical));
}

static json_t *make_path(struct page *page)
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
	return json_pack("{so so so}", "from", pp_column_finish(&from), "length",
			 pp_column_finish(&length), "thread", pp_column_finish(&thread));
}

static json_t *make_nodes(const struct page *page)
{
	struct pp_column parent = {}, frame = {}, symbol = {};

	for (size_t i = 0; i < page->nodes->len; i++) {
		const struct node *node = &g_array_index(page->nodes, struct node, i);

		pp_column_add_delta(&parent, node->parent);
		pp_column_add(&frame, node->frame);
		pp_column_add(&symbol, node->symbol);
	}
	return json_pack("{so so so}", "parent", pp_column_finish(&parent), "frame",
			 pp_column_finish(&frame), "symbol", pp_column_finish(&symbol));
}

static json_t *make_levels(const struct page *page)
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
	return json_pack("{so so so}", "from", pp_column_finish(&from), "length",
			 pp_column_finish(&length), "busy", pp_column_finish(&busy));
}

static json_t *make_phases(const struct page *page)
{
	struct pp_phase phases[PP_MAX_PHASES];
	size_t nr = pp_timeline_phases(page->profile, page->t0, page->t1, phases);
	json_t *list = json_array();

	for (const struct pp_phase *phase = phases; phase < phases + nr; phase++) {
		g_autofree char *text = pp_activity_text(phase->main);

		json_array_append_new(list,
				      json_pack("{sI sI ss ss}", "from", offset(page, phase->t0),
						"to", offset(page, phase->t1), "kind",
						pp_phase_kind_name(phase->kind), "text", text));
	}
	return list;
}

static void add_part(json_t *parts, const char *name, uint64_t ns, unsigned int rgb)
{
	if (ns)
		json_array_append_new(parts, json_pack("{ss sI so}", "name", name, "ns",
						       (json_int_t)ns, "color", color(rgb)));
}

static json_t *make_verdict(const struct page *page)
{
	json_t *parts = json_array(), *fixes = json_array(), *warnings = json_array();
	struct pp_verdict verdict;

	pp_verdict_make(page->profile, page->t0, page->t1, &verdict);
	add_part(parts, "parallel", verdict.parallel, PP_COLOR_RUNNING);
	add_part(parts, "serial", verdict.serial, PP_COLOR_SERIAL);
	for (int class = 0; class < PP_WAIT_CLASSES; class ++)
		add_part(parts, pp_doing_name(PP_DOING_WAIT + class), verdict.waiting[class],
			 pp_wait_color(class));
	add_part(parts, "unexplained", verdict.unexplained, PP_COLOR_UNEXPLAINED);
	for (size_t i = 0; i < verdict.nr_fixes; i++) {
		const struct pp_fix *fix = &verdict.fixes[i];
		g_autofree char *text = pp_fix_text(fix);

		json_array_append_new(
			fixes,
			json_pack("{ss sI so}", "text", text, "saving", (json_int_t)fix->saving,
				  "function",
				  pp_json_printable(fix->site ? fix->site->frame->sym : "")));
	}
	for (size_t i = 0; i < page->profile->nr_warnings; i++)
		json_array_append_new(warnings, pp_json_printable(page->profile->warnings[i]));
	return json_pack("{sI sI so so so}", "elapsed", (json_int_t)verdict.elapsed, "cpu",
			 (json_int_t)verdict.cpu, "parts", parts, "fixes", fixes, "warnings",
			 warnings);
}

static json_t *make_metrics(const struct pp_profile *profile)
{
	json_t *metrics = json_array();

	for (int metric = 0; metric < PP_METRICS; metric++)
		if (pp_profile_has_metric(profile, metric))
			json_array_append_new(metrics,
					      json_pack("{ss ss}", "name", pp_metric_names[metric],
							"meaning", pp_metric_meaning(metric)));
	return metrics;
}

static json_t *make_states(void)
{
	json_t *states = json_array();

	for (int doing = 0; doing < PP_DOINGS; doing++) {
		unsigned int rgb = doing == PP_DOING_WORK    ? PP_COLOR_RUNNING :
				   doing == PP_DOING_UNKNOWN ? PP_COLOR_UNEXPLAINED :
							       pp_wait_color(doing - PP_DOING_WAIT);

		json_array_append_new(
			states,
			json_pack("{ss sb so}", "name", pp_doing_name(doing), "blocked",
				  doing >= PP_DOING_WAIT && doing < PP_DOING_WAIT + PP_WAIT_CPU,
				  "color", color(rgb)));
	}
	return states;
}

static json_t *make_data(struct page *page, enum pp_metric metric)
{
	const struct pp_profile *profile = page->profile;
	json_t *data = json_pack(
		"{so so si sI s{sI sI} ss so so s{so so} sb}", "target",
		pp_json_printable(profile->start.target), "source",
		pp_json_printable(profile->start.source), "cpus", profile->start.cpus, "samples",
		(json_int_t)profile->nr_samples, "whole", "from", offset(page, page->t0), "to",
		offset(page, page->t1), "metric", pp_metric_names[metric], "metrics",
		make_metrics(profile), "states", make_states(), "colors", "kernel",
		color(PP_COLOR_KERNEL), "blocked", color(PP_COLOR_BLOCKED), "switches",
		!!(profile->start.features & PP_HAS_SWITCHES));

	json_object_set_new(data, "verdict", make_verdict(page));
	json_object_set_new(data, "phases", make_phases(page));
	json_object_set_new(data, "levels", make_levels(page));

	/* The pieces bring the nodes, threads and frames with them. The root is node 0, and has frame 0. */
	name_number(page, "all");
	g_array_set_size(page->nodes, 1);
	json_object_set_new(data, "pieces", make_pieces(page));
	json_object_set_new(data, "path", make_path(page));
	json_object_set_new(data, "nodes", make_nodes(page));
	json_object_set_new(data, "threads", page->threads);
	json_object_set_new(data, "frames", page->frames);
	return data;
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
		.frames = json_array(),
		.threads = json_array(),
		.frame_numbers = g_hash_table_new(NULL, NULL),
		.places = pp_table_new(sizeof(struct place), offsetof(struct place, node)),
		.nodes = g_array_new(false, true, sizeof(struct node)),
		.lanes = g_new(int64_t, profile->nr_threads),
	};
	json_t *data;

	pp_filter_window(profile, filter, &page.t0, &page.t1);
	data = make_data(&page, metric);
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
