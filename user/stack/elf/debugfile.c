// SPDX-License-Identifier: GPL-2.0-only
#include <lzma.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "stack/elf/buildid.h"
#include "stack/elf/debugfile.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define NOBODY 65534
#define MAX_EMBEDDED (64UL << 20)
#define MAX_XZ_MEMORY (96UL << 20)
#define BLOCK_SIZE 65536

/* A debug file proves that it belongs by its build id or, if there is none, by its checksum. */
struct proof {
	struct pp_build_id id;
	uint32_t crc;
};

static bool has_checksum(const struct pp_image *image, uint32_t expected)
{
	Bytef block[BLOCK_SIZE];
	uLong crc = 0;
	ssize_t got;

	if (image->file_size > PP_IMAGE_LIMIT)
		return false;
	for (uint64_t at = 0; at < image->file_size; at += got) {
		got = pread(image->fd, block, BLOCK_SIZE, at);
		if (got <= 0)
			return false;
		crc = crc32(crc, block, got);
	}
	return crc == expected;
}

static struct pp_image *verified(int fd, const struct proof *proof)
{
	struct pp_image *image = pp_image_open(fd);

	if (image &&
	    (proof->id.size ? pp_build_id_equal(&image->build_id, &proof->id) :
			      has_checksum(image, proof->crc)) &&
	    (image->dwarf_bytes || pp_image_section(image, ".symtab", NULL)))
		return image;
	pp_image_free(image);
	return NULL;
}

/* Looks in the target's root, then in ours. Frees @path. */
static struct pp_image *try_path(const struct pp_access *access, char *path,
				 const struct proof *proof)
{
	struct pp_image *image = verified(pp_access_open(access, path, 0), proof);

	if (!image && access->root)
		image = verified(pp_access_open(access, path, PP_OPEN_OUR_ROOT), proof);
	g_free(path);
	return image;
}

static struct pp_image *by_build_id(const struct pp_debug_search *search, const struct proof *proof)
{
	struct pp_build_id_text hex = pp_build_id_hex(&proof->id);
	struct pp_image *image = NULL;
	g_autofree char *name = NULL;
	g_auto(GStrv) extra = NULL;

	if (!proof->id.size)
		return NULL;
	name = g_strdup_printf(".build-id/%.2s/%s.debug", hex.s, hex.s + 2);
	/* These directories are our own user's choice, so they are read with our own rights. */
	extra = g_strsplit(g_getenv("PARPROF_DEBUG_PATH") ?: "", ":", -1);
	for (char **dir = extra; *dir && !image; dir++)
		image = try_path(&(struct pp_access){}, g_build_filename(*dir, name, NULL), proof);
	return image ?:
		       try_path(search->access, g_build_filename(SYSTEM_DIRECTORY, name, NULL),
				proof);
}

/* Both kinds of link are a file name and then a proof. Returns the bytes after the name. */
static const char *split_link(const Elf_Data *link, size_t *rest)
{
	const char *end = link ? memchr(link->d_buf, '\0', MIN(link->d_size, PATH_MAX)) : NULL;

	if (!end)
		return NULL;
	*rest = (const char *)link->d_buf + link->d_size - (end + 1);
	return end + 1;
}

/*
 * A process can be gone before we learn whose it was. Its links were chosen by the binary's owner,
 * but if that is root, anybody may have run it.
 */
static struct pp_access link_rights(const struct pp_access *access, const struct pp_image *image)
{
	struct pp_access rights = *access;
	struct stat st = {};

	if (rights.has_owner)
		return rights;
	if (fstat(image->fd, &st) || (access->pid && !st.st_uid))
		st.st_uid = st.st_gid = NOBODY;
	rights.has_owner = true;
	rights.uid = st.st_uid;
	rights.gid = st.st_gid;
	return rights;
}

static struct pp_image *by_link(const struct pp_debug_search *search, const struct pp_image *binary)
{
	const Elf_Data *link = pp_image_data(binary, ".gnu_debuglink");
	struct pp_access rights = link_rights(search->access, binary);
	g_autofree char *dir = g_path_get_dirname(search->path);
	struct proof proof = { .id = binary->build_id };
	const char *name, *after;
	struct pp_image *image;
	size_t rest;

	after = split_link(link, &rest);
	if (!after || rest < sizeof(proof.crc) || strchr(link->d_buf, '/'))
		return NULL;
	name = link->d_buf;
	memcpy(&proof.crc, after + rest - sizeof(proof.crc), sizeof(proof.crc));
	image = try_path(&rights, g_build_filename(dir, name, NULL), &proof);
	image = image ?: try_path(&rights, g_build_filename(dir, ".debug", name, NULL), &proof);
	return image ?:
		       try_path(&rights, g_build_filename(SYSTEM_DIRECTORY, dir, name, NULL),
				&proof);
}

static struct pp_image *from_server(const struct pp_debug_search *search, const struct proof *proof)
{
	return verified(
		pp_debuginfod_fetch(search->servers, &proof->id, search->path, search->download),
		proof);
}

struct pp_image *pp_debugfile_find(const struct pp_debug_search *search,
				   const struct pp_image *binary)
{
	struct proof proof = { .id = binary->build_id };
	struct pp_image *image = by_build_id(search, &proof) ?: by_link(search, binary);

	/* A binary that still has its symbols is most likely the user's own, which no server has. */
	if (image || pp_image_section(binary, ".symtab", NULL))
		return image;
	return from_server(search, &proof);
}

struct pp_image *pp_debugfile_shared(const struct pp_debug_search *search,
				     const struct pp_image *debug)
{
	const Elf_Data *link = pp_image_data(debug, ".gnu_debugaltlink");
	struct pp_access rights = link_rights(search->access, debug);
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", debug->fd);
	g_autofree char *path = NULL, *dir = NULL;
	struct proof proof = {};
	struct pp_image *image;
	const char *after;
	size_t rest;

	after = split_link(link, &rest);
	if (!after || !rest)
		return NULL;
	proof.id.size = MIN(rest, PP_BUILD_ID_MAX);
	memcpy(proof.id.bytes, after, proof.id.size);
	/* A relative name starts from where the debug file really is. */
	path = g_file_read_link(self, NULL);
	dir = g_path_get_dirname(path && *path == '/' ? path : "/");
	image = by_build_id(search, &proof);
	image = image ?: try_path(&rights, g_canonicalize_filename(link->d_buf, dir), &proof);
	return image ?: from_server(search, &proof);
}

struct pp_image *pp_debugfile_embedded(const struct pp_image *binary)
{
	const Elf_Data *packed = pp_image_data(binary, ".gnu_debugdata");
	uint64_t memory = MAX_XZ_MEMORY;
	size_t consumed = 0, size = 0;
	struct pp_image *image = NULL;
	uint8_t *bytes;

	if (!packed)
		return NULL;
	/* Only the pages that get written cost anything. */
	bytes = g_try_malloc(MAX_EMBEDDED);
	if (bytes &&
	    lzma_stream_buffer_decode(&memory, 0, NULL, packed->d_buf, &consumed, packed->d_size,
				      bytes, &size, MAX_EMBEDDED) == LZMA_OK)
		image = pp_image_from_memory(bytes, size);
	g_free(bytes);
	return image;
}
