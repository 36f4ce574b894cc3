// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "stack/elf/locate.h"
#include "stack/maps/version.h"
#include "stack/space/object.h"

#define MAX_IDLE_OBJECTS 256
#define MAX_IDLE_BYTES (32UL << 20)
#define MAX_PINNED 1024
#define MAX_OPEN_CODE 128

static guint mapping_hash(gconstpointer key)
{
	const struct pp_mapping *mapping = key;

	return g_str_hash(mapping->path) ^ mapping->inode ^ mapping->build_id.bytes[0];
}

static gboolean same_file(gconstpointer left, gconstpointer right)
{
	const struct pp_mapping *a = left, *b = right;

	return a->inode == b->inode && a->file_size == b->file_size && !strcmp(a->path, b->path) &&
	       (a->build_id.size ? pp_build_id_equal(&a->build_id, &b->build_id) :
				   !b->build_id.size) &&
	       (a->start > UINT32_MAX) == (b->start > UINT32_MAX); /* which vDSO it is */
}

struct pp_objects *pp_objects_new(bool live)
{
	struct pp_objects *cache = g_new0(struct pp_objects, 1);
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	cache->live = live;
	cache->max_pinned = live ? MIN(files.rlim_cur / 4, MAX_PINNED) : 0;
	cache->max_open = CLAMP(files.rlim_cur / 16, 1, MAX_OPEN_CODE);
	cache->newest = g_hash_table_new(mapping_hash, same_file);
	cache->loaded = g_hash_table_new(NULL, NULL);
	cache->servers = pp_debuginfod_new(!live);
	return cache;
}

void pp_objects_preload(struct pp_objects *cache)
{
	struct pp_debug_search search = { .access = &(struct pp_access){} };
	struct pp_image *image, *debug;
	Dl_info library;

	if (!dladdr(gnu_get_libc_version(), &library))
		return;
	search.path = library.dli_fname;
	image = pp_image_open(open(search.path, O_RDONLY | O_CLOEXEC));
	debug = image ? pp_debugfile_find(&search, image) : NULL;
	if (debug && !fstat(image->fd, &cache->libc_stat))
		cache->libc = pp_binary_load(g_steal_pointer(&image), &search, PP_IMAGE_LIMIT);
	pp_image_free(debug);
	pp_image_free(image);
}

static struct pp_image *unpin(struct pp_object *object)
{
	object->cache->nr_pinned -= object->pinned != NULL;
	return g_steal_pointer(&object->pinned);
}

static void close_code(struct pp_object *object)
{
	if (object->binary && g_queue_remove(&object->cache->open, object))
		pp_code_close(object->binary->code);
	object->code_lost = false;
}

static void note_open_code(struct pp_object *object)
{
	GQueue *open = &object->cache->open;

	if (object->binary->code->fd < 0)
		return;
	if (open->length == object->cache->max_open)
		close_code(g_queue_peek_head(open));
	g_queue_push_tail(open, object);
}

static void forget_sites(struct pp_object *object)
{
	g_clear_pointer(&object->sites.by_key, g_hash_table_unref);
	g_clear_pointer(&object->sites.names, g_hash_table_unref);
	object->sites.generation = 0;
}

static void destroy(struct pp_object *object)
{
	struct pp_objects *cache = object->cache;

	if (g_hash_table_lookup(cache->newest, &object->mapping) == object)
		g_hash_table_remove(cache->newest, &object->mapping);
	g_hash_table_remove(cache->loaded, object);
	cache->bytes -= object->binary ? object->binary->bytes : 0;
	close_code(object);
	forget_sites(object);
	pp_binary_free(object->binary);
	pp_image_free(unpin(object));
	pp_access_release(&object->access);
	g_free((char *)object->mapping.path);
	g_free(object);
}

static void evict_oldest(struct pp_objects *cache)
{
	struct pp_object *object = g_queue_pop_head_link(&cache->idle)->data;

	cache->idle_bytes -= object->binary->bytes;
	destroy(object);
}

