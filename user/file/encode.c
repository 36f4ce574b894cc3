// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/varint.h"
#include "file/encode.h"
#include "file/format.h"

struct pp_encoder {
	GString *payload, *body, *definition;

	/* What the next record's differences are taken from, within the chunk. */
	uint64_t time, stall;
	GHashTable *clocks; /* by thread */

	/* Ids in the file, within the epoch. The arrays go by id in the producer's table. */
	GHashTable *strings;
	GHashTable *interned; /* the same ids, by the address of a frame's string */
	GArray *frames, *stacks;
	uint32_t nr_frames, nr_stacks;
};

static void put_difference(GString *out, uint64_t value, uint64_t *previous)
{
	pp_put_zigzag(out, value - *previous);
	*previous = value;
}

static void put_text(GString *out, const char *text)
{
	size_t length = text ? strnlen(text, PP_MAX_STRING) : 0;

	pp_put_varint(out, length);
	g_string_append_len(out, text, length);
}

static void commit(struct pp_encoder *encoder, unsigned int type, GString *body)
{
	/* Missing fields read as zero. */
	while (body->len && !body->str[body->len - 1])
		body->len--;
	pp_put_varint(encoder->payload, type);
	pp_put_varint(encoder->payload, body->len);
	g_string_append_len(encoder->payload, body->str, body->len);
	g_string_truncate(body, 0);
}

static uint32_t string_id(struct pp_encoder *encoder, const char *text)
{
	uint32_t id;

	if (!text || !*text)
		return 0;
	id = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->strings, text));
	if (id)
		return id;
	id = g_hash_table_size(encoder->strings) + 1;
	g_hash_table_insert(encoder->strings, g_strdup(text), GUINT_TO_POINTER(id));
	pp_put_varint(encoder->definition, id);
	put_text(encoder->definition, text);
	commit(encoder, PP_DEF_STRING, encoder->definition);
	return id;
}

static uint32_t interned_id(struct pp_encoder *encoder, const char *text)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->interned, text));

	if (!id && (id = string_id(encoder, text)))
		g_hash_table_insert(encoder->interned, (char *)text, GUINT_TO_POINTER(id));
	return id;
}

static uint32_t *id_slot(GArray *ids, uint32_t table_id)
{
	if (table_id >= ids->len)
		g_array_set_size(ids, table_id + 1024);
	return &g_array_index(ids, uint32_t, table_id);
}

static uint32_t frame_id(struct pp_encoder *encoder, const struct pp_frame *frame)
{
	uint32_t *id = id_slot(encoder->frames, frame->id);

	if (!*id) {
		uint64_t fields[] = {
				*id = ++encoder->nr_frames,
				interned_id(encoder, frame->sym),
				interned_id(encoder, frame->dso),
				interned_id(encoder, frame->build_id),
				frame->addr - frame->offset, /* repeats, and so compresses */
				frame->offset,
				frame->flags,
				frame->ticket,
		};

		for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
			pp_put_varint(encoder->definition, fields[i]);
		commit(encoder, PP_DEF_FRAME, encoder->definition);
	}
	return *id;
}

static uint32_t stack_id(struct pp_encoder *encoder, const struct pp_stack *stack)
{
	uint32_t frames[PP_MAX_DEPTH], count = 0;
	const struct pp_stack *known = stack;

	for (; known && !*id_slot(encoder->stacks, known->id) && count < PP_MAX_DEPTH;
	     known = known->caller)
		frames[count++] = frame_id(encoder, known->frame);
	if (count) {
		const struct pp_stack *node = stack;

		pp_put_varint(encoder->definition, encoder->nr_stacks + 1);
		pp_put_varint(encoder->definition,
			      known ? *id_slot(encoder->stacks, known->id) : 0);
		pp_put_varint(encoder->definition, count);
		for (uint32_t i = count; i--; node = node->caller) {
			pp_put_varint(encoder->definition, frames[i]);
			*id_slot(encoder->stacks, node->id) = encoder->nr_stacks + 1 + i;
		}
		encoder->nr_stacks += count;
		commit(encoder, PP_DEF_STACKS, encoder->definition);
	}
	return stack ? *id_slot(encoder->stacks, stack->id) : 0;
}

static void put_values(struct pp_encoder *encoder, const struct pp_cpu_sample *sample)
{
	pp_put_varint(encoder->body, sample->nr_values);
	for (uint32_t i = 0; i < sample->nr_values; i++) {
		pp_put_varint(encoder->body, string_id(encoder, sample->values[i].name));
		pp_put_varint(encoder->body, !!sample->values[i].known);
		pp_put_varint(encoder->body, sample->values[i].value);
	}
}

static void put_levels(GString *out, const struct pp_levels *levels)
{
	pp_put_varint(out, levels->nr);
	for (uint32_t i = 0; i < levels->nr; i++) {
		pp_put_varint(out, levels->levels[i].level);
		pp_put_varint(out, levels->levels[i].ns);
	}
}

