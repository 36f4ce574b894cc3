// SPDX-License-Identifier: GPL-2.0-only
#include "perf/replay/tasks.h"

#define MAX_NAME 4096 /* PATH_MAX, for a cgroup */

struct pp_thread_group {
	uint32_t id;
	GQueue threads;
};

static void set_text(const char **field, const char *text)
{
	char *copy = g_ref_string_new_len(text, MIN(strlen(text), MAX_NAME));

	if (*field)
		g_ref_string_release((char *)*field);
	*field = copy;
}

static void share_text(const char **field, const char *shared)
{
	g_ref_string_release((char *)*field);
	*field = g_ref_string_acquire((char *)shared);
}

static void free_task(void *data)
{
	struct pp_task *task = data;

	g_queue_unlink(&task->process->threads, &task->link);
	if (!task->process->threads.length)
		g_free(task->process);
	g_ref_string_release((char *)task->info.comm);
	g_ref_string_release((char *)task->info.cgroup);
	if (task->open_wait.sample)
		g_byte_array_unref(task->open_wait.sample);
	g_free(task);
}

void pp_tasks_init(struct pp_tasks *tasks, struct pp_resolver *resolver, struct pp_sink *sink)
{
	*tasks = (struct pp_tasks){
		.resolver = resolver,
		.sink = sink,
		.by_tid = g_hash_table_new_full(NULL, NULL, NULL, free_task),
		.processes = g_hash_table_new(NULL, NULL),
	};
}

void pp_tasks_clear(struct pp_tasks *tasks)
{
	g_hash_table_unref(tasks->by_tid);
	g_hash_table_unref(tasks->processes);
}

void pp_tasks_put(struct pp_tasks *tasks, const struct pp_record *record)
{
	if (!tasks->err)
		tasks->err = pp_sink_put(tasks->sink, record);
}

struct pp_task *pp_tasks_find(const struct pp_tasks *tasks, uint32_t tid)
{
	return g_hash_table_lookup(tasks->by_tid, GUINT_TO_POINTER(tid));
}

static struct pp_thread_group *find_process(const struct pp_tasks *tasks, uint32_t pid)
{
	return g_hash_table_lookup(tasks->processes, GUINT_TO_POINTER(pid));
}

static int compare_tids(const void *a, const void *b)
{
	const struct pp_task *const *x = a, *const *y = b;

	return ((*x)->info.tid > (*y)->info.tid) - ((*x)->info.tid < (*y)->info.tid);
}

GPtrArray *pp_tasks_list(const struct pp_tasks *tasks)
{
	GPtrArray *list = g_ptr_array_sized_new(g_hash_table_size(tasks->by_tid));
	GHashTableIter iter;
	void *task;

	g_hash_table_iter_init(&iter, tasks->by_tid);
	while (g_hash_table_iter_next(&iter, NULL, &task))
		g_ptr_array_add(list, task);
	g_ptr_array_sort(list, compare_tids);
	return list;
}

size_t pp_tasks_count_threads(const struct pp_tasks *tasks, uint32_t pid)
{
	const struct pp_thread_group *process = find_process(tasks, pid);

	return process ? process->threads.length : 0;
}

struct pp_task *pp_tasks_only_thread(const struct pp_tasks *tasks, uint32_t pid)
{
	const struct pp_thread_group *process = find_process(tasks, pid);

	return process && process->threads.length == 1 ? process->threads.head->data : NULL;
}

struct pp_task *pp_tasks_add(struct pp_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct pp_thread_group *process = find_process(tasks, pid);
	struct pp_task *task = g_new0(struct pp_task, 1);
	char nameless[16];

	if (!process) {
		process = g_new0(struct pp_thread_group, 1);
		process->id = ++tasks->last_process;
		g_hash_table_insert(tasks->processes, GUINT_TO_POINTER(pid), process);
	}
	task->link.data = task;
	g_queue_push_tail_link(&process->threads, &task->link);
	task->process = process;
	task->cpu = PP_PERF_NONE;
	task->info = (struct pp_thread_info){ .process = process->id, .pid = pid, .tid = tid };
	g_snprintf(nameless, sizeof(nameless), ":%d", (int)tid);
	set_text(&task->info.comm, tid ? nameless : "swapper");
	set_text(&task->info.cgroup, "");
	g_hash_table_insert(tasks->by_tid, GUINT_TO_POINTER(tid), task);
	return task;
}

