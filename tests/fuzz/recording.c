// SPDX-License-Identifier: GPL-2.0-only
/*
 * A recording through the reader and the model. Checksums would stop nearly every
 * mutation, so an input that is not a whole file becomes the payload of a good chunk.
 */
#include <glib.h>
#include <zlib.h>

#include "file/format.h"
#include "file/reader.h"
#include "model/load/loader.h"
#include "model/profile.h"

#define MEMORY_LIMIT (64 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void wrap(GByteArray *file, const uint8_t *payload, size_t size)
{
	struct pp_file_header header = { PP_FILE_MAGIC, .version = PP_FILE_VERSION };
	struct pp_chunk_header chunk = {
		.sync = PP_CHUNK_SYNC,
		.kind = PP_CHUNK_RECORDS,
		.stored_size = size,
		.size = size,
		.payload_crc = crc32(0, payload, size),
	};

	chunk.header_crc = crc32(0, (Bytef *)&chunk, offsetof(typeof(chunk), header_crc));
	g_byte_array_append(file, (void *)&header, sizeof(header));
	g_byte_array_append(file, (void *)&chunk, sizeof(chunk));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GByteArray) file = g_byte_array_new();
	struct pp_loader *loader = pp_loader_new(MEMORY_LIMIT);
	g_autofree void *exact = NULL;

	if (!pp_is_recording(data, size))
		wrap(file, data, size);
	g_byte_array_append(file, data, size);
	exact = g_memdup2(file->data, file->len);
	if (pp_read_recording(exact, file->len, "input", pp_loader_stacks(loader),
			      pp_loader_sink(loader)))
		pp_loader_abandon(loader);
	else
		pp_profile_free(pp_profile_new(pp_loader_finish(loader)));
	return 0;
}
