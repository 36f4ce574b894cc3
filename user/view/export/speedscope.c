// SPDX-License-Identifier: GPL-2.0-only
/* speedscope shows one profile at a time, so all threads go into one, below their names. */
#include "base/progress.h"
#include "view/export/export.h"
#include "view/json/json.h"
#include "view/picture.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct frame_table {
	json_t *frames;
	GHashTable *indexes; /* from a frame or a thread's name to a JSON integer */
};

static void append_frame(struct frame_table *table, json_t *sample, const void *key,
			 const char *name, const char *dso)
{
	json_t *index = g_hash_table_lookup(table->indexes, key);

	if (!index) {
		json_t *frame = PP_OBJECT({ "name", pp_json_printable(name) });

		if (*dso)
			json_object_set_new(frame, "file", pp_json_printable(dso));
		index = json_integer(json_array_size(table->frames));
		json_array_append_new(table->frames, frame);
		g_hash_table_insert(table->indexes, (void *)key, index);
	}
	json_array_append(sample, index);
}

static json_t *make_sample(struct frame_table *table, const struct pp_stack_sum *sum)
{
	const struct pp_frame *frames[PP_MAX_FRAMES];
	uint32_t depth = pp_stack_frames(sum->stack, frames);
	json_t *sample = json_array();

	append_frame(table, sample, sum->comm, sum->comm, "");
	for (uint32_t i = 0; i < depth; i++)
		append_frame(table, sample, frames[i], frames[i]->sym, frames[i]->dso);
	return sample;
}

/* Neighbours then share their callers, and the "Time Order" view reads as a flame graph. */
static int compare_sums(const void *left, const void *right)
{
	const struct pp_stack_sum *a = left, *b = right;
	const struct pp_stack *x = a->stack, *y = b->stack;

	if (a->comm != b->comm)
		return strcmp(a->comm, b->comm);
	while (x->depth > y->depth)
		x = x->caller;
	while (y->depth > x->depth)
		y = y->caller;
	if (x == y)
		return (int)a->stack->depth - (int)b->stack->depth;
	for (; x->caller != y->caller; y = y->caller)
		x = x->caller;
	return x->id < y->id ? -1 : 1;
}

void pp_write_speedscope(FILE *out, const struct pp_selection *selection, enum pp_metric metric)
{
	g_autoptr(GArray) sums = pp_sum_stacks(selection);
	g_autoptr(GHashTable) indexes = g_hash_table_new_full(NULL, NULL, NULL, pp_json_release);
	struct frame_table table = { json_array(), indexes };
	json_t *samples = json_array(), *weights = json_array(), *sampled, *file;
	json_int_t total = 0;

	g_array_sort(sums, compare_sums);
	for (size_t i = 0; i < sums->len; i++) {
		const struct pp_stack_sum *sum = &g_array_index(sums, struct pp_stack_sum, i);

		if (!sum->ns[metric])
			continue;
		json_array_append_new(samples, make_sample(&table, sum));
		json_array_append_new(weights, json_integer(sum->ns[metric]));
		total += sum->ns[metric];
		pp_progress("exporting", i, sums->len);
	}
	pp_progress_clear();

	sampled = PP_OBJECT({ "type", json_string("sampled") },
			    { "unit", json_string("nanoseconds") },
			    { "startValue", json_integer(0) }, { "endValue", json_integer(total) },
			    { "name", json_string(pp_metric_names[metric]) },
			    { "samples", samples }, { "weights", weights });
	file = PP_OBJECT({ "$schema", json_string(SCHEMA) },
			 { "exporter", json_string("parprof " PP_VERSION) },
			 { "name", pp_json_printable(selection->tables->start.target) },
			 { "shared", PP_OBJECT({ "frames", table.frames }) },
			 { "profiles", json_pack("[o]", sampled) });
	pp_json_write(out, file, JSON_COMPACT);
}
