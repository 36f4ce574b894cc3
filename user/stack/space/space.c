// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "stack/space/moved.h"
#include "stack/space/space.h"

#define DELETED " (deleted)"
#define ANONYMOUS "//anon"
/* Of all processes together. Only a forged profile comes near. */
#define MAX_MAPPINGS (1 << 20)

static struct pp_ranges *new_maps(void)
{
	return pp_ranges_new(pp_object_ref, pp_object_unref);
}

void pp_space_init(struct pp_address_space *space, const struct pp_machine *machine, uint32_t pid,
		   const struct pp_address_space *parent)
{
	if (parent) {
		pp_access_copy(&space->access, &parent->access);
		space->moved = pp_ranges_copy(parent->moved);
		space->stale = pp_ranges_copy(parent->stale);
		space->program = parent->program;
		space->generated = parent->generated;
	}
	space->machine = machine;
	space->access.pid = machine->live ? pid : 0;
	space->access.inner_pid = pid;
	space->maps = parent ? pp_ranges_share(parent->maps) : new_maps();
}

static void unmap_all(struct pp_address_space *space)
{
	g_clear_pointer(&space->stale, pp_ranges_free);
	g_clear_pointer(&space->moved, pp_ranges_free);
	pp_ranges_free(space->maps);
}

void pp_space_clear(struct pp_address_space *space)
{
	unmap_all(space);
	pp_access_release(&space->access);
}

void pp_space_exec(struct pp_address_space *space)
{
	unmap_all(space);
	space->maps = new_maps();
	space->program = space->generated = 0;
	space->identified = false;
	/* This is where root usually hands over to a user. */
	space->access.has_owner &= space->owner_reported;
}

void pp_space_set_owner(struct pp_address_space *space, uint32_t uid, uint32_t gid)
{
	space->owner_reported = true;
	space->access.has_owner = true;
	space->access.uid = uid;
	space->access.gid = gid;
}

/* A process that has gone by now keeps the root of its parent. */
static void identify(struct pp_address_space *space, const struct pp_mapping *mapping)
{
	struct pp_access *access = &space->access;

	if (!space->identified) {
		pp_access_find_root(access);
		if (!mapping->has_owner || access->root)
			pp_access_identify(access);
		space->identified = true;
	}
	if (mapping->has_owner)
		pp_space_set_owner(space, mapping->uid, mapping->gid);
}

/* Most children never map anything before they exec, so fork leaves the copying to this. */
static void unshare_maps(struct pp_address_space *space)
{
	struct pp_ranges *shared = space->maps;

	if (!pp_ranges_is_shared(shared))
		return;
	space->maps = space->machine->objects->references < MAX_MAPPINGS ? pp_ranges_copy(shared) :
									   new_maps();
	pp_ranges_free(shared);
}

static char *path_of(const struct pp_mapping *mapping)
{
	char *path = g_strdup(mapping->path && *mapping->path ? mapping->path : ANONYMOUS);

	if (g_str_has_suffix(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	return path;
}

/* What the kernel gives as the offset of other memory is its address, or nothing at all. */
static uint64_t origin_of(const struct pp_mapping *mapping, const char *path)
{
	if (path[0] == '[')
		return mapping->start;
	return strcmp(path, ANONYMOUS) ? mapping->start - mapping->pgoff : 0;
}

static struct pp_ranges *moved_of(struct pp_address_space *space)
{
	return space->moved = space->moved ?: pp_moved_new();
}

bool pp_space_is_generated(const struct pp_address_space *space, const struct pp_object *object)
{
	static const char *const kernels[] = { "[vdso]",    "[vsyscall]", "[uprobes]",
					       "[vectors]", "[sigpage]",  NULL };
	const char *path = object->mapping.path;

	/* An import looks for files only when it needs them. */
	if (!space->machine->live)
		return !strcmp(path, ANONYMOUS);
	return !pp_object_is_elf(object) && !g_strv_contains(kernels, path);
}

/* Generated code at @range may be a copy of what it is about to cover. */
static void note_covered_files(struct pp_address_space *space, const struct pp_range *range)
{
	pp_for_each_overlap(old, space->maps, range->start, range->end) {
		struct pp_range covered = *old;

		covered.start = MAX(old->start, range->start);
		covered.end = MIN(old->end, range->end);
		if (pp_object_is_elf(old->value))
			pp_moved_add(moved_of(space), &covered);
	}
}

void pp_space_map(struct pp_address_space *space, const struct pp_mapping *mapping)
{
	g_autofree char *path = path_of(mapping);
	struct pp_range range = { .start = mapping->start, .origin = origin_of(mapping, path) };
	struct pp_mapping file = *mapping;

	if (!mapping->len || __builtin_add_overflow(mapping->start, mapping->len, &range.end))
		return;
	file.path = path;
	identify(space, mapping);
	range.value = pp_object_get(space->machine->objects, &file, &space->access);
	space->program = space->program ?: range.start;
	if (pp_space_is_generated(space, range.value)) {
		space->generated = pp_space_time(space) ?: 1;
		if (space->machine->live)
			note_covered_files(space, &range);
	}
	unshare_maps(space);
	pp_ranges_add(space->maps, &range);
	space->machine->mapped(space, &range);
}

bool pp_space_has_mapped(struct pp_address_space *space, const struct pp_mapping *mapping)
{
	g_autofree char *path = path_of(mapping);
	uint64_t at = mapping->start, origin = origin_of(mapping, path);
	const struct pp_range *range;

	for (; at < mapping->start + mapping->len; at = range->end) {
		const struct pp_mapping *known;

		range = pp_ranges_find(space->maps, at);
		if (!range)
			return false;
		known = &((struct pp_object *)range->value)->mapping;
		if (!pp_is_file_path(path) && !pp_is_file_path(known->path))
			continue;
		/* /proc has the file's present name, as seen from our root. */
		if (range->origin != origin || !(g_str_has_suffix(path, known->path) ||
						 (known->inode && known->inode == mapping->inode)))
			return false;
	}
	return true;
}

void pp_space_map_beside(struct pp_address_space *space, const struct pp_region *region)
{
	g_autofree char *path = path_of(&region->mapping);
	struct pp_region named = *region;
	struct pp_object *object;

	named.mapping.path = path;
	object = pp_object_get(space->machine->objects, &named.mapping, &space->access);
	if (pp_object_is_elf(object))
		pp_moved_add_beside(moved_of(space), object, &named, &space->access);
	pp_object_unref(object);
}

void pp_space_mark_stale(struct pp_address_space *space, uint64_t start, uint64_t end,
			 uint64_t until)
{
	space->stale = space->stale ?: pp_ranges_new(NULL, NULL);
	pp_ranges_add(space->stale, &(struct pp_range){ start, end, .origin = until });
}

static bool is_stale(struct pp_address_space *space, uint64_t addr)
{
	const struct pp_range *range = space->stale ? pp_ranges_find(space->stale, addr) : NULL;

	return range && pp_space_time(space) < range->origin;
}

const struct pp_range *pp_space_find(struct pp_address_space *space, uint64_t addr)
{
	const struct pp_range *range = pp_ranges_find(space->maps, addr);

	if (!range || is_stale(space, addr))
		return NULL;
	if (pp_object_load(range->value, range, &space->access))
		return range;
	return space->moved ?
		       pp_moved_find(space->moved, addr, pp_space_time(space), &space->access) :
		       NULL;
}