/* The largest does not count: a huge program that runs often is the costliest to read again. */
static bool is_overfull(const struct pp_objects *cache)
{
	size_t largest = 0;

	if (cache->idle_bytes > MAX_IDLE_BYTES) {
		for (const GList *link = cache->idle.head; link; link = link->next)
			largest = MAX(largest, ((struct pp_object *)link->data)->binary->bytes);
	}
	return cache->idle.length > MAX_IDLE_OBJECTS ||
	       cache->idle_bytes - largest > MAX_IDLE_BYTES;
}

void pp_objects_free(struct pp_objects *cache)
{
	while (cache->idle.head)
		evict_oldest(cache);
	pp_binary_free(cache->libc);
	pp_debuginfod_free(cache->servers);
	g_hash_table_unref(cache->loaded);
	g_hash_table_unref(cache->newest);
	g_free(cache);
}

void pp_objects_forget_sites(struct pp_objects *cache)
{
	GHashTableIter iter;
	gpointer key;

	g_hash_table_iter_init(&iter, cache->loaded);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		struct pp_object *object = key;

		forget_sites(object);
		pp_binary_forget(object->binary);
	}
	cache->nr_sites = 0;
}

void *pp_object_ref(void *value)
{
	struct pp_object *object = value;

	object->cache->references++;
	if (!object->refs++) {
		g_queue_unlink(&object->cache->idle, &object->link);
		object->cache->idle_bytes -= object->binary->bytes;
	}
	return object;
}

void pp_object_unref(void *value)
{
	struct pp_object *object = value;
	struct pp_objects *cache = object->cache;

	cache->references--;
	if (--object->refs)
		return;
	/* An open file would keep its disk space in use and its file system from being unmounted. */
	if (!object->binary) {
		destroy(object);
		return;
	}
	close_code(object);
	g_queue_push_tail_link(&cache->idle, &object->link);
	cache->idle_bytes += object->binary->bytes;
	while (is_overfull(cache))
		evict_oldest(cache);
}

/* Whether @image, which may be NULL, is the file that @object was found to have, unchanged. */
static bool is_same_version(const struct pp_object *object, const struct pp_image *image)
{
	struct stat st;

	return image && !fstat(image->fd, &st) && pp_same_version(&st, &object->stat);
}

/* The quick test of whether a new mapping is of the file that @object already has. */
static bool still_current(const struct pp_object *object, const struct pp_access *access)
{
	const struct pp_mapping *mapping = &object->mapping;
	struct stat st;

	if (!object->cache->live || !pp_is_file_path(mapping->path))
		return true;
	if (!object->pinned && !object->binary)
		return false;
	return mapping->build_id.size ||
	       (!access->root && !lstat(mapping->path, &st) && pp_same_version(&st, &object->stat));
}

struct pp_object *pp_object_get(struct pp_objects *cache, const struct pp_mapping *mapping,
				const struct pp_access *access)
{
	struct pp_object *object = g_hash_table_lookup(cache->newest, mapping);
	struct pp_image *image = NULL;
	struct stat st = {};

	if (object && !mapping->build_id.size && pp_written_since(&object->stat, mapping->seen_ns))
		object = NULL;
	if (object && still_current(object, access))
		return pp_object_ref(object);
	if (cache->live)
		image = pp_locate(mapping, access);
	if (image)
		fstat(image->fd, &st);
	/* While we hold a deleted file open, no other can get its inode number. */
	if (object && (image ? pp_same_version(&st, &object->stat) : object->pinned != NULL)) {
		pp_image_free(image);
		return pp_object_ref(object);
	}

	object = g_new0(struct pp_object, 1);
	object->cache = cache;
	object->refs = 1;
	cache->references++;
	object->link.data = object;
	object->mapping = *mapping;
	object->mapping.path = g_strdup(mapping->path);
	object->build_id = pp_build_id_hex(&mapping->build_id);
	object->stat = st;
	if (image && cache->nr_pinned < cache->max_pinned) {
		object->pinned = image;
		cache->nr_pinned++;
	} else {
		pp_image_free(image);
	}
	g_hash_table_replace(cache->newest, &object->mapping, object);
	return object;
}

