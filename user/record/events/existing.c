// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "record/events/existing.h"
#include "record/events/snapshot.h"
#include "record/target/cgroup.h"

/* Nobody empties the rings during the search, so it leaves any further stacks to the worker. */
#define EARLY_STACKS 256
/* A shorter wait would probably be over before we had looked. */
#define MIN_WAIT_TO_CAPTURE (20 * PP_MSEC)

struct pp_existing {
	GArray *threads; /* struct pp_proc_thread */
	bool with_stacks;
};

static struct pp_proc_thread *thread_at(const struct pp_existing *existing, size_t index)
{
	return &g_array_index(existing->threads, struct pp_proc_thread, index);
}

static void capture(const struct pp_existing *existing, struct pp_proc_thread *thread)
{
	if (existing->with_stacks && thread->state != 'R' && !thread->captured)
		pp_proc_capture(thread);
}

struct pp_existing *pp_existing_find(const struct pp_target *target, bool with_stacks)
{
	struct pp_existing *existing = g_new(struct pp_existing, 1);
	g_autoptr(GArray) tids = pp_target_threads(target);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	pid_t self = getpid();

	existing->threads = g_array_new(false, false, sizeof(struct pp_proc_thread));
	existing->with_stacks = with_stacks;
	for (size_t i = 0; target->kind != PP_TARGET_COMMAND && i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		struct pp_proc_thread thread;

		if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)) ||
		    !pp_proc_read_thread(tid, &thread) || thread.state == 'Z' ||
		    thread.state == 'X' || thread.pid == self ||
		    !pp_target_has_cpu(target, thread.cpu))
			continue;
		if (i < EARLY_STACKS)
			capture(existing, &thread);
		g_array_append_val(existing->threads, thread);
	}
	return existing;
}

void pp_existing_free(struct pp_existing *existing)
{
	for (size_t i = 0; i < existing->threads->len; i++)
		pp_proc_release(thread_at(existing, i));
	g_array_unref(existing->threads);
	g_free(existing);
}

void pp_existing_identify(struct pp_tasks *tasks, struct pp_task *task, const char *comm, bool scan)
{
	g_autofree char *cgroup = pp_cgroup_of(task->info.tid);

	if (comm)
		pp_tasks_rename(tasks, task, comm, false, 0);
	if (cgroup)
		pp_tasks_move(tasks, task, cgroup, 0);
	if (scan && pp_tasks_count_threads(tasks, task->info.pid) == 1)
		pp_resolver_scan(tasks->resolver, task->info.pid);
}

void pp_existing_add(struct pp_existing *existing, struct pp_tasks *tasks, struct pp_stacks *stacks)
{
	for (size_t i = 0; i < existing->threads->len; i++) {
		struct pp_proc_thread *thread = thread_at(existing, i);
		struct pp_task *task = pp_tasks_add(tasks, thread->pid, thread->tid);

		task->info.flags = thread->kernel ? PP_THREAD_KERNEL : 0;
		pp_existing_identify(tasks, task, thread->comm, true);
		capture(existing, thread);
		task->open_wait.captured = thread->captured;
		task->open_wait.stack = pp_proc_unwind(thread, tasks->resolver, stacks);
	}
}

/* Without a record, 'R' may be a thread that computes unsampled in the kernel, or one that waits. */
static enum pp_run_state first_state(const struct pp_proc_thread *thread,
				     const struct pp_initial_states *initial,
				     GHashTable *taken_cpus)
{
	enum pp_initial_state first = pp_initial_find(initial, thread->tid);

	if (first == PP_INITIAL_RUNNING)
		return PP_STATE_RUNNING;
	if (thread->state != 'R')
		return PP_STATE_BLOCKED;
	if (first == PP_INITIAL_UNSEEN && !pp_initial_saw_cpu(initial, thread->cpu) &&
	    g_hash_table_add(taken_cpus, GUINT_TO_POINTER(thread->cpu)))
		return PP_STATE_RUNNING;
	return PP_STATE_RUNNABLE;
}

void pp_existing_join(const struct pp_existing *existing, struct pp_converter *converter,
		      const struct pp_initial_states *initial)
{
	g_autoptr(GHashTable) taken_cpus = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < existing->threads->len; i++) {
		const struct pp_proc_thread *thread = thread_at(existing, i);
		struct pp_task *task = pp_tasks_find(&converter->tasks, thread->tid);

		if (pp_initial_find(initial, thread->tid) == PP_INITIAL_UNBORN) {
			pp_tasks_remove(&converter->tasks, task);
			continue;
		}
		pp_convert_join(converter, task, first_state(thread, initial, taken_cpus));
	}
}

void pp_existing_recover_stacks(struct pp_converter *converter, struct pp_stacks *stacks)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, converter->tasks.by_tid);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		struct pp_task *task = value;
		struct pp_open_wait *open_wait = &task->open_wait;
		struct pp_proc_thread thread = {
			.pid = task->info.pid,
			.tid = task->info.tid,
			.kernel = task->info.flags & PP_THREAD_KERNEL,
		};

		if (pp_convert_state(converter, task) != PP_STATE_BLOCKED || open_wait->attr ||
		    open_wait->stack || open_wait->captured ||
		    converter->replay.now.time - task->seen < MIN_WAIT_TO_CAPTURE)
			continue;
		pp_proc_capture(&thread);
		open_wait->captured = thread.captured;
		open_wait->stack = pp_proc_unwind(&thread, converter->tasks.resolver, stacks);
	}
}
