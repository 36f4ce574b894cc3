// SPDX-License-Identifier: GPL-2.0-only
#include "record/events/elsewhere.h"
#include "record/events/proc.h"

void pp_elsewhere_init(struct pp_elsewhere *elsewhere)
{
	elsewhere->comms = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void pp_elsewhere_clear(struct pp_elsewhere *elsewhere)
{
	g_hash_table_unref(elsewhere->comms);
}

static void set_comm(struct pp_elsewhere *elsewhere, uint32_t tid, const char *comm)
{
	g_hash_table_insert(elsewhere->comms, GUINT_TO_POINTER(tid), g_strdup(comm));
}

static void take_fork(struct pp_elsewhere *elsewhere, const struct pp_perf_event *event)
{
	const char *comm =
		g_hash_table_lookup(elsewhere->comms, GUINT_TO_POINTER(event->parent.tid));
	struct pp_proc_thread parent;

	if (!comm && pp_proc_read_thread(event->parent.tid, &parent))
		comm = parent.comm;
	set_comm(elsewhere, event->tid, comm);
}

bool pp_elsewhere_take(struct pp_elsewhere *elsewhere, struct pp_converter *converter,
		       const struct pp_perf_event *event)
{
	struct pp_task *task = pp_tasks_find(&converter->tasks, event->tid);

	switch (event->header.type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!task)
			break;
		if (!task->exiting)
			set_comm(elsewhere, event->tid, task->info.comm);
		pp_convert_advance(converter, event->time);
		pp_convert_exit(converter, task, PP_EXIT_LEFT);
		break;
	case PERF_RECORD_FORK:
		take_fork(elsewhere, event);
		break;
	case PERF_RECORD_COMM:
		set_comm(elsewhere, event->tid, event->comm);
		break;
	case PERF_RECORD_EXIT:
		g_hash_table_remove(elsewhere->comms, GUINT_TO_POINTER(event->tid));
		break;
	case PERF_RECORD_MMAP2:
		return !pp_tasks_count_threads(&converter->tasks, event->pid);
	default:
		return false;
	}
	return true;
}

char *pp_elsewhere_arrive(struct pp_elsewhere *elsewhere, uint32_t tid)
{
	void *comm = NULL;

	g_hash_table_steal_extended(elsewhere->comms, GUINT_TO_POINTER(tid), NULL, &comm);
	return comm;
}