static struct pp_image *locate_again(const struct pp_object *object, struct pp_build_id id,
				     const struct pp_range *range, const struct pp_access *access)
{
	struct pp_mapping mapping = object->mapping;

	mapping.build_id = id;
	mapping.start = range->start;
	mapping.len = range->end - range->start;
	return pp_locate(&mapping, access);
}

static struct pp_image *take_image(struct pp_object *object, const struct pp_range *range,
				   const struct pp_access *access)
{
	struct pp_build_id id = object->mapping.build_id;
	struct pp_image *image = unpin(object);

	if (is_same_version(object, image))
		return image;
	/* It was written to in place, so only the same build will do. */
	if (image) {
		id = image->build_id;
		pp_image_free(image);
		if (!id.size)
			return NULL;
	}
	image = locate_again(object, id, range, access);
	if (image)
		fstat(image->fd, &object->stat);
	return image;
}

static void read_binary(struct pp_object *object, struct pp_image *image,
			const struct pp_access *access)
{
	struct pp_objects *cache = object->cache;
	struct pp_debug_search search = { object->mapping.path, access, cache->servers,
					  &object->download };
	size_t in_use = cache->bytes - cache->idle_bytes;
	int fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0);

	if (cache->libc && pp_same_version(&object->stat, &cache->libc_stat)) {
		object->binary = g_steal_pointer(&cache->libc);
		pp_image_free(image);
	} else {
		object->binary = pp_binary_load(image, &search, pp_less(PP_IMAGE_LIMIT, in_use));
	}
	cache->bytes += object->binary->bytes;
	note_open_code(object);
	if (object->download) {
		object->pinned = pp_image_open(fd);
		cache->nr_pinned += object->pinned != NULL;
	} else if (fd >= 0) {
		close(fd);
	}
}

struct pp_binary *pp_object_load(struct pp_object *object, const struct pp_range *range,
				 const struct pp_access *access)
{
	struct pp_image *image;

	if (object->loaded)
		return object->binary;
	object->loaded = true;
	image = take_image(object, range, access);
	if (!image) {
		pp_debug("no symbols: '%s' is gone, changed, unreadable or not ELF",
			 object->mapping.path);
		return NULL;
	}
	object->build_id = pp_build_id_hex(&image->build_id);
	read_binary(object, image, access);
	if (object->download)
		pp_access_copy(&object->access, access);
	g_hash_table_add(object->cache->loaded, object);
	return object->binary;
}

bool pp_object_reload(struct pp_object *object)
{
	struct pp_image *image = unpin(object);
	bool possible = object->download->path && is_same_version(object, image);

	object->download = NULL;
	if (possible) {
		forget_sites(object);
		close_code(object);
		object->cache->bytes -= object->binary->bytes;
		pp_binary_free(object->binary);
		read_binary(object, image, &object->access);
	} else {
		pp_image_free(image);
	}
	if (!object->download)
		pp_access_release(&object->access);
	return possible;
}

bool pp_object_is_elf(const struct pp_object *object)
{
	return object->stat.st_mode;
}

void pp_object_open_code(struct pp_object *object, const struct pp_range *range,
			 const struct pp_access *access)
{
	const struct pp_build_id *id = &object->binary->image->build_id;
	struct pp_image *image;

	if (object->binary->code->fd >= 0 || object->code_lost)
		return;
	image = locate_again(object, *id, range, access);
	object->code_lost = id->size ? !image : !is_same_version(object, image);
	if (!object->code_lost) {
		pp_code_open(object->binary->code, image);
		note_open_code(object);
	}
	pp_image_free(image);
}
