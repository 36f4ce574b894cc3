// SPDX-License-Identifier: GPL-2.0-only
#include <zlib.h>

#include "base/varint.h"
#include "view/html/column.h"
#include "view/json/json.h"

void pp_column_add(struct pp_column *column, int64_t value)
{
	column->bytes = column->bytes ?: g_string_new(NULL);
	pp_put_zigzag(column->bytes, value);
	column->rows++;
}

void pp_column_add_delta(struct pp_column *column, int64_t value)
{
	pp_column_add(column, (uint64_t)value - column->previous);
	column->previous = value;
	column->delta = true;
}

json_t *pp_column_json(struct pp_column *column)
{
	g_autoptr(GString) bytes = column->bytes ?: g_string_new(NULL);
	uLongf size = compressBound(bytes->len);
	Bytef *packed = g_malloc(size);
	g_autofree char *text = NULL;

	/* With this much room only memory can run out, which is fatal everywhere in GLib. */
	if (compress2(packed, &size, (Bytef *)bytes->str, bytes->len, Z_BEST_SPEED) != Z_OK)
		g_error("out of memory");
	text = g_base64_encode(packed, size);
	g_free(packed);
	return PP_OBJECT({ "rows", json_integer(column->rows) },
			 { "delta", json_boolean(column->delta) }, { "data", json_string(text) });
}
