/* SPDX-License-Identifier: GPL-2.0-only */
/* The layout on disk, for the reader and the writer alone. docs/format.md is the specification. */
#ifndef PP_FILE_FORMAT_H
#define PP_FILE_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#include "file/records.h"

#define PP_FILE_MAGIC "PARPROF\n"
#define PP_FILE_VERSION 1
#define PP_CHUNK_SYNC "\x89ppchunk"
#define PP_MARK_SIZE 8

#define PP_MAX_CHUNK (16 << 20)
#define PP_MAX_EXPANSION 64
#define PP_MAX_STRING 65535

/* All numbers in headers are little-endian. */
struct pp_file_header {
	char magic[PP_MARK_SIZE];
	uint32_t version;
	uint32_t reserved;
};

#define PP_CHUNK_RECORDS 1
#define PP_CHUNK_REQUIRED 1

enum pp_codec {
	PP_CODEC_STORED,
	PP_CODEC_ZSTD,
};

struct pp_chunk_header {
	char sync[PP_MARK_SIZE];
	uint8_t kind;
	uint8_t codec;
	uint16_t flags;
	uint32_t sequence;
	uint32_t epoch;
	uint32_t stored_size;
	uint32_t size;
	uint32_t payload_crc;
	uint32_t header_crc; /* of the fields above */
};

/* These share a number space with enum pp_record_type. */
enum pp_definition {
	PP_DEF_STRING = 64,
	PP_DEF_FRAME,
	PP_DEF_STACKS,
};

enum pp_field_type {
	PP_FIELD_END,
	PP_FIELD_U32,
	PP_FIELD_U64,
	PP_FIELD_PAST, /* a time, stored as its distance from the record's */
	PP_FIELD_STALL,
	PP_FIELD_CLOCKS,
	PP_FIELD_TEXT, /* a string in place */
	PP_FIELD_STRING, /* a string by id */
	PP_FIELD_STACK,
	PP_FIELD_VALUES,
	PP_FIELD_LEVELS,
	PP_FIELD_LOG,
};

struct pp_record_field {
	enum pp_field_type type;
	uint32_t offset; /* in struct pp_record */
	uint32_t max; /* of a U32, or 0 for any */
};

/* The fields of a record type in their stored order, or NULL if the type is not stored. */
const struct pp_record_field *pp_schema(uint64_t type);

#define PP_NR_CLOCKS (sizeof(struct pp_clocks) / sizeof(uint64_t))

#endif
