// SPDX-License-Identifier: GPL-2.0-only
/*
 * Protobuf messages merge when they are joined, so the profile is written as many small ones, each
 * with a single string, function or sample.
 */
#include <zlib.h>

#include "analysis/warnings.h"
#include "base/progress.h"
#include "base/text.h"
#include "pprof.pb-c.h"
#include "view/export/export.h"

#define OWN_LABELS 7

struct pprof_writer {
	ProtobufCBuffer buffer; /* first, for append() */
	GByteArray *bytes;
	const struct pp_profile *profile;
	GHashTable *strings; /* from a string to its index */
	GHashTable *locations; /* the frames that were written; each has its own id there */
	GHashTable *mappings; /* from "BUILD-ID PATH" to an id */
};

/* The slices that nothing in a pprof sample tells apart. */
struct pprof_sample {
	const struct pp_slice *slice;
	uint64_t ns[PP_METRICS];
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	g_byte_array_append(((struct pprof_writer *)buffer)->bytes, data, size);
}

static void put(struct pprof_writer *writer, const Pprof__Profile *part)
{
	pprof__profile__pack_to_buffer(part, &writer->buffer);
}

static int64_t string_index(struct pprof_writer *writer, const char *text)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	size_t index = g_hash_table_size(writer->strings);
	g_autofree char *printable = NULL;
	void *found;

	if (g_hash_table_lookup_extended(writer->strings, text, NULL, &found))
		return GPOINTER_TO_SIZE(found);
	g_hash_table_insert(writer->strings, (void *)text, GSIZE_TO_POINTER(index));
	printable = pp_text_printable(text);
	part.n_string_table = 1;
	part.string_table = &printable;
	put(writer, &part);
	return index;
}

static uint64_t mapping_id(struct pprof_writer *writer, const struct pp_frame *frame)
{
	g_autofree char *key = g_strconcat(frame->build_id, " ", frame->dso, NULL);
	size_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->mappings, key));
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	if (id || !*frame->dso)
		return id;
	mapping.id = g_hash_table_size(writer->mappings) + 1;
	mapping.filename = string_index(writer, frame->dso);
	mapping.build_id = string_index(writer, frame->build_id);
	mapping.has_functions = true;
	g_hash_table_insert(writer->mappings, g_steal_pointer(&key), GSIZE_TO_POINTER(mapping.id));
	part.n_mapping = 1;
	part.mapping = &mappings;
	put(writer, &part);
	return mapping.id;
}

static uint64_t location_id(struct pprof_writer *writer, const struct pp_frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
	Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	if (!g_hash_table_add(writer->locations, (void *)frame))
		return frame->id;
	function.id = line.function_id = location.id = frame->id;
	function.name = string_index(writer, frame->sym);
	location.mapping_id = mapping_id(writer, frame);
	location.n_line = 1;
	location.line = &lines;
	part.n_function = part.n_location = 1;
	part.function = &functions;
	part.location = &locations;
	put(writer, &part);
	return frame->id;
}

static Pprof__Label text_label(struct pprof_writer *writer, const char *key, const char *text)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	label.key = string_index(writer, key);
	label.str = string_index(writer, text);
	return label;
}

static Pprof__Label number_label(struct pprof_writer *writer, const char *key, uint64_t number)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	label.key = string_index(writer, key);
	label.num = number;
	/* pprof drops a zero that has no unit, and takes the key for the unit by default. */
	label.num_unit = g_str_has_suffix(key, "_size") ? string_index(writer, "bytes") : label.key;
	return label;
}

static size_t values_of(const struct pp_slice *slice, const struct pp_value **values)
{
	if (!slice->event || slice->event->kind != PP_EVENT_SAMPLE)
		return 0;
	*values = slice->event->values;
	return slice->event->nr_values;
}

static size_t make_labels(struct pprof_writer *writer, const struct pp_slice *slice,
			  Pprof__Label *labels)
{
	static const char *const states[] = { "running", "runnable", "blocked" };
	const struct pp_value *values = NULL;
	size_t nr = 0, nr_values = values_of(slice, &values);

	labels[nr++] = text_label(writer, "thread", slice->who->comm);
	labels[nr++] = number_label(writer, "pid", slice->who->pid);
	labels[nr++] = number_label(writer, "tid", slice->who->tid);
	if (slice->who->thread->id)
		labels[nr++] = text_label(writer, "state", states[slice->state]);
	if (*slice->who->cgroup)
		labels[nr++] = text_label(writer, "cgroup", slice->who->cgroup);
	if (pp_slice_is_wait(slice))
		labels[nr++] = text_label(writer, "wait", pp_wait_class_name(slice->class));
	if (pp_has_switches(writer->profile->tables))
		labels[nr++] = number_label(writer, "parallelism", slice->level);
	for (size_t i = 0; i < nr_values; i++)
		labels[nr++] = values[i].known ?
				       number_label(writer, values[i].name, values[i].value) :
				       text_label(writer, values[i].name, "unknown");
	return nr;
}

static void put_sample(struct pprof_writer *writer, const struct pprof_sample *group)
{
	Pprof__Label labels[OWN_LABELS + PP_MAX_VALUES], *pointers[G_N_ELEMENTS(labels)];
	Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	uint64_t locations[PP_MAX_FRAMES];
	int64_t values[PP_METRICS];

	for (const struct pp_stack *stack = group->slice->stack; stack; stack = stack->caller)
		locations[sample.n_location_id++] = location_id(writer, stack->frame);
	for (int metric = 0; metric < PP_METRICS; metric++)
		if (pp_profile_has_metric(writer->profile, metric))
			values[sample.n_value++] = group->ns[metric];
	sample.n_label = make_labels(writer, group->slice, labels);
	for (size_t i = 0; i < sample.n_label; i++)
		pointers[i] = &labels[i];
	sample.location_id = locations;
	sample.value = values;
	sample.label = pointers;
	part.n_sample = 1;
	part.sample = &samples;
	put(writer, &part);
}

