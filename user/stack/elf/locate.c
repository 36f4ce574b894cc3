// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "stack/elf/locate.h"
#include "stack/elf/vdso.h"

bool pp_written_since(const struct stat *st, uint64_t seen_ns)
{
	/* An archive can date a file in the future, and unlinking it moves its ctime. */
	return seen_ns && MIN(pp_timespec_ns(st->st_mtim), pp_timespec_ns(st->st_ctim)) > seen_ns;
}

static bool same_inode(int fd, const struct stat *st, const struct pp_mapping *mapping)
{
	struct statfs fs;

	if (st->st_ino == mapping->inode)
		return true;
	/* The kernel reports the inode of the layer below, which overlayfs may renumber. */
	return !fstatfs(fd, &fs) && fs.f_type == OVERLAYFS_SUPER_MAGIC &&
	       (mapping->file_size || (uint32_t)st->st_ino == mapping->inode);
}

/* A file that only backs memory, which is where a process puts a copy of its code. */
static bool is_scratch(const struct pp_mapping *mapping)
{
	return g_str_has_prefix(mapping->path, "/memfd:") ||
	       g_str_has_prefix(mapping->path, "/anon_hugepage") ||
	       strstr(mapping->path, "/libhugetlbfs.tmp.");
}

/* A copy of a file's code can start with its headers, build id and all, and then end or be zero. */
static bool is_whole(const struct pp_image *image)
{
	GElf_Shdr names;

	pp_for_each_segment(segment, image) {
		if (segment->p_offset + segment->p_filesz > image->file_size)
			return false;
	}
	return !image->header.e_shnum ||
	       (gelf_getshdr(elf_getscn(image->elf, image->header.e_shstrndx), &names) &&
		names.sh_type == SHT_STRTAB);
}

static bool matches(const struct pp_image *image, const struct pp_mapping *mapping)
{
	struct stat st;

	if (mapping->build_id.size)
		return pp_build_id_equal(&image->build_id, &mapping->build_id);
	return !fstat(image->fd, &st) && !pp_written_since(&st, mapping->seen_ns) &&
	       (!mapping->file_size || mapping->file_size == image->file_size) &&
	       (!mapping->inode || same_inode(image->fd, &st, mapping));
}

static struct pp_image *try_path(const struct pp_mapping *mapping, const struct pp_access *access,
				 const char *path, unsigned int flags)
{
	struct pp_image *image = pp_image_open(pp_access_open(access, path, flags));

	if (image && matches(image, mapping) && (!is_scratch(mapping) || is_whole(image)))
		return image;
	pp_image_free(image);
	return NULL;
}

/* These links outlive the file's name. The first needs CAP_CHECKPOINT_RESTORE. */
static struct pp_image *through_proc(const struct pp_mapping *mapping,
				     const struct pp_access *access)
{
	struct pp_image *image;
	char path[80];

	/* The process may have moved on since, so there must be something to check. */
	if (!access->pid || (!mapping->inode && !mapping->build_id.size))
		return NULL;
	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, access->pid,
		 mapping->start, mapping->start + mapping->len);
	image = try_path(mapping, access, path, PP_OPEN_PROC_LINK);
	snprintf(path, sizeof(path), "/proc/%u/exe", access->pid);
	if (!image && is_scratch(mapping)) {
		g_autofree char *program = g_file_read_link(path, NULL);

		/* The original has the same build id, but the copy may not have its code. */
		if (!program || !g_str_has_prefix(program, mapping->path))
			return NULL;
	}
	return image ?: try_path(mapping, access, path, PP_OPEN_PROC_LINK);
}

static struct pp_image *from_perf_cache(const struct pp_mapping *mapping, const char *name)
{
	g_autofree char *path = NULL;

	if (!mapping->build_id.size)
		return NULL;
	path = pp_build_id_perf_cache(&mapping->build_id, name);
	return try_path(mapping, &(struct pp_access){}, path, 0);
}

static struct pp_image *own_vdso(const struct pp_mapping *mapping, bool live)
{
	struct pp_image *image = pp_vdso_image(mapping->start <= UINT32_MAX);

	if (image && (mapping->build_id.size ? matches(image, mapping) : live))
		return image;
	pp_image_free(image);
	return NULL;
}

struct pp_image *pp_locate(const struct pp_mapping *mapping, const struct pp_access *access)
{
	struct pp_image *image;

	if (!strcmp(mapping->path, PP_VDSO))
		return own_vdso(mapping, access->pid) ?: from_perf_cache(mapping, "vdso");
	if (!pp_is_file_path(mapping->path))
		return NULL;
	if (!access->pid && !mapping->build_id.size && !(mapping->inode && mapping->seen_ns))
		return NULL;
	image = try_path(mapping, access, mapping->path, 0) ?: through_proc(mapping, access);
	if (!image && access->root)
		image = try_path(mapping, access, mapping->path, PP_OPEN_OUR_ROOT);
	return image ?: from_perf_cache(mapping, "elf");
}
