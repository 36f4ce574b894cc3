// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#include "file/decode.h"
#include "file/format.h"

/* What stays of the new frames of a stack that is shortened. */
#define OUTER_FRAMES 4
#define INNER_FRAMES 16
/* What GHashTable spends on an id, at its usual load. */
#define ID_BYTES 24

struct pp_decoder {
	struct pp_stacks *table;
	size_t budget;
	size_t unused; /* how many stacks were defined since the last record */
	GHashTable *strings, *frames, *stacks; /* by id, within the epoch */
	GHashTable *clocks; /* by thread, within the chunk */
	uint64_t time, stall;
	const uint8_t *at, *end; /* what is left of the current record */
	const char *fault;
	struct pp_value values[PP_MAX_VALUES];
	struct pp_level levels[PP_MAX_LEVEL + 1];
	struct pp_logged_wait logged[PP_MAX_LOGGED];
};

static uint64_t fail(struct pp_decoder *decoder, const char *fault)
{
	decoder->fault = decoder->fault ?: fault;
	decoder->at = decoder->end;
	return 0;
}

/* Past the record's end, every number is zero. */
static uint64_t get_number(struct pp_decoder *decoder)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; decoder->at < decoder->end; shift += 7) {
		uint8_t byte = *decoder->at++;

		if (shift > 63)
			return fail(decoder, "a number has over 64 bits");
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

static uint32_t get_bounded(struct pp_decoder *decoder, uint32_t max, const char *fault)
{
	uint64_t value = get_number(decoder);

	return value > max ? fail(decoder, fault) : value;
}

static uint32_t get_u32(struct pp_decoder *decoder)
{
	return get_bounded(decoder, UINT32_MAX, "an id has over 32 bits");
}

static uint64_t get_signed(struct pp_decoder *decoder)
{
	uint64_t value = get_number(decoder);

	return (value >> 1) ^ -(value & 1);
}

static uint64_t get_difference(struct pp_decoder *decoder, uint64_t *previous)
{
	return *previous += get_signed(decoder);
}

static const char *get_text(struct pp_decoder *decoder)
{
	size_t length = get_bounded(decoder, PP_MAX_STRING, "a string is over 65535 bytes long");
	g_autofree char *text = NULL;

	if (length > (size_t)(decoder->end - decoder->at))
		length = fail(decoder, "a string runs past its record");
	text = g_strndup((const char *)decoder->at, length);
	decoder->at += length;
	return pp_stacks_string(decoder->table, text);
}

/* An id is unknown when its definition was in a damaged chunk. */
static const struct pp_stack *lost(struct pp_decoder *decoder)
{
	return pp_stacks_marker(decoder->table, "[lost]", PP_FRAME_LOST);
}

static const void *find(GHashTable *definitions, uint32_t id)
{
	return g_hash_table_lookup(definitions, GUINT_TO_POINTER(id));
}

static void define(GHashTable *definitions, uint32_t id, const void *value)
{
	g_hash_table_insert(definitions, GUINT_TO_POINTER(id), (void *)value);
}

static const char *get_string(struct pp_decoder *decoder)
{
	uint32_t id = get_u32(decoder);

	return find(decoder->strings, id) ?: pp_stacks_string(decoder->table, id ? "[lost]" : "");
}

static const struct pp_stack *get_stack(struct pp_decoder *decoder)
{
	uint32_t id = get_u32(decoder);

	return id ? find(decoder->stacks, id) ?: lost(decoder) : NULL;
}

static void define_string(struct pp_decoder *decoder)
{
	uint32_t id = get_u32(decoder);

	define(decoder->strings, id, get_text(decoder));
}

static void define_frame(struct pp_decoder *decoder)
{
	uint32_t id = get_u32(decoder);
	struct pp_frame frame = {};

	frame.sym = get_string(decoder);
	frame.dso = get_string(decoder);
	frame.build_id = get_string(decoder);
	frame.addr = get_number(decoder);
	frame.offset = get_u32(decoder);
	frame.addr += frame.offset;
	frame.flags = get_u32(decoder);
	frame.ticket = get_u32(decoder);
	define(decoder->frames, id, pp_stacks_frame(decoder->table, &frame));
}

/* How many of a stack's @count new frames there is no room for. */
static uint32_t count_omitted(const struct pp_decoder *decoder, uint32_t count)
{
	size_t allowance = pp_stacks_allowance(decoder->table);

	if (!allowance || pp_stacks_bytes(decoder->table) <= allowance ||
	    count <= OUTER_FRAMES + INNER_FRAMES + 1)
		return 0;
	return count - OUTER_FRAMES - INNER_FRAMES;
}

static void define_stacks(struct pp_decoder *decoder)
{
	static const struct pp_frame gap = { "[omitted]", "[omitted]", .flags = PP_FRAME_OMITTED };
	uint32_t id = get_u32(decoder);
	const struct pp_stack *stack = get_stack(decoder);
	uint32_t count = get_bounded(decoder, PP_MAX_DEPTH - (stack ? stack->depth : 0),
				     "a stack is over 4096 frames deep");
	uint32_t omitted = count_omitted(decoder, count);

	if (count > decoder->end - decoder->at)
		count = fail(decoder, "a stack runs past its record");
	decoder->unused += count;
	for (uint32_t i = 0; i < count; i++) {
		const struct pp_frame *frame = find(decoder->frames, get_u32(decoder));

		if (i < OUTER_FRAMES || i >= OUTER_FRAMES + omitted)
			stack = pp_stacks_push(decoder->table, stack,
					       frame ?: lost(decoder)->frame);
		else if (i == OUTER_FRAMES)
			stack = pp_stacks_push(decoder->table, stack,
					       pp_stacks_frame(decoder->table, &gap));
		define(decoder->stacks, id++, stack);
	}
}

static void get_values(struct pp_decoder *decoder, struct pp_cpu_sample *sample)
{
	sample->nr_values = get_bounded(decoder, PP_MAX_VALUES, "a sample has over 16 values");
	sample->values = decoder->values;
	for (uint32_t i = 0; i < sample->nr_values; i++) {
		decoder->values[i].name = get_string(decoder);
		decoder->values[i].known = !!get_number(decoder);
		decoder->values[i].value = get_number(decoder);
	}
}

static void get_levels(struct pp_decoder *decoder, struct pp_levels *levels)
{
	levels->nr = get_bounded(decoder, PP_MAX_LEVEL + 1, "a histogram has over 8192 levels");
	levels->levels = decoder->levels;
	/* Only one entry can be level 0 for no time, and so be cut off as trailing zeros. */
	if (levels->nr > decoder->end - decoder->at + 1)
		levels->nr = fail(decoder, "a histogram runs past its record");
	for (uint32_t i = 0; i < levels->nr; i++) {
		decoder->levels[i].level =
			get_bounded(decoder, PP_MAX_LEVEL, "a level is over 8191");
		decoder->levels[i].ns = get_number(decoder);
	}
}

static void get_log(struct pp_decoder *decoder, struct pp_log *log, uint64_t time)
{
	log->nr = get_bounded(decoder, PP_MAX_LOGGED, "a log has over 4096 waits");
	log->waits = decoder->logged;
	if (log->nr > decoder->end - decoder->at)
		log->nr = fail(decoder, "a log runs past its record");
	for (struct pp_logged_wait *wait = decoder->logged; wait < log->waits + log->nr; wait++) {
		*wait = (struct pp_logged_wait){ .time = get_difference(decoder, &time) };
		wait->runnable = get_u32(decoder);
		wait->blocked = get_u32(decoder);
		wait->thread = get_u32(decoder);
		if (!wait->blocked)
			continue;
		wait->waker = get_u32(decoder);
		wait->site = get_u32(decoder);
		wait->object = get_u32(decoder);
	}
}

static void get_clocks(struct pp_decoder *decoder, uint32_t thread, uint64_t *clocks)
{
	uint64_t *previous = g_hash_table_lookup(decoder->clocks, GUINT_TO_POINTER(thread));

	if (!previous) {
		previous = g_new0(uint64_t, PP_NR_CLOCKS);
		define(decoder->clocks, thread, previous);
	}
	for (size_t i = 0; i < PP_NR_CLOCKS; i++)
		clocks[i] = get_difference(decoder, &previous[i]);
}

static void get_record(struct pp_decoder *decoder, struct pp_record *record)
{
	record->time = get_difference(decoder, &decoder->time);
	record->thread = get_u32(decoder);
	for (const struct pp_record_field *field = pp_schema(record->type); field->type; field++) {
		void *member = (char *)record + field->offset;

		switch (field->type) {
		case PP_FIELD_U32:
			*(uint32_t *)member = get_bounded(decoder, field->max ?: UINT32_MAX,
							  "a field is out of range");
			break;
		case PP_FIELD_U64:
			*(uint64_t *)member = get_number(decoder);
			break;
		case PP_FIELD_PAST:
			*(uint64_t *)member = record->time - get_signed(decoder);
			break;
		case PP_FIELD_STALL:
			*(uint64_t *)member = get_difference(decoder, &decoder->stall);
			break;
		case PP_FIELD_CLOCKS:
			get_clocks(decoder, record->thread, member);
			break;
		case PP_FIELD_TEXT:
			*(const char **)member = get_text(decoder);
			break;
		case PP_FIELD_STRING:
			*(const char **)member = get_string(decoder);
			break;
		case PP_FIELD_STACK:
			*(const struct pp_stack **)member = get_stack(decoder);
			break;
		case PP_FIELD_VALUES:
			get_values(decoder, &record->sample);
			break;
		case PP_FIELD_LEVELS:
			get_levels(decoder, &record->levels);
			break;
		case PP_FIELD_LOG:
			get_log(decoder, &record->log, record->time);
			break;
		case PP_FIELD_END:
			break;
		}
	}
}

static int decode_one(struct pp_decoder *decoder, uint64_t type, struct pp_sink *sink)
{
	struct pp_record record = { .type = type };

	if (type == PP_DEF_STRING) {
		define_string(decoder);
	} else if (type == PP_DEF_FRAME) {
		define_frame(decoder);
	} else if (type == PP_DEF_STACKS) {
		define_stacks(decoder);
	} else if (pp_schema(type)) {
		get_record(decoder, &record);
		decoder->unused = 0;
		if (!decoder->fault)
			return pp_sink_put(sink, &record);
	}
	return 0;
}

/* The allowance is for stacks that records use. A record has two at most. */
static bool over_budget(const struct pp_decoder *decoder)
{
	size_t ids = g_hash_table_size(decoder->stacks), budget = decoder->budget;

	if (decoder->unused <= 2 * PP_MAX_DEPTH)
		budget += 2 * pp_stacks_allowance(decoder->table);
	return pp_stacks_bytes(decoder->table) + ids * ID_BYTES > budget;
}

int pp_decode(struct pp_decoder *decoder, const void *payload, size_t size, struct pp_sink *sink,
	      const char **fault)
{
	const uint8_t *end = (const uint8_t *)payload + size;
	int err = 0;

	g_hash_table_remove_all(decoder->clocks);
	decoder->time = 0;
	decoder->stall = 0;
	decoder->fault = NULL;
	for (decoder->at = payload; decoder->at < end && !err && !decoder->fault;
	     decoder->at = decoder->end) {
		uint64_t type, length;

		decoder->end = end;
		type = get_number(decoder);
		length = get_number(decoder);
		if (length > (size_t)(end - decoder->at))
			fail(decoder, "a record runs past its chunk");
		if (over_budget(decoder))
			fail(decoder, "its stacks need over 256 times the file's size in memory");
		if (decoder->fault)
			break;
		decoder->end = decoder->at + length;
		err = decode_one(decoder, type, sink);
	}
	*fault = decoder->fault;
	return decoder->fault ? -EBADMSG : err;
}

void pp_decoder_new_epoch(struct pp_decoder *decoder)
{
	g_hash_table_remove_all(decoder->strings);
	g_hash_table_remove_all(decoder->frames);
	g_hash_table_remove_all(decoder->stacks);
}

struct pp_decoder *pp_decoder_new(struct pp_stacks *stacks, size_t budget)
{
	struct pp_decoder *decoder = g_new0(struct pp_decoder, 1);

	decoder->table = stacks;
	decoder->budget = budget;
	decoder->strings = g_hash_table_new(NULL, NULL);
	decoder->frames = g_hash_table_new(NULL, NULL);
	decoder->stacks = g_hash_table_new(NULL, NULL);
	decoder->clocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return decoder;
}

void pp_decoder_free(struct pp_decoder *decoder)
{
	g_hash_table_unref(decoder->clocks);
	g_hash_table_unref(decoder->stacks);
	g_hash_table_unref(decoder->frames);
	g_hash_table_unref(decoder->strings);
	g_free(decoder);
}