static guint hash_slice(const void *key)
{
	const struct pp_slice *slice = key;
	const struct pp_value *values = NULL;
	guint hash = (slice->stack->id * 8191 + slice->who->tid) * 8191 + slice->level;

	for (size_t i = values_of(slice, &values); i--;)
		hash = hash * 8191 + (values[i].value ^ values[i].value >> 32);
	return hash;
}

/* The stack implies the state and the class. */
static gboolean equal_slices(const void *left, const void *right)
{
	const struct pp_slice *a = left, *b = right;
	const struct pp_value *x = NULL, *y = NULL;
	size_t nr = values_of(a, &x);

	if (a->stack != b->stack || a->who != b->who || a->level != b->level ||
	    nr != values_of(b, &y))
		return false;
	while (nr--)
		if (x[nr].name != y[nr].name || x[nr].value != y[nr].value ||
		    x[nr].known != y[nr].known)
			return false;
	return true;
}

static GArray *group_slices(const struct pp_selection *selection)
{
	g_autoptr(GHashTable) places = g_hash_table_new(hash_slice, equal_slices);
	GArray *groups = g_array_new(false, true, sizeof(struct pprof_sample));
	uint64_t ns[PP_METRICS];

	pp_for_each_selected(slice, ns, selection) {
		size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, slice));
		struct pprof_sample *group;

		if (!place) {
			place = g_array_set_size(groups, groups->len + 1)->len;
			g_hash_table_insert(places, (void *)slice, GSIZE_TO_POINTER(place));
		}
		group = &g_array_index(groups, struct pprof_sample, place - 1);
		group->slice = slice;
		pp_add_metrics(group->ns, ns);
	}
	return groups;
}

/* pprof takes the first mapping for the program. Ours is the file whose own code has most time. */
static void put_main_mapping(struct pprof_writer *writer, const GArray *groups)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const struct pp_frame *best = NULL;
	uint64_t most = 0;

	pp_for_each(const struct pprof_sample, group, groups) {
		const struct pp_frame *frame = pp_stack_site(group->slice->stack)->frame;
		uint64_t *sum = g_hash_table_lookup(sums, frame->dso);

		if (!sum) {
			sum = g_new0(uint64_t, 1);
			g_hash_table_insert(sums, (void *)frame->dso, sum);
		}
		*sum += group->ns[PP_METRIC_WALL];
		if (*frame->dso && *sum > most) {
			most = *sum;
			best = frame;
		}
	}
	if (best)
		mapping_id(writer, best);
}

static void put_header(struct pprof_writer *writer, const struct pp_selection *selection,
		       enum pp_metric metric, char **warnings)
{
	const struct pp_profile *profile = writer->profile;
	g_autofree int64_t *comments = g_new(int64_t, 1 + g_strv_length(warnings));
	Pprof__ValueType types[PP_METRICS], *pointers[PP_METRICS];
	Pprof__Profile part = PPROF__PROFILE__INIT;

	string_index(writer, "");
	for (int i = 0; i < PP_METRICS; i++) {
		pprof__value_type__init(&types[i]);
		types[i].type = string_index(writer, pp_metric_names[i]);
		types[i].unit = string_index(writer, "nanoseconds");
		if (pp_profile_has_metric(profile, i))
			pointers[part.n_sample_type++] = &types[i];
	}
	part.sample_type = pointers;
	part.default_sample_type = types[metric].type;
	part.period_type = &types[PP_METRIC_CPU];
	part.period = profile->tables->start.period;

	if (profile->tables->start.realtime)
		part.time_nanos =
			profile->tables->start.realtime + (selection->t0 - profile->tables->t0);
	part.duration_nanos = pp_selection_elapsed(selection);

	comments[part.n_comment++] = string_index(writer, profile->tables->start.target);
	for (char **warning = warnings; *warning; warning++)
		comments[part.n_comment++] = string_index(writer, *warning);
	part.comment = comments;
	put(writer, &part);
}

static void write_gzip(FILE *out, const GByteArray *bytes)
{
	z_stream stream = { .next_in = bytes->data, .avail_in = bytes->len };
	uint8_t block[16384];
	int status;

	/* 16 more window bits ask for the gzip wrapper. */
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	do {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, Z_FINISH);
		fwrite(block, 1, sizeof(block) - stream.avail_out, out);
		pp_progress("compressing", stream.total_in, bytes->len);
	} while (status == Z_OK);
	deflateEnd(&stream);
}

void pp_write_pprof(FILE *out, const struct pp_selection *selection, enum pp_metric metric)
{
	g_autoptr(GArray) groups = group_slices(selection);
	g_auto(GStrv) warnings = pp_warnings(selection, metric);
	struct pprof_writer writer = {
		.buffer.append = append,
		.bytes = g_byte_array_new(),
		.profile = selection->profile,
		.strings = g_hash_table_new(g_str_hash, g_str_equal),
		.locations = g_hash_table_new(NULL, NULL),
		.mappings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};

	put_header(&writer, selection, metric, warnings);
	put_main_mapping(&writer, groups);
	for (size_t i = 0; i < groups->len; i++) {
		put_sample(&writer, &g_array_index(groups, struct pprof_sample, i));
		pp_progress("exporting", i, groups->len);
	}
	write_gzip(out, writer.bytes);

	g_hash_table_unref(writer.mappings);
	g_hash_table_unref(writer.locations);
	g_hash_table_unref(writer.strings);
	g_byte_array_unref(writer.bytes);
}
