// SPDX-License-Identifier: GPL-2.0-only
/* Finds the chunks that are whole. */
#include <endian.h>
#include <errno.h>
#include <glib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "base/diag.h"
#include "base/progress.h"
#include "file/decode.h"
#include "file/format.h"
#include "file/reader.h"

#define BUDGET_BASE (64 << 20)
#define BUDGET_PER_BYTE 256

struct chunk_reader {
	struct pp_sink filter, *sink;
	const char *name;
	struct pp_decoder *decoder;
	ZSTD_DCtx *zstd;
	uint32_t sequence, epoch; /* expected next */
	uint64_t time; /* the latest so far */
	bool started, gap, damaged;
};

static int put_damage(struct chunk_reader *reader)
{
	struct pp_record damage = { .type = PP_REC_DAMAGE, .time = reader->time };

	if (!reader->gap || !reader->started)
		return 0;
	reader->gap = false;
	reader->damaged = true;
	return pp_sink_put(reader->sink, &damage);
}

/* Every chunk repeats START and its threads. The sink needs that only after damage. */
static int filter_put(struct pp_sink *filter, const struct pp_record *record)
{
	struct chunk_reader *reader = (struct chunk_reader *)filter;
	bool repeated = record->type == PP_REC_THREAD && record->info.change == PP_THREAD_REPEATED;
	int err = 0;

	reader->time = MAX(reader->time, record->time);
	if (record->type == PP_REC_START) {
		if (!reader->started)
			err = pp_sink_put(reader->sink, record);
		reader->started = true;
		return err ?: put_damage(reader);
	}
	if (!reader->started) {
		reader->gap = true;
		return 0;
	}
	err = put_damage(reader);
	if (err || (repeated && !reader->damaged))
		return err;
	return pp_sink_put(reader->sink, record);
}

static int refuse(const struct chunk_reader *reader, const char *fault)
{
	pp_error("%s is not a valid recording: %s. parprof writes no such file; record again",
		 reader->name, fault);
	return -EBADMSG;
}

static int read_chunk(struct chunk_reader *reader, const struct pp_chunk_header *header,
		      const char *data)
{
	size_t stored = le32toh(header->stored_size), size = le32toh(header->size);
	g_autofree char *expanded = NULL;
	const char *fault;
	int err;

	reader->gap |= le32toh(header->sequence) != reader->sequence;
	reader->sequence = le32toh(header->sequence) + 1;
	if (header->kind != PP_CHUNK_RECORDS || header->codec > PP_CODEC_ZSTD) {
		if (!(le16toh(header->flags) & PP_CHUNK_REQUIRED))
			return 0;
		pp_error("%s needs a newer parprof: it has a required chunk of kind %u, codec %u",
			 reader->name, header->kind, header->codec);
		return -ENOTSUP;
	}
	if (size > PP_MAX_CHUNK)
		return refuse(reader, "a chunk is over the limit of 16 MiB");
	if (size > stored * PP_MAX_EXPANSION)
		return refuse(reader, "a chunk expands past the limit of 64 times its size");
	if (header->codec == PP_CODEC_ZSTD) {
		expanded = g_malloc(size + 1);
		stored = ZSTD_decompressDCtx(reader->zstd, expanded, size, data, stored);
		data = expanded;
	}
	if (stored != size)
		return refuse(reader, "a chunk does not have the size that it claims");
	if (le32toh(header->epoch) != reader->epoch)
		pp_decoder_new_epoch(reader->decoder);
	reader->epoch = le32toh(header->epoch);
	err = pp_decode(reader->decoder, data, size, &reader->filter, &fault);
	return fault ? refuse(reader, fault) : err;
}

static bool crc_matches(const void *data, size_t size, uint32_t crc)
{
	return crc32_z(0, data, size) == le32toh(crc);
}

static int read_chunks(struct chunk_reader *reader, const char *at, size_t size)
{
	const char *end = at + size;
	struct pp_chunk_header header;
	int err = 0;

	while (!err && (at = memmem(at, end - at, PP_CHUNK_SYNC, PP_MARK_SIZE)) &&
	       (size_t)(end - at) >= sizeof(header)) {
		size_t stored;

		pp_progress("reading", size - (end - at), size);
		memcpy(&header, at, sizeof(header));
		if (!crc_matches(&header, offsetof(struct pp_chunk_header, header_crc),
				 header.header_crc)) {
			at++;
			continue;
		}
		at += sizeof(header);
		stored = le32toh(header.stored_size);
		if (stored > (size_t)(end - at))
			break;
		/* A chunk that is passed over shows as a gap in the sequence. */
		if (crc_matches(at, stored, header.payload_crc))
			err = read_chunk(reader, &header, at);
		at += stored;
	}
	return err;
}

bool pp_is_recording(const void *data, size_t size)
{
	const char *first_chunk = (const char *)data + sizeof(struct pp_file_header);

	if (size && !memcmp(data, PP_FILE_MAGIC, MIN(size, PP_MARK_SIZE)))
		return true;
	/* The magic may be what is damaged. */
	return size >= sizeof(struct pp_file_header) + PP_MARK_SIZE &&
	       !memcmp(first_chunk, PP_CHUNK_SYNC, PP_MARK_SIZE);
}

int pp_read_recording(const void *data, size_t size, const char *name, struct pp_stacks *stacks,
		      struct pp_sink *sink)
{
	struct chunk_reader reader = { .filter.put = filter_put, .sink = sink, .name = name };
	struct pp_file_header header = {};
	int err;

	memcpy(&header, data, MIN(size, sizeof(header)));
	reader.gap = memcmp(header.magic, PP_FILE_MAGIC, PP_MARK_SIZE) != 0;
	if (!reader.gap && le32toh(header.version) > PP_FILE_VERSION) {
		pp_error(
			"%s has format version %u, and this parprof reads up to %u; use a newer one",
			name, le32toh(header.version), PP_FILE_VERSION);
		return -ENOTSUP;
	}
	reader.decoder = pp_decoder_new(stacks, BUDGET_BASE + BUDGET_PER_BYTE * size);
	reader.zstd = ZSTD_createDCtx();
	err = read_chunks(&reader, data, size);
	ZSTD_freeDCtx(reader.zstd);
	pp_decoder_free(reader.decoder);
	if (!err && !reader.started) {
		pp_error(
			"%s has no whole chunk: it was cut short or damaged at its start; record again",
			name);
		return -ENODATA;
	}
	return err;
}
