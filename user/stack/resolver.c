// SPDX-License-Identifier: GPL-2.0-only
/* The resolver's table of processes. stack.c has the rest of its interface. */
#include "stack/fileless.h"
#include "stack/scan.h"

static void free_process(gpointer process)
{
	pp_process_free(process);
}

struct pp_resolver *pp_resolver_new(struct pp_stacks *stacks,
				    const struct pp_resolver_options *options)
{
	struct pp_resolver *resolver = g_new0(struct pp_resolver, 1);

	resolver->live = options->live;
	resolver->arch = options->arch == PP_ARCH_HOST ? PP_ARCH_NATIVE : options->arch;
	resolver->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
	resolver->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	resolver->objects = pp_objects_new(resolver->live);
	resolver->kernel = pp_kernel_new(resolver->live);
	resolver->watcher = resolver->live ? pp_watcher_new() : NULL;
	resolver->fileless = pp_fileless_new();
	resolver->late = pp_late_new();
	pp_resolver_set_stacks(resolver, stacks);
	return resolver;
}

void pp_resolver_free(struct pp_resolver *resolver)
{
	if (!resolver)
		return;
	pp_late_free(resolver->late);
	pp_fileless_free(resolver->fileless);
	g_hash_table_unref(resolver->processes);
	pp_watcher_free(resolver->watcher);
	g_hash_table_unref(resolver->build_ids);
	pp_objects_free(resolver->objects);
	pp_kernel_free(resolver->kernel);
	g_free(resolver);
}

void pp_resolver_set_stacks(struct pp_resolver *resolver, struct pp_stacks *stacks)
{
	resolver->stacks = stacks;
	resolver->generation++;
	for (int i = 0; i < PP_NR_TRAILS; i++)
		resolver->trails[i].depth = 0;
}

struct pp_stacks *pp_resolver_stacks(const struct pp_resolver *resolver)
{
	return resolver->stacks;
}

void pp_resolver_set_time(struct pp_resolver *resolver, uint64_t time)
{
	resolver->time = time;
}

static struct pp_process *find(struct pp_resolver *resolver, uint32_t pid)
{
	return g_hash_table_lookup(resolver->processes, GUINT_TO_POINTER(pid));
}

static struct pp_process *add(struct pp_resolver *resolver, uint32_t pid, uint64_t started,
			      const struct pp_process *parent)
{
	struct pp_process *process = pp_process_new(resolver, pid, started, parent);

	g_hash_table_insert(resolver->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

static struct pp_mapping with_build_id(struct pp_resolver *resolver,
				       const struct pp_mapping *mapping, const char *name)
{
	const struct pp_build_id *id = name ? g_hash_table_lookup(resolver->build_ids, name) : NULL;
	struct pp_mapping copy = *mapping;

	if (id && !copy.build_id.size)
		copy.build_id = *id;
	return copy;
}

void pp_resolver_map(struct pp_resolver *resolver, uint32_t pid, const struct pp_mapping *mapping)
{
	struct pp_mapping known = with_build_id(resolver, mapping, mapping->path);
	struct pp_process *process = find(resolver, pid) ?: add(resolver, pid, 0, NULL);

	pp_scan_heard(process, &known);
	pp_process_map(process, &known);
}

void pp_resolver_fork(struct pp_resolver *resolver, uint32_t parent, uint32_t child)
{
	if (parent != child)
		add(resolver, child, resolver->time, find(resolver, parent));
}

void pp_resolver_exec(struct pp_resolver *resolver, uint32_t pid)
{
	struct pp_process *process = find(resolver, pid);

	if (process)
		pp_process_exec(process);
	else if (resolver->live)
		add(resolver, pid, resolver->time, NULL);
}

void pp_resolver_set_owner(struct pp_resolver *resolver, uint32_t pid, uint32_t uid, uint32_t gid)
{
	struct pp_process *process = find(resolver, pid);

	if (process)
		pp_process_set_owner(process, uid, gid);
}

void pp_resolver_exit(struct pp_resolver *resolver, uint32_t pid)
{
	g_hash_table_remove(resolver->processes, GUINT_TO_POINTER(pid));
}

int pp_resolver_scan(struct pp_resolver *resolver, uint32_t pid)
{
	struct pp_process *known = find(resolver, pid);
	int err = pp_scan(known ?: add(resolver, pid, 0, NULL));

	if (err && !known)
		pp_resolver_exit(resolver, pid);
	return err;
}

void pp_resolver_lose_mappings(struct pp_resolver *resolver, uint32_t pid, uint64_t until)
{
	struct pp_process *process = find(resolver, pid);

	if (!pid)
		resolver->lost_until = MAX(resolver->lost_until, until);
	else if (process)
		process->lost_until = MAX(process->lost_until, until);
}

void pp_resolver_poll_mappings(struct pp_resolver *resolver, bool count)
{
	resolver->polls = true;
	resolver->counts_unheard |= count;
}

uint64_t pp_resolver_unreported(const struct pp_resolver *resolver)
{
	return resolver->unheard;
}

void pp_resolver_add_build_id(struct pp_resolver *resolver, const char *path,
			      const struct pp_build_id *id)
{
	g_hash_table_insert(resolver->build_ids, g_strdup(path), g_memdup2(id, sizeof(*id)));
}

void pp_resolver_map_kernel(struct pp_resolver *resolver, const struct pp_mapping *mapping)
{
	bool core = mapping->path && g_str_has_prefix(mapping->path, PP_KERNEL_DSO);
	struct pp_mapping known =
		with_build_id(resolver, mapping, core ? PP_KERNEL_DSO : mapping->path);

	pp_kernel_map(resolver->kernel, &known);
}

void pp_resolver_preload_kernel(struct pp_resolver *resolver)
{
	pp_kernel_load(resolver->kernel);
}

const char *pp_resolver_kernel_name(struct pp_resolver *resolver, uint64_t addr)
{
	return pp_kernel_site(resolver->kernel, addr)->name;
}
