// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "base/text.h"
#include "record/target/processes.h"
#include "record/target/system.h"

struct process {
	pid_t pid;
	int64_t value;
};

static int64_t read_status(pid_t pid, const char *key)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);

	return pp_read_field(path, key, -1);
}

/* Each other process, with the number after @key in its status. */
static GArray *list(const char *key)
{
	GArray *all = g_array_new(false, false, sizeof(struct process));
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	const char *name;
	uint64_t pid;

	while (proc && (name = g_dir_read_name(proc)))
		if (pp_parse_count(name, 1, INT32_MAX, &pid) && (pid_t)pid != getpid())
			g_array_append_vals(all, &(struct process){ pid, read_status(pid, key) },
					    1);
	return all;
}

GHashTable *pp_processes_children(pid_t parent)
{
	GHashTable *children = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) all = list("PPid:");

	for (size_t i = 0; i < all->len; i++) {
		const struct process *process = &g_array_index(all, struct process, i);

		if (process->value == parent)
			g_hash_table_add(children, GINT_TO_POINTER(process->pid));
	}
	return children;
}

GArray *pp_processes_of_user(uid_t uid)
{
	GArray *pids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GArray) all = list("Uid:");

	for (size_t i = 0; i < all->len; i++) {
		const struct process *process = &g_array_index(all, struct process, i);

		/* A kernel thread has no memory of its own, and a zombie no longer has. */
		if (process->value == uid && read_status(process->pid, "VmSize:") > 0)
			g_array_append_val(pids, process->pid);
	}
	return pids;
}

void pp_processes_add_descendants(GArray *pids)
{
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) all = list("PPid:");
	size_t before;

	for (size_t i = 0; i < pids->len; i++)
		g_hash_table_add(found, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
	/* Once pids have wrapped around, a child can come before its parent. */
	do {
		before = pids->len;
		for (size_t i = 0; i < all->len; i++) {
			const struct process *process = &g_array_index(all, struct process, i);

			if (g_hash_table_contains(found, GINT_TO_POINTER(process->value)) &&
			    g_hash_table_add(found, GINT_TO_POINTER(process->pid)))
				g_array_append_val(pids, process->pid);
		}
	} while (pids->len > before);
}
