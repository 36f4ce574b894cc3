// SPDX-License-Identifier: GPL-2.0-only
/* The resolver's table of processes. stack.c has the rest of its interface. */
#include "stack/fileless.h"
#include "stack/scan.h"

static void free_process(gpointer process)
{
	pp_process_free(process);
}

struct pp_sym *pp_sym_new(struct pp_stacks *stacks, const struct pp_sym_options *options)
{
	struct pp_sym *sym = g_new0(struct pp_sym, 1);

	sym->live = options->live;
	sym->arch = options->arch == PP_ARCH_HOST ? PP_ARCH_NATIVE : options->arch;
	sym->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
	sym->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	sym->objects = pp_objects_new(sym->live);
	sym->kernel = pp_kernel_new(sym->live);
	sym->watcher = sym->live ? pp_watcher_new() : NULL;
	sym->fileless = pp_fileless_new();
	sym->late = pp_late_new();
	pp_sym_set_stacks(sym, stacks);
	return sym;
}

void pp_sym_free(struct pp_sym *sym)
{
	if (!sym)
		return;
	pp_late_free(sym->late);
	pp_fileless_free(sym->fileless);
	g_hash_table_unref(sym->processes);
	pp_watcher_free(sym->watcher);
	g_hash_table_unref(sym->build_ids);
	pp_objects_free(sym->objects);
	pp_kernel_free(sym->kernel);
	g_free(sym);
}

void pp_sym_set_stacks(struct pp_sym *sym, struct pp_stacks *stacks)
{
	sym->stacks = stacks;
	sym->generation++;
	for (int i = 0; i < PP_NR_TRAILS; i++)
		sym->trails[i].depth = 0;
}

struct pp_stacks *pp_sym_stacks(const struct pp_sym *sym)
{
	return sym->stacks;
}

void pp_sym_set_time(struct pp_sym *sym, uint64_t time)
{
	sym->time = time;
}

static struct pp_process *find(struct pp_sym *sym, uint32_t pid)
{
	return g_hash_table_lookup(sym->processes, GUINT_TO_POINTER(pid));
}

static struct pp_process *add(struct pp_sym *sym, uint32_t pid, uint64_t started,
			      const struct pp_process *parent)
{
	struct pp_process *process = pp_process_new(sym, pid, started, parent);

	g_hash_table_insert(sym->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

static struct pp_mapping with_build_id(struct pp_sym *sym, const struct pp_mapping *mapping,
				       const char *name)
{
	const struct pp_build_id *id = name ? g_hash_table_lookup(sym->build_ids, name) : NULL;
	struct pp_mapping copy = *mapping;

	if (id && !copy.build_id.size)
		copy.build_id = *id;
	return copy;
}

void pp_sym_map(struct pp_sym *sym, uint32_t pid, const struct pp_mapping *mapping)
{
	struct pp_mapping known = with_build_id(sym, mapping, mapping->path);
	struct pp_process *process = find(sym, pid) ?: add(sym, pid, 0, NULL);

	pp_scan_heard(process, &known);
	pp_process_map(process, &known);
}

void pp_sym_fork(struct pp_sym *sym, uint32_t parent, uint32_t child)
{
	if (parent != child)
		add(sym, child, sym->time, find(sym, parent));
}

void pp_sym_exec(struct pp_sym *sym, uint32_t pid)
{
	struct pp_process *process = find(sym, pid);

	if (process)
		pp_process_exec(process);
	else if (sym->live)
		add(sym, pid, sym->time, NULL);
}

void pp_sym_set_owner(struct pp_sym *sym, uint32_t pid, uint32_t uid, uint32_t gid)
{
	struct pp_process *process = find(sym, pid);

	if (process)
		pp_process_set_owner(process, uid, gid);
}

void pp_sym_exit(struct pp_sym *sym, uint32_t pid)
{
	g_hash_table_remove(sym->processes, GUINT_TO_POINTER(pid));
}

int pp_sym_scan(struct pp_sym *sym, uint32_t pid)
{
	struct pp_process *known = find(sym, pid);
	int err = pp_scan(known ?: add(sym, pid, 0, NULL));

	if (err && !known)
		pp_sym_exit(sym, pid);
	return err;
}

void pp_sym_lose_mappings(struct pp_sym *sym, uint32_t pid, uint64_t until)
{
	struct pp_process *process = find(sym, pid);

	if (!pid)
		sym->lost_until = MAX(sym->lost_until, until);
	else if (process)
		process->lost_until = MAX(process->lost_until, until);
}

void pp_sym_poll_mappings(struct pp_sym *sym, bool count)
{
	sym->polls = true;
	sym->counts_unheard |= count;
}

uint64_t pp_sym_unheard(const struct pp_sym *sym)
{
	return sym->unheard;
}

void pp_sym_add_build_id(struct pp_sym *sym, const char *path, const struct pp_build_id *id)
{
	g_hash_table_insert(sym->build_ids, g_strdup(path), g_memdup2(id, sizeof(*id)));
}

void pp_sym_map_kernel(struct pp_sym *sym, const struct pp_mapping *mapping)
{
	bool core = mapping->path && g_str_has_prefix(mapping->path, PP_KERNEL_DSO);
	struct pp_mapping known = with_build_id(sym, mapping, core ? PP_KERNEL_DSO : mapping->path);

	pp_kernel_map(sym->kernel, &known);
}

void pp_sym_preload_kernel(struct pp_sym *sym)
{
	pp_kernel_load(sym->kernel);
}

const char *pp_sym_kernel_name(struct pp_sym *sym, uint64_t addr)
{
	return pp_kernel_site(sym->kernel, addr)->name;
}
