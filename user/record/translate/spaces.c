// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "perf/abi/stack.h"
#include "record/translate/spaces.h"

struct pp_spaces {
	struct pp_resolver *resolver;
	GHashTable *processes; /* by pid; one whose pid was reused lives on in its threads */
	uint32_t last_id;
	bool for_command, no_call_graph;
};

struct pp_spaces *pp_spaces_new(const struct ppk_config *config, struct pp_resolver *resolver)
{
	struct pp_spaces *spaces = g_new0(struct pp_spaces, 1);

	spaces->resolver = resolver;
	spaces->processes = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release);
	spaces->for_command = config->target == PP_TARGET_COMMAND;
	spaces->no_call_graph = config->call_graph == PPK_NO_CALL_GRAPH;
	return spaces;
}

void pp_spaces_free(struct pp_spaces *spaces)
{
	if (!spaces)
		return;
	g_hash_table_unref(spaces->processes);
	g_free(spaces);
}

static struct pp_target_process *find(struct pp_spaces *spaces, uint32_t pid)
{
	return g_hash_table_lookup(spaces->processes, GUINT_TO_POINTER(pid));
}

static struct pp_target_process *add(struct pp_spaces *spaces, uint32_t pid, uint64_t exec_id)
{
	struct pp_target_process *process = g_rc_box_new0(struct pp_target_process);

	*process = (struct pp_target_process){ .id = ++spaces->last_id,
					       .pid = pid,
					       .exec_id = exec_id };
	if (!g_hash_table_insert(spaces->processes, GUINT_TO_POINTER(pid), process))
		pp_resolver_exit(spaces->resolver, pid);
	return process;
}

struct pp_target_process *pp_spaces_join(struct pp_spaces *spaces, const struct ppk_identity *who,
					 const struct pp_target_process *parent)
{
	bool forked = who->head.type == PPK_FORKED && who->pid == who->tid;
	struct pp_target_process *process = forked ? NULL : find(spaces, who->pid);

	if (!process) {
		process = add(spaces, who->pid, who->exec_id);
		process->stale = !forked || !parent || parent->stale;
		if (forked && parent) {
			pp_resolver_fork(spaces->resolver, parent->pid, process->pid);
			process->exec_pages = parent->exec_pages;
			process->reported = parent->reported;
		}
	}
	if (!process->threads++)
		process->exec_id = who->exec_id;
	return g_rc_box_acquire(process);
}

void pp_spaces_leave(struct pp_spaces *spaces, struct pp_target_process *process)
{
	if (spaces && !--process->threads && find(spaces, process->pid) == process) {
		pp_resolver_exit(spaces->resolver, process->pid);
		g_hash_table_remove(spaces->processes, GUINT_TO_POINTER(process->pid));
	}
	g_rc_box_release(process);
}

/* The new program is mapped before the exec is announced, so either may be the first sign. */
void pp_spaces_exec(struct pp_spaces *spaces, struct pp_target_process *process, uint64_t exec_id)
{
	if (process->exec_id == exec_id)
		return;
	pp_resolver_exec(spaces->resolver, process->pid);
	process->exec_id = exec_id;
	process->stale = true;
}

static char *path_of(const struct ppk_mapping *mapping)
{
	const char *end = mapping->names + mapping->names_size;
	GString *path;

	if (!mapping->names_size)
		return g_strdup(mapping->head.flags & PPK_SPECIAL_MAPPING ? "[vdso]" : "//anon");
	path = g_string_new(NULL);
	for (const char *name = mapping->names; name < end; name += strlen(name) + 1)
		g_string_prepend_c(g_string_prepend(path, name), '/');
	return g_string_free(path, false);
}

/* A command maps its program before it joins. Other unknown processes never will: NULL. */
static struct pp_target_process *find_mapper(struct pp_spaces *spaces, uint32_t pid,
					     uint64_t exec_id)
{
	struct pp_target_process *process = find(spaces, pid);

	if (process || !spaces->for_command || spaces->last_id)
		return process;
	process = add(spaces, pid, exec_id);
	pp_resolver_exec(spaces->resolver, pid);
	return process;
}

static void map(struct pp_spaces *spaces, struct pp_target_process *process, uint64_t exec_id,
		const struct pp_mapping *mapping)
{
	if (exec_id != process->exec_id) {
		pp_spaces_exec(spaces, process, exec_id);
		process->stale = false;
	}
	if (mapping->len)
		pp_resolver_map(spaces->resolver, process->pid, mapping);
	process->reported = true;
}