static void put_log(GString *out, const struct pp_log *log, uint64_t time)
{
	pp_put_varint(out, log->nr);
	for (const struct pp_logged_wait *wait = log->waits; wait < log->waits + log->nr; wait++) {
		put_difference(out, wait->time, &time);
		pp_put_varint(out, wait->runnable);
		pp_put_varint(out, wait->blocked);
		pp_put_varint(out, wait->thread);
		if (!wait->blocked)
			continue;
		pp_put_varint(out, wait->waker);
		pp_put_varint(out, wait->site);
		pp_put_varint(out, wait->object);
	}
}

static uint64_t *previous_clocks(struct pp_encoder *encoder, uint32_t thread)
{
	uint64_t *clocks = g_hash_table_lookup(encoder->clocks, GUINT_TO_POINTER(thread));

	if (!clocks) {
		clocks = g_new0(uint64_t, PP_NR_CLOCKS);
		g_hash_table_insert(encoder->clocks, GUINT_TO_POINTER(thread), clocks);
	}
	return clocks;
}

void pp_encode(struct pp_encoder *encoder, const struct pp_record *record)
{
	uint64_t *clocks = previous_clocks(encoder, record->thread);
	GString *body = encoder->body;

	put_difference(body, record->time, &encoder->time);
	pp_put_varint(body, record->thread);
	for (const struct pp_record_field *field = pp_schema(record->type); field->type; field++) {
		const void *member = (const char *)record + field->offset;

		switch (field->type) {
		case PP_FIELD_U32:
			pp_put_varint(body, *(const uint32_t *)member);
			break;
		case PP_FIELD_U64:
			pp_put_varint(body, *(const uint64_t *)member);
			break;
		case PP_FIELD_PAST:
			pp_put_zigzag(body, record->time - *(const uint64_t *)member);
			break;
		case PP_FIELD_STALL:
			put_difference(body, *(const uint64_t *)member, &encoder->stall);
			break;
		case PP_FIELD_CLOCKS:
			for (size_t i = 0; i < PP_NR_CLOCKS; i++)
				put_difference(body, ((const uint64_t *)member)[i], &clocks[i]);
			break;
		case PP_FIELD_TEXT:
			put_text(body, *(const char *const *)member);
			break;
		case PP_FIELD_STRING:
			pp_put_varint(body, string_id(encoder, *(const char *const *)member));
			break;
		case PP_FIELD_STACK:
			pp_put_varint(body,
				      stack_id(encoder, *(const struct pp_stack *const *)member));
			break;
		case PP_FIELD_VALUES:
			put_values(encoder, &record->sample);
			break;
		case PP_FIELD_LEVELS:
			put_levels(body, &record->levels);
			break;
		case PP_FIELD_LOG:
			put_log(body, &record->log, record->time);
			break;
		case PP_FIELD_END:
			break;
		}
	}
	commit(encoder, record->type, body);
}

const GString *pp_encoder_payload(const struct pp_encoder *encoder)
{
	return encoder->payload;
}

bool pp_encoder_mentions(const struct pp_encoder *encoder, uint32_t thread)
{
	return g_hash_table_contains(encoder->clocks, GUINT_TO_POINTER(thread));
}

void pp_encoder_new_chunk(struct pp_encoder *encoder)
{
	g_string_truncate(encoder->payload, 0);
	g_hash_table_remove_all(encoder->clocks);
	encoder->time = 0;
	encoder->stall = 0;
}

void pp_encoder_new_epoch(struct pp_encoder *encoder)
{
	g_hash_table_remove_all(encoder->strings);
	g_hash_table_remove_all(encoder->interned);
	g_array_set_size(encoder->frames, 0);
	g_array_set_size(encoder->stacks, 0);
	encoder->nr_frames = 0;
	encoder->nr_stacks = 0;
}

struct pp_encoder *pp_encoder_new(void)
{
	struct pp_encoder *encoder = g_new0(struct pp_encoder, 1);

	encoder->payload = g_string_new(NULL);
	encoder->body = g_string_new(NULL);
	encoder->definition = g_string_new(NULL);
	encoder->clocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	encoder->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	encoder->interned = g_hash_table_new(NULL, NULL);
	encoder->frames = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	encoder->stacks = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	return encoder;
}

void pp_encoder_free(struct pp_encoder *encoder)
{
	g_array_unref(encoder->stacks);
	g_array_unref(encoder->frames);
	g_hash_table_unref(encoder->interned);
	g_hash_table_unref(encoder->strings);
	g_hash_table_unref(encoder->clocks);
	g_string_free(encoder->definition, TRUE);
	g_string_free(encoder->body, TRUE);
	g_string_free(encoder->payload, TRUE);
	g_free(encoder);
}
