// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/target/proc.h"

struct status_field {
	pid_t pid;
	int64_t value;
};

int64_t pp_read_field(const char *path, const char *key, int64_t otherwise)
{
	g_autofree char *text = NULL;
	const char *line;
	int64_t value;
	char *end;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return otherwise;
	for (line = text; !g_str_has_prefix(line, key); line++) {
		line = strchr(line, '\n');
		if (!line)
			return otherwise;
	}
	line += strlen(key);
	value = g_ascii_strtoll(line, &end, 10);
	return end == line ? otherwise : value;
}

int64_t pp_read_number(const char *path, int64_t otherwise)
{
	return pp_read_field(path, "", otherwise);
}

bool pp_capable(int cap)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, data))
		return false;
	return (data[CAP_TO_INDEX(cap)].effective & CAP_TO_MASK(cap)) ||
	       (data[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

/* Under /proc/TID itself, stat would add up the whole process. */
char *pp_proc_read(pid_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", tid, tid, name);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

void pp_proc_add_ids(GArray *ids, const char *path)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		pid_t id = g_ascii_strtoll(name, NULL, 10);

		if (id > 0)
			g_array_append_val(ids, id);
	}
}

static int64_t read_status(pid_t pid, const char *key)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);

	return pp_read_field(path, key, -1);
}

/* Each other process, with the number after @key in its status. */
static GArray *list(const char *key)
{
	GArray *all = g_array_new(false, false, sizeof(struct status_field));
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));

	pp_proc_add_ids(pids, "/proc");
	for (size_t i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (pid != getpid())
			g_array_append_vals(
				all, &(struct status_field){ pid, read_status(pid, key) }, 1);
	}
	return all;
}

GHashTable *pp_processes_children(pid_t parent)
{
	GHashTable *children = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) all = list("PPid:");

	for (size_t i = 0; i < all->len; i++) {
		const struct status_field *process = &g_array_index(all, struct status_field, i);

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
		const struct status_field *process = &g_array_index(all, struct status_field, i);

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
			const struct status_field *process =
				&g_array_index(all, struct status_field, i);

			if (g_hash_table_contains(found, GINT_TO_POINTER(process->value)) &&
			    g_hash_table_add(found, GINT_TO_POINTER(process->pid)))
				g_array_append_val(pids, process->pid);
		}
	} while (pids->len > before);
}