void pp_spaces_map(struct pp_spaces *spaces, const struct ppk_mapping *mapping)
{
	struct pp_target_process *process = find_mapper(spaces, mapping->pid, mapping->exec_id);
	g_autofree char *path = path_of(mapping);
	const struct pp_mapping known = {
		.start = mapping->start,
		.len = mapping->len,
		.pgoff = mapping->names_size ? mapping->page_offset * getpagesize() : 0,
		.path = path,
		.inode = mapping->inode,
		.file_size = mapping->file_size,
		.seen_ns = pp_real_time(mapping->head.time),
		.has_owner = true,
		.uid = mapping->uid,
		.gid = mapping->gid,
	};

	if (process)
		map(spaces, process, mapping->exec_id, &known);
}

void pp_spaces_map_from_perf(struct pp_spaces *spaces, const struct pp_mapping_item *item)
{
	struct pp_mapping known = item->mapping;
	struct pp_target_process *process;

	if (item->head.type == PP_ITEM_MAPPINGS_LOST) {
		if (known.len == UINT64_MAX)
			pp_resolver_poll_mappings(spaces->resolver, true);
		else
			pp_resolver_lose_mappings(spaces->resolver, 0, item->head.time + known.len);
		return;
	}
	known.path = item->path;
	known.seen_ns = pp_real_time(item->head.time);
	process = find_mapper(spaces, item->pid, 0);
	/* perf has no exec id, but the kernel's rises by one each time. */
	if (process)
		map(spaces, process, process->exec_id + (item->head.type == PP_ITEM_EXEC), &known);
}

/* From struct pt_regs to DWARF's order. Returns those that are valid. */
static uint32_t dwarf_registers(const __u64 *from, uint64_t *to)
{
#ifdef __aarch64__
	memcpy(to, from, PP_NR_REGS * sizeof(*to));
	return UINT32_MAX;
#else
	static const uint8_t places[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };

	for (size_t i = 0; i < sizeof(places); i++)
		to[i] = from[places[i]];
	return (1U << sizeof(places)) - 1;
#endif
}

static bool is_32_bit(const __u64 *regs)
{
#ifdef __aarch64__
	const int pstate = 33, aarch32 = 0x10;

	return regs[pstate] & aarch32;
#else
	const int cs = 17, user32_cs = 0x23;

	return (uint16_t)regs[cs] == user32_cs;
#endif
}

/* Nothing reports the mappings of a thread outside the target, or of one that perf's events do not follow. */
static void catch_up(struct pp_spaces *spaces, struct pp_target_process *process,
		     uint64_t exec_pages)
{
	if (process->stale || (process->exec_pages != exec_pages && !process->reported))
		pp_resolver_scan(spaces->resolver, process->pid);
	if (process->exec_pages != exec_pages)
		process->reported = false;
	process->stale = false;
	process->exec_pages = exec_pages;
}

static const struct pp_stack *resolve(struct pp_spaces *spaces,
				      const struct pp_target_process *process,
				      const struct pp_raw_stack *raw, uint64_t precise_ip)
{
	if (precise_ip)
		return pp_skid_stack(spaces->resolver, process->pid, *raw, precise_ip,
				     (int64_t)precise_ip < 0);
	return pp_resolver_stack(spaces->resolver, process->pid, raw);
}

const struct pp_stack *pp_spaces_stack(struct pp_spaces *spaces, struct pp_target_process *process,
				       const struct ppk_stack *stack, bool from_hook)
{
	uint64_t regs[PP_NR_REGS], precise_ip = from_hook ? 0 : stack->precise_ip;
	struct pp_raw_stack raw = {
		.flags = (spaces->no_call_graph ? PP_RAW_NO_CALL_GRAPH : 0) |
			 (from_hook ? PP_RAW_TRIM_TRACING : 0),
		.nr_kernel = stack->nr_kernel,
		.kernel = (const uint64_t *)stack->kernel,
	};

	if (spaces->no_call_graph && !from_hook)
		raw.nr_kernel = MIN(raw.nr_kernel, 1);
	if (stack->user == PPK_USER_NONE || (spaces->no_call_graph && !from_hook && raw.nr_kernel))
		return resolve(spaces, process, &raw, precise_ip);

	if (stack->mapping_lost)
		pp_resolver_lose_mappings(spaces->resolver, process->pid, stack->mapping_lost);
	catch_up(spaces, process, stack->exec_pages);

	raw.user = PP_USER_IP;
	raw.ip = stack->regs[PPK_REG_IP];
	if (stack->user == PPK_USER_CHAIN && stack->user_size) {
		raw.user = PP_USER_CHAIN;
		raw.chain = (const uint64_t *)stack->user_data;
		raw.nr_chain = stack->user_size / sizeof(uint64_t);
	} else if (stack->user == PPK_USER_BYTES) {
		raw.regs = regs;
		raw.regs_valid = dwarf_registers(stack->regs, regs);
		raw.user = PP_USER_REGS;
		raw.flags |= is_32_bit(stack->regs) ? PP_RAW_32_BIT : 0;
		raw.stack = stack->user_data;
		raw.stack_size = stack->user_size;
	}
	return resolve(spaces, process, &raw, precise_ip);
}
