// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diag.h"
#include "stack/maps/locate.h"
#include "stack/maps/object.h"

#define MAX_IDLE_OBJECTS 256
#define MAX_IDLE_BYTES (32UL << 20)
#define MAX_PINNED 1024
#define MAX_OPEN_CODE 128

struct pp_objects {
	bool live;
	GHashTable *newest; /* by mapping: the object that a new mapping of a file may share */
	GHashTable *loaded;
	GQueue idle; /* least recently used first */
	GQueue open; /* those in use whose code is open, oldest first */
	size_t bytes, idle_bytes, references;
	unsigned int nr_pinned, max_pinned, max_open;
	struct pp_debuginfod *servers;
};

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

static void destroy(struct pp_object *object)
{
	struct pp_objects *cache = object->cache;

	if (g_hash_table_lookup(cache->newest, &object->mapping) == object)
		g_hash_table_remove(cache->newest, &object->mapping);
	g_hash_table_remove(cache->loaded, object);
	cache->bytes -= object->binary ? object->binary->bytes : 0;
	close_code(object);
	pp_sites_free(object->sites);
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
	pp_debuginfod_free(cache->servers);
	g_hash_table_unref(cache->loaded);
	g_hash_table_unref(cache->newest);
	g_free(cache);
}

size_t pp_objects_references(const struct pp_objects *cache)
{
	return cache->references;
}

struct pp_debuginfod *pp_objects_servers(const struct pp_objects *cache)
{
	return cache->servers;
}

void pp_objects_forget_sites(struct pp_objects *cache)
{
	GHashTableIter iter;
	gpointer key;

	g_hash_table_iter_init(&iter, cache->loaded);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		struct pp_object *object = key;

		g_clear_pointer(&object->sites, pp_sites_free);
		pp_binary_forget(object->binary);
	}
}

static void get(void *value)
{
	struct pp_object *object = value;

	object->cache->references++;
	if (object->refs++)
		return;
	g_queue_unlink(&object->cache->idle, &object->link);
	object->cache->idle_bytes -= object->binary->bytes;
}

static void put(void *value)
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

const struct pp_range_ops pp_object_ops = { get, put };

static bool same_contents(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* The quick test of whether a new mapping is of the file that @object already has. */
static bool still_current(const struct pp_object *object, const struct pp_access *access)
{
	const struct pp_mapping *mapping = &object->mapping;
	struct stat st;

	if (!object->cache->live || mapping->path[0] != '/' || mapping->path[1] == '/')
		return true;
	if (!object->pinned && !object->binary)
		return false;
	return mapping->build_id.size ||
	       (!access->root && !lstat(mapping->path, &st) && same_contents(&st, &object->stat));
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
		goto share;
	if (cache->live)
		image = pp_locate(mapping, access);
	if (image)
		fstat(image->fd, &st);
	/* While we hold a deleted file open, no other can get its inode number. */
	if (object && (image ? same_contents(&st, &object->stat) : object->pinned != NULL)) {
		pp_image_free(image);
		goto share;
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

share:
	get(object);
	return object;
}

static struct pp_image *take_image(struct pp_object *object, const struct pp_range *range,
				   const struct pp_access *access)
{
	struct pp_mapping mapping = object->mapping;
	struct pp_image *image = unpin(object);
	struct stat st;

	if (image && !fstat(image->fd, &st) && same_contents(&st, &object->stat))
		return image;
	/* It was written to in place, so only the same build will do. */
	if (image) {
		mapping.build_id = image->build_id;
		pp_image_free(image);
		if (!mapping.build_id.size)
			return NULL;
	}
	mapping.start = range->start;
	mapping.len = range->end - range->start;
	image = pp_locate(&mapping, access);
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

	object->binary =
		pp_binary_load(image, &search, PP_IMAGE_LIMIT - MIN(in_use, PP_IMAGE_LIMIT));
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
	struct stat st;
	bool possible = pp_download_succeeded(g_steal_pointer(&object->download)) && image &&
			!fstat(image->fd, &st) && same_contents(&st, &object->stat);

	if (possible) {
		g_clear_pointer(&object->sites, pp_sites_free);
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
	struct pp_mapping mapping = object->mapping;
	struct pp_image *image;
	struct stat st;

	if (object->binary->code->fd >= 0 || object->code_lost)
		return;
	mapping.build_id = object->binary->image->build_id;
	mapping.start = range->start;
	mapping.len = range->end - range->start;
	image = pp_locate(&mapping, access);
	object->code_lost =
		!image || (!mapping.build_id.size &&
			   (fstat(image->fd, &st) || !same_contents(&st, &object->stat)));
	if (!object->code_lost) {
		pp_code_open(object->binary->code, image);
		note_open_code(object);
	}
	pp_image_free(image);
}
