/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes numbers as LEB128, for the recording and the HTML page. */
#ifndef PP_BASE_VARINT_H
#define PP_BASE_VARINT_H

#include <glib.h>
#include <stdint.h>

#define PP_MAX_VARINT 10

/* Leaves @out without its terminating zero, because this is the recorder's innermost loop. */
static inline void pp_put_varint(GString *out, uint64_t value)
{
	size_t len = out->len;
	char *text;

	if (len + PP_MAX_VARINT >= out->allocated_len)
		g_string_set_size(out, len + PP_MAX_VARINT);
	for (text = out->str; value >= 0x80; value >>= 7)
		text[len++] = value | 0x80;
	text[len++] = value;
	out->len = len;
}

/* 0, -1, 1, -2 are written as 0, 1, 2, 3. */
static inline void pp_put_zigzag(GString *out, int64_t value)
{
	pp_put_varint(out, ((uint64_t)value << 1) ^ (value >> 63));
}

#endif
