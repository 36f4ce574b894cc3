// SPDX-License-Identifier: GPL-2.0-only
/* Cuts the stream into chunks and epochs, so that each survives the loss of others. */
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/diag.h"
#include "file/argv.h"
#include "file/encode.h"
#include "file/format.h"
#include "file/writer.h"

#define CHUNK_TARGET (1 << 20)
#define CHUNKS_PER_EPOCH 16
#define ZSTD_LEVEL 3

struct pp_writer {
	struct pp_sink sink;
	int fd, error;
	char *name;
	uint64_t bytes;
	uint32_t sequence, epoch, chunks_in_epoch;
	struct pp_encoder *encoder;
	ZSTD_CCtx *zstd;
	struct pp_record start; /* kept, like the live threads, to be said again */
	GHashTable *threads;
};

static int write_all(struct pp_writer *writer, const char *data, size_t size)
{
	while (size && !writer->error) {
		ssize_t done = write(writer->fd, data, size);

		if (done < 0 && errno != EINTR) {
			writer->error = -errno;
			pp_error(
				"cannot write to %s: %m; make room, or choose another place with -o",
				writer->name);
		} else if (done > 0) {
			data += done;
			size -= done;
			writer->bytes += done;
		}
	}
	return writer->error;
}

static int flush(struct pp_writer *writer)
{
	const GString *payload = pp_encoder_payload(writer->encoder);
	struct pp_chunk_header *header;
	g_autofree char *chunk = NULL;
	size_t stored;
	char *data;

	if (!payload->len)
		return writer->error;
	chunk = g_malloc(sizeof(*header) + payload->len);
	header = (struct pp_chunk_header *)chunk;
	data = chunk + sizeof(*header);
	*header = (struct pp_chunk_header){
		.kind = PP_CHUNK_RECORDS,
		.codec = PP_CODEC_ZSTD,
		.flags = htole16(PP_CHUNK_REQUIRED),
		.sequence = htole32(writer->sequence++),
		.epoch = htole32(writer->epoch),
		.size = htole32(payload->len),
	};
	memcpy(header->sync, PP_CHUNK_SYNC, sizeof(header->sync));

	stored = ZSTD_compressCCtx(writer->zstd, data, payload->len, payload->str, payload->len,
				   ZSTD_LEVEL);
	if (ZSTD_isError(stored) || stored * PP_MAX_EXPANSION < payload->len) {
		header->codec = PP_CODEC_STORED;
		stored = payload->len;
		memcpy(data, payload->str, stored);
	}
	header->stored_size = htole32(stored);
	header->payload_crc = htole32(crc32(0, (Bytef *)data, stored));
	header->header_crc =
		htole32(crc32(0, (Bytef *)header, offsetof(struct pp_chunk_header, header_crc)));
	pp_encoder_new_chunk(writer->encoder);
	writer->chunks_in_epoch++;
	return write_all(writer, chunk, sizeof(*header) + stored);
}

int pp_writer_new_epoch(struct pp_writer *writer)
{
	int err = flush(writer);

	pp_encoder_new_epoch(writer->encoder);
	writer->epoch++;
	writer->chunks_in_epoch = 0;
	return err;
}

/* Copies @from with its texts, or frees the texts of @to if @from is NULL. */
static void keep(struct pp_record *to, const struct pp_record *from)
{
	if (from)
		*to = *from;
	for (const struct pp_record_field *field = pp_schema(to->type); field && field->type;
	     field++) {
		char **text = (char **)((char *)to + field->offset);

		if (field->type == PP_FIELD_TEXT && from)
			*text = g_strdup(*text);
		else if (field->type == PP_FIELD_TEXT)
			g_free(*text);
	}
}

static void free_thread(void *record)
{
	keep(record, NULL);
	g_free(record);
}

static int put_start(struct pp_writer *writer, const struct pp_record *record)
{
	struct pp_file_header header = { .version = htole32(PP_FILE_VERSION) };

	memcpy(header.magic, PP_FILE_MAGIC, sizeof(header.magic));
	if (record->start.typed)
		pp_argv_attach(writer->fd, record->time, record->start.typed);
	keep(&writer->start, record);
	pp_encode(writer->encoder, record);
	return write_all(writer, (char *)&header, sizeof(header)) ?: flush(writer);
}

/* Makes the chunk tell on its own which recording and which thread @record is about. */
static void introduce(struct pp_writer *writer, const struct pp_record *record)
{
	void *key = GUINT_TO_POINTER(record->thread);
	struct pp_record *thread;

	if (!pp_encoder_payload(writer->encoder)->len)
		pp_encode(writer->encoder, &writer->start);
	if (record->type == PP_REC_THREAD) {
		thread = g_new(struct pp_record, 1);
		keep(thread, record);
		thread->info.change = PP_THREAD_REPEATED;
		g_hash_table_insert(writer->threads, key, thread);
	} else if (!pp_encoder_mentions(writer->encoder, record->thread)) {
		thread = g_hash_table_lookup(writer->threads, key);
		if (thread)
			pp_encode(writer->encoder, thread);
	}
	if (record->type == PP_REC_EXIT)
		g_hash_table_remove(writer->threads, key);
}

static int put(struct pp_sink *sink, const struct pp_record *record)
{
	struct pp_writer *writer = (struct pp_writer *)sink;

	if (writer->error)
		return writer->error;
	if (record->type == PP_REC_START)
		return put_start(writer, record);
	introduce(writer, record);
	pp_encode(writer->encoder, record);
	if (record->type != PP_REC_CHECKPOINT && record->type != PP_REC_END &&
	    pp_encoder_payload(writer->encoder)->len < CHUNK_TARGET)
		return 0;
	return writer->chunks_in_epoch + 1 < CHUNKS_PER_EPOCH ? flush(writer) :
								pp_writer_new_epoch(writer);
}

struct pp_writer *pp_writer_new(int fd, const char *name)
{
	struct pp_writer *writer = g_new0(struct pp_writer, 1);

	writer->sink.put = put;
	writer->fd = fd;
	writer->name = g_strdup(name);
	writer->encoder = pp_encoder_new();
	writer->zstd = ZSTD_createCCtx();
	writer->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
	return writer;
}

void pp_writer_free(struct pp_writer *writer)
{
	if (!writer)
		return;
	g_hash_table_unref(writer->threads);
	keep(&writer->start, NULL);
	ZSTD_freeCCtx(writer->zstd);
	pp_encoder_free(writer->encoder);
	g_free(writer->name);
	g_free(writer);
}

struct pp_sink *pp_writer_sink(struct pp_writer *writer)
{
	return &writer->sink;
}

uint64_t pp_writer_bytes(const struct pp_writer *writer)
{
	return writer->bytes;
}
