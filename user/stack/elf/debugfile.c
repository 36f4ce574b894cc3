// SPDX-License-Identifier: GPL-2.0-only
#include <lzma.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "stack/elf/debugfile.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define NOBODY 65534
#define MAX_EMBEDDED (64UL << 20)
#define MAX_XZ_MEMORY (96UL << 20)
#define BLOCK_SIZE 65536

/* A debug file proves that it belongs by its build id or, if there is none, by its checksum. */
struct debug_id {
	struct pp_build_id build_id;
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

static struct pp_image *verified(int fd, const struct debug_id *wanted)
{
	struct pp_image *image = pp_image_open(fd);

	if (image &&
	    (wanted->build_id.size ? pp_build_id_equal(&image->build_id, &wanted->build_id) :
				     has_checksum(image, wanted->crc)) &&
	    (image->dwarf_bytes || pp_image_section(image, ".symtab", NULL)))
		return image;
	pp_image_free(image);
	return NULL;
}

/* Looks in the target's root, then in ours. Frees @path. */
static struct pp_image *try_path(const struct pp_access *access, char *path,
				 const struct debug_id *wanted)
{
	struct pp_image *image = verified(pp_access_open(access, path, 0), wanted);

	if (!image && access->root)
		image = verified(pp_access_open(access, path, PP_OPEN_OUR_ROOT), wanted);
	g_free(path);
	return image;
}

static struct pp_image *by_build_id(const struct pp_debug_search *search,
				    const struct debug_id *wanted)
{
	struct pp_build_id_text hex = pp_build_id_hex(&wanted->build_id);
	struct pp_image *image = NULL;
	g_autofree char *name = NULL;
	g_auto(GStrv) extra = NULL;

	if (!wanted->build_id.size)
		return NULL;
	name = g_strdup_printf(".build-id/%.2s/%s.debug", hex.s, hex.s + 2);
	/* These directories are our own user's choice, so they are read with our own rights. */
	extra = g_strsplit(g_getenv("PARPROF_DEBUG_PATH") ?: "", ":", -1);
	for (char **dir = extra; *dir && !image; dir++)
		image = try_path(&(struct pp_access){}, g_build_filename(*dir, name, NULL), wanted);
	return image ?:
		       try_path(search->access, g_build_filename(SYSTEM_DIRECTORY, name, NULL),
				wanted);
}

/* A link is a file name, and then a checksum or a build id. Returns the bytes after the name. */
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
	struct debug_id wanted = { .build_id = binary->build_id };
	const char *name, *after;
	struct pp_image *image;
	size_t rest;

	after = split_link(link, &rest);
	if (!after || rest < sizeof(wanted.crc) || strchr(link->d_buf, '/'))
		return NULL;
	name = link->d_buf;
	memcpy(&wanted.crc, after + rest - sizeof(wanted.crc), sizeof(wanted.crc));
	image = try_path(&rights, g_build_filename(dir, name, NULL), &wanted);
	image = image ?: try_path(&rights, g_build_filename(dir, ".debug", name, NULL), &wanted);
	return image ?:
		       try_path(&rights, g_build_filename(SYSTEM_DIRECTORY, dir, name, NULL),
				&wanted);
}

static struct pp_image *from_server(const struct pp_debug_search *search,
				    const struct debug_id *wanted)
{
	return verified(pp_debuginfod_fetch(search->servers, &wanted->build_id, search->path,
					    search->download),
			wanted);
}

struct pp_image *pp_debugfile_find(const struct pp_debug_search *search,
				   const struct pp_image *binary)
{
	struct debug_id wanted = { .build_id = binary->build_id };
	struct pp_image *image = by_build_id(search, &wanted) ?: by_link(search, binary);

	/* A binary that still has its symbols is most likely the user's own, which no server has. */
	if (image || pp_image_section(binary, ".symtab", NULL))
		return image;
	return from_server(search, &wanted);
}

struct pp_image *pp_debugfile_shared(const struct pp_debug_search *search,
				     const struct pp_image *debug)
{
	const Elf_Data *link = pp_image_data(debug, ".gnu_debugaltlink");
	struct pp_access rights = link_rights(search->access, debug);
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", debug->fd);
	g_autofree char *path = NULL, *dir = NULL;
	struct debug_id wanted = {};
	struct pp_image *image;
	const char *after;
	size_t rest;

	after = split_link(link, &rest);
	if (!after || !rest)
		return NULL;
	wanted.build_id.size = MIN(rest, PP_BUILD_ID_MAX);
	memcpy(wanted.build_id.bytes, after, wanted.build_id.size);
	/* A relative name starts from where the debug file really is. */
	path = g_file_read_link(self, NULL);
	dir = g_path_get_dirname(path && *path == '/' ? path : "/");
	image = by_build_id(search, &wanted);
	image = image ?: try_path(&rights, g_canonicalize_filename(link->d_buf, dir), &wanted);
	return image ?: from_server(search, &wanted);
}

struct pp_image *pp_debugfile_embedded(const struct pp_image *binary)
{
	const Elf_Data *packed = pp_image_data(binary, ".gnu_debugdata");
	uint64_t memory = MAX_XZ_MEMORY;
	size_t consumed = 0, size = 0;
	/* Only the pages that get written cost anything. */
	uint8_t *bytes = packed ? g_try_malloc(MAX_EMBEDDED) : NULL;
	struct pp_image *image = NULL;

	if (bytes &&
	    lzma_stream_buffer_decode(&memory, 0, NULL, packed->d_buf, &consumed, packed->d_size,
				      bytes, &size, MAX_EMBEDDED) == LZMA_OK)
		image = pp_image_from_memory(bytes, size);
	g_free(bytes);
	return image;
}
