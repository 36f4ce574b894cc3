// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "stack/maps/moved.h"
#include "stack/inside.h"
#include "stack/scan.h"

#define DELETED " (deleted)"
#define ANONYMOUS "//anon"
/* Of all processes together. Only a forged profile comes near. */
#define MAX_MAPPINGS (1 << 20)

struct pp_process *pp_process_new(struct pp_resolver *resolver, uint32_t pid, uint64_t started,
				  const struct pp_process *parent)
{
	struct pp_process *process = g_new0(struct pp_process, 1);

	process->resolver = resolver;
	process->followed = started;
	process->synced = pp_resolver_time(resolver);
	if (parent) {
		pp_access_copy(&process->access, &parent->access);
		process->moved = parent->moved ? pp_ranges_copy(parent->moved) : NULL;
		process->program = parent->program;
		process->generated = parent->generated;
		pp_scan_inherit(process, parent);
	}
	process->access.pid = resolver->live ? pid : 0;
	process->access.inner_pid = pid;
	process->maps = parent ? pp_ranges_share(parent->maps) : pp_ranges_new(&pp_object_ops);
	process->jit = pp_jit_new(resolver->watcher, &process->access, started,
				  process->generated ? parent->jit : NULL);
	return process;
}

static void end_program(struct pp_process *process)
{
	pp_jit_end(process->jit, process->resolver->time);
	pp_scan_forget(process);
	g_clear_pointer(&process->moved, pp_ranges_free);
	pp_ranges_free(process->maps);
}

void pp_process_free(struct pp_process *process)
{
	end_program(process);
	pp_access_release(&process->access);
	g_free(process);
}

void pp_process_exec(struct pp_process *process)
{
	struct pp_resolver *resolver = process->resolver;

	end_program(process);
	process->maps = pp_ranges_new(&pp_object_ops);
	process->jit = pp_jit_new(resolver->watcher, &process->access, resolver->time, NULL);
	process->program = process->generated = 0;
	process->synced = pp_resolver_time(resolver);
	process->followed = true;
	process->identified = false;
	/* This is where root usually hands over to a user. */
	process->access.has_owner &= process->owner_reported;
}

void pp_process_set_owner(struct pp_process *process, uint32_t uid, uint32_t gid)
{
	process->owner_reported = true;
	process->access.has_owner = true;
	process->access.uid = uid;
	process->access.gid = gid;
}

/* A process that has gone by now keeps the root of its parent. */
static void identify(struct pp_process *process, const struct pp_mapping *mapping)
{
	struct pp_access *access = &process->access;

	if (!process->identified) {
		pp_access_find_root(access);
		if (!mapping->has_owner || access->root)
			pp_access_identify(access);
		process->identified = true;
	}
	if (mapping->has_owner)
		pp_process_set_owner(process, mapping->uid, mapping->gid);
}

/* Most children never map anything before they exec, so fork leaves the copying to this. */
static void unshare_maps(struct pp_process *process)
{
	struct pp_ranges *shared = process->maps;

	if (!pp_ranges_is_shared(shared))
		return;
	process->maps = pp_objects_references(process->resolver->objects) < MAX_MAPPINGS ?
				pp_ranges_copy(shared) :
				pp_ranges_new(&pp_object_ops);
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

static struct pp_ranges *moved_of(struct pp_process *process)
{
	return process->moved = process->moved ?: pp_ranges_new(&pp_moved_ops);
}

static bool is_generated(const struct pp_process *process, const struct pp_object *object)
{
	static const char *const kernels[] = { "[vdso]",    "[vsyscall]", "[uprobes]",
					       "[vectors]", "[sigpage]",  NULL };
	const char *path = object->mapping.path;

	/* An import looks for files only when it needs them. */
	if (!process->resolver->live)
		return !strcmp(path, ANONYMOUS);
	return !pp_object_is_elf(object) && !g_strv_contains(kernels, path);
}

/* @range is code that no ELF file holds: a JIT compiler's, or a copy of what it is to cover. */
static void note_generated(struct pp_process *process, const struct pp_range *range)
{
	const struct pp_range *old;

	process->generated = pp_resolver_time(process->resolver) ?: 1;
	if (!process->resolver->live)
		return;
	for (uint64_t at = range->start; (old = pp_ranges_overlap(process->maps, at, range->end));
	     at = old->end) {
		struct pp_range covered = *old;

		covered.start = MAX(old->start, range->start);
		covered.end = MIN(old->end, range->end);
		if (pp_object_is_elf(old->value))
			pp_moved_add(moved_of(process), &covered);
	}
	/* A container's /tmp goes with its last process, which may be before we see its stacks. */
	if (process->access.root)
		pp_jit_update(process->jit, pp_resolver_time(process->resolver));
}

void pp_process_map(struct pp_process *process, const struct pp_mapping *mapping)
{
	g_autofree char *path = path_of(mapping);
	struct pp_range range = { .start = mapping->start, .origin = origin_of(mapping, path) };
	struct pp_mapping file = *mapping;

	if (!mapping->len || __builtin_add_overflow(mapping->start, mapping->len, &range.end))
		return;
	file.path = path;
	identify(process, mapping);
	range.value = pp_object_get(process->resolver->objects, &file, &process->access);
	process->program = process->program ?: range.start;
	if (is_generated(process, range.value))
		note_generated(process, &range);
	unshare_maps(process);
	pp_ranges_add(process->maps, &range);
}

bool pp_process_has_mapped(struct pp_process *process, const struct pp_mapping *mapping)
{
	g_autofree char *path = path_of(mapping);
	uint64_t at = mapping->start, origin = origin_of(mapping, path);
	bool file = path[0] == '/' && path[1] != '/';
	const struct pp_range *range;

	for (; at < mapping->start + mapping->len; at = range->end) {
		const struct pp_mapping *known;

		range = pp_ranges_find(process->maps, at);
		if (!range)
			return false;
		known = &((struct pp_object *)range->value)->mapping;
		if (!file && (known->path[0] != '/' || known->path[1] == '/'))
			continue;
		/* /proc has the file's present name, as seen from our root. */
		if (range->origin != origin || !(g_str_has_suffix(path, known->path) ||
						 (known->inode && known->inode == mapping->inode)))
			return false;
	}
	return true;
}

void pp_process_map_beside(struct pp_process *process, const struct pp_region *region)
{
	g_autofree char *path = path_of(&region->mapping);
	struct pp_region named = *region;
	struct pp_object *object;

	named.mapping.path = path;
	object = pp_object_get(process->resolver->objects, &named.mapping, &process->access);
	if (pp_object_is_elf(object))
		pp_moved_add_beside(moved_of(process), object, &named, &process->access);
	pp_object_ops.put(object);
}

const struct pp_range *pp_process_find(struct pp_process *process, uint64_t addr)
{
	const struct pp_range *range = pp_ranges_find(process->maps, addr);

	if (!range || (process->doubtful && pp_scan_doubts(process, addr)))
		return NULL;
	if (pp_object_load(range->value, range, &process->access))
		return range;
	if (!process->moved)
		return NULL;
	return pp_moved_find(process->moved, addr, pp_resolver_time(process->resolver),
			     &process->access);
}

bool pp_process_has_code(struct pp_process *process, uint64_t addr)
{
	return pp_ranges_find(process->maps, addr) || pp_jit_covers(process->jit, addr);
}
