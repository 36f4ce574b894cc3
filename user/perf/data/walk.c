// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the records. Compressed ones hold pieces of a single zstd stream, cut without regard to
 * the records inside it.
 */
#include <zstd.h>

#include "base/progress.h"
#include "perf/data/file.h"

#define BUFFER_SIZE (256 << 10) /* a record has 64 KiB at most */
#define EXPANSION_BASE (64 << 20)
#define EXPANSION_PER_BYTE 2048
#define RECORDS_BASE (1 << 20)
#define RECORDS_PER_BYTE 2
#define PROGRESS_RECORDS 1024

struct record_walk {
	struct pp_perf_file *file;
	struct pp_perf_visitor *visitor;
	struct pp_bytes rest;
	uint64_t nr_records, expanded;
	ZSTD_DCtx *zstd;
	ZSTD_outBuffer buffer; /* begins with the record that is not yet whole */
	bool broken;
};

/* Returns NULL, and takes nothing, unless the next record is all there. */
static const char *take_record(struct record_walk *walk, struct pp_bytes *input)
{
	struct perf_event_header header;

	if (input->left < sizeof(header))
		return NULL;
	header = pp_perf_header(input->at);
	walk->broken |= header.size < sizeof(header);
	if (walk->broken || header.size > input->left)
		return NULL;
	return pp_take_array(input, header.size, 1);
}

static int visit(struct record_walk *walk, const char *record, bool lasting,
		 struct pp_bytes payload)
{
	const struct pp_perf_file *file = walk->file;

	if (++walk->nr_records > RECORDS_BASE + RECORDS_PER_BYTE * file->size)
		return pp_perf_file_invalid(file, "it is over the limit of 2 records a byte");
	if (walk->nr_records % PROGRESS_RECORDS == 0)
		pp_progress(walk->visitor->task, file->records.left - walk->rest.left,
			    file->records.left);
	return walk->visitor->visit(walk->visitor, record, lasting, payload);
}

static int visit_buffer(struct record_walk *walk)
{
	struct pp_bytes input = pp_bytes(walk->buffer.dst, walk->buffer.pos);
	const char *record;
	int err = 0;

	while (!err && (record = take_record(walk, &input)))
		err = visit(walk, record, false, pp_bytes("", 0));
	memmove(walk->buffer.dst, input.at, input.left);
	walk->buffer.pos = input.left;
	return err;
}

static int expand(struct record_walk *walk, struct pp_bytes packed)
{
	ZSTD_inBuffer frame = { packed.at, packed.left, 0 };
	bool filled = true;
	int err = 0;

	if (!walk->zstd) {
		walk->zstd = ZSTD_createDCtx();
		walk->buffer = (ZSTD_outBuffer){ g_malloc(BUFFER_SIZE), BUFFER_SIZE, 0 };
	}
	walk->broken |= packed.overrun;
	while (!err && !walk->broken && (filled || frame.pos < frame.size)) {
		size_t before = walk->buffer.pos;

		walk->broken =
			ZSTD_isError(ZSTD_decompressStream(walk->zstd, &walk->buffer, &frame));
		filled = walk->buffer.pos == walk->buffer.size;
		walk->expanded += walk->buffer.pos - before;
		if (walk->expanded > EXPANSION_BASE + EXPANSION_PER_BYTE * walk->file->size)
			return pp_perf_file_invalid(
				walk->file, "it expands past the limit of 2,048 times its size");
		err = visit_buffer(walk);
	}
	return err;
}

/* Two kinds of record are followed by more bytes than their header counts. */
static int step(struct record_walk *walk, const char *record)
{
	struct perf_event_header header = pp_perf_header(record);
	struct pp_bytes body = pp_bytes(record + sizeof(header), header.size - sizeof(header));
	uint64_t payload = 0;

	switch (header.type) {
	case PP_USER_RECORD_COMPRESSED:
		return expand(walk, body);
	case PP_USER_RECORD_COMPRESSED2:
		return expand(walk, pp_take_part(&body, pp_take_u64(&body)));
	case PP_USER_RECORD_TRACING_DATA:
		payload = pp_take_u32(&body);
		break;
	case PP_USER_RECORD_AUXTRACE:
		payload = pp_take_u64(&body);
		break;
	default:
		break;
	}
	return visit(walk, record, true, pp_take_part(&walk->rest, payload));
}

int pp_perf_file_walk(struct pp_perf_file *file, struct pp_perf_visitor *visitor)
{
	struct record_walk walk = { .file = file, .visitor = visitor, .rest = file->records };
	const char *record;
	int err = 0;

	while (!err && (record = take_record(&walk, &walk.rest)))
		err = step(&walk, record);
	if (walk.broken)
		file->damaged = true;
	else if (walk.rest.left || walk.rest.overrun || walk.buffer.pos)
		file->cut = true;
	ZSTD_freeDCtx(walk.zstd);
	g_free(walk.buffer.dst);
	return err;
}