struct pp_task *pp_tasks_fork(struct pp_tasks *tasks, const struct pp_perf_event *fork)
{
	const struct pp_task *parent = pp_tasks_find(tasks, fork->parent.tid);
	struct pp_task *task;

	if (fork->pid != fork->parent.pid) {
		g_hash_table_remove(tasks->processes, GUINT_TO_POINTER(fork->pid));
		pp_resolver_fork(tasks->resolver, fork->parent.pid, fork->pid);
	}
	task = pp_tasks_add(tasks, fork->pid, fork->tid);
	task->info.change = PP_THREAD_FORKED;
	if (parent) {
		task->info.parent = parent->id;
		task->info.flags = parent->info.flags & PP_THREAD_KERNEL;
		share_text(&task->info.comm, parent->info.comm);
		share_text(&task->info.cgroup, parent->info.cgroup);
	}
	return task;
}

void pp_tasks_renumber(struct pp_tasks *tasks, struct pp_task *task, uint32_t tid)
{
	g_hash_table_steal(tasks->by_tid, GUINT_TO_POINTER(task->info.tid));
	task->info.tid = tid;
	g_hash_table_insert(tasks->by_tid, GUINT_TO_POINTER(tid), task);
}

void pp_tasks_remove(struct pp_tasks *tasks, struct pp_task *task)
{
	uint32_t pid = task->info.pid;

	/* If the process's end went unseen, its pid may already be another's. */
	if (task->process->threads.length == 1 && find_process(tasks, pid) == task->process) {
		g_hash_table_remove(tasks->processes, GUINT_TO_POINTER(pid));
		pp_resolver_exit(tasks->resolver, pid);
	}
	g_hash_table_remove(tasks->by_tid, GUINT_TO_POINTER(task->info.tid));
}

static void put_info(struct pp_tasks *tasks, const struct pp_task *task,
		     enum pp_thread_change change, uint64_t time)
{
	struct pp_record record = { PP_REC_THREAD, task->id, time, .info = task->info };

	record.info.change = change;
	if (task->id)
		pp_tasks_put(tasks, &record);
}

void pp_tasks_announce(struct pp_tasks *tasks, struct pp_task *task, uint64_t born)
{
	task->id = ++tasks->last_id;
	task->info.born = born;
	put_info(tasks, task, task->info.change, born);
}

void pp_tasks_rename(struct pp_tasks *tasks, struct pp_task *task, const char *comm, bool exec,
		     uint64_t time)
{
	if (exec) {
		pp_resolver_exec(tasks->resolver, task->info.pid);
		task->info.flags &= ~PP_THREAD_KERNEL;
	} else if (!strcmp(comm, task->info.comm)) {
		return;
	}
	set_text(&task->info.comm, comm);
	put_info(tasks, task, exec ? PP_THREAD_EXECED : PP_THREAD_RENAMED, time);
}

void pp_tasks_move(struct pp_tasks *tasks, struct pp_task *task, const char *cgroup, uint64_t time)
{
	if (!strncmp(cgroup, task->info.cgroup, MAX_NAME))
		return;
	set_text(&task->info.cgroup, cgroup);
	put_info(tasks, task, PP_THREAD_MOVED, time);
}

void pp_tasks_map(struct pp_tasks *tasks, const struct pp_perf_event *event)
{
	unsigned int mode = pp_perf_cpumode(event);

	if (mode == PERF_RECORD_MISC_KERNEL && event->pid == PP_PERF_NONE)
		pp_resolver_map_kernel(tasks->resolver, &event->mapping);
	else if (mode <= PERF_RECORD_MISC_USER &&
		 !(event->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		pp_resolver_map(tasks->resolver, event->pid, &event->mapping);
}
