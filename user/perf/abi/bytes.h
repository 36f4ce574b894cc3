/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads fields from untrusted bytes at any alignment. A read past the end gives zeros and sets
 * @overrun, so a parser checks once, after its last field.
 */
#ifndef PP_PERF_ABI_BYTES_H
#define PP_PERF_ABI_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pp_bytes {
	const char *at;
	size_t left;
	bool overrun;
};

static inline struct pp_bytes pp_bytes(const void *data, size_t size)
{
	return (struct pp_bytes){ .at = data, .left = size };
}

/* Steps over @count items of @size bytes. Returns the first, or NULL if they are not all there. */
static inline const char *pp_take_array(struct pp_bytes *input, uint64_t count, size_t size)
{
	const char *first = input->at;
	size_t bytes;

	if (input->overrun || __builtin_mul_overflow(count, size, &bytes) || bytes > input->left) {
		input->overrun = true;
		input->left = 0;
		return NULL;
	}
	input->at += bytes;
	input->left -= bytes;
	return first;
}

/* The next @size bytes, to be read on their own. */
static inline struct pp_bytes pp_take_part(struct pp_bytes *input, uint64_t size)
{
	const char *first = pp_take_array(input, size, 1);

	return first ? pp_bytes(first, size) : (struct pp_bytes){ .at = "", .overrun = true };
}

static inline void pp_take_into(struct pp_bytes *input, void *to, size_t size)
{
	const char *from = pp_take_array(input, size, 1);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

static inline uint32_t pp_take_u32(struct pp_bytes *input)
{
	uint32_t value;

	pp_take_into(input, &value, sizeof(value));
	return value;
}

static inline uint64_t pp_take_u64(struct pp_bytes *input)
{
	uint64_t value;

	pp_take_into(input, &value, sizeof(value));
	return value;
}

/* A string with its terminator; "" if there is none. */
static inline const char *pp_take_string(struct pp_bytes *input)
{
	return pp_take_array(input, strnlen(input->at, input->left) + 1, 1) ?: "";
}

/* Element @index of an array of 64-bit words whose bounds are already checked. */
static inline uint64_t pp_word_at(const char *words, size_t index)
{
	uint64_t value;

	memcpy(&value, words + index * sizeof(value), sizeof(value));
	return value;
}

#endif
