// SPDX-License-Identifier: GPL-2.0-only
#include <zlib.h>

#include "view/html/column.h"

void pp_column_add(struct pp_column *column, int64_t value)
{
	uint64_t zigzag = value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
	uint8_t varint[10];
	size_t size = 0;

	for (; zigzag >= 0x80; zigzag >>= 7)
		varint[size++] = zigzag | 0x80;
	varint[size++] = zigzag;
	if (!column->bytes)
		column->bytes = g_byte_array_new();
	g_byte_array_append(column->bytes, varint, size);
	column->rows++;
}

void pp_column_add_delta(struct pp_column *column, int64_t value)
{
	pp_column_add(column, (uint64_t)value - column->previous);
	column->previous = value;
	column->delta = true;
}

json_t *pp_column_finish(struct pp_column *column)
{
	g_autoptr(GByteArray) bytes = column->bytes ?: g_byte_array_new();
	uLongf size = compressBound(bytes->len);
	Bytef *packed = g_malloc(size);
	g_autofree char *text = NULL;
	json_t *object = json_object();

	/* With this much room only memory can run out, which is fatal everywhere in GLib. */
	if (compress2(packed, &size, bytes->data, bytes->len, Z_BEST_SPEED) != Z_OK)
		g_error("out of memory");
	text = g_base64_encode(packed, size);
	g_free(packed);
	column->bytes = NULL;
	json_object_set_new(object, "rows", json_integer(column->rows));
	json_object_set_new(object, "delta", json_boolean(column->delta));
	json_object_set_new(object, "data", json_string(text));
	return object;
}
