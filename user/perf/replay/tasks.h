/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads that perf's records speak of: who they are, and what their processes map. */
#ifndef PP_PERF_REPLAY_TASKS_H
#define PP_PERF_REPLAY_TASKS_H

#include <glib.h>

#include "perf/abi/event.h"
#include "perf/replay/clocks.h"

/* What is known about a thread's open wait besides its length. */
struct pp_open_wait {
	/* Most waits never reach the file, so the sample is kept and unwound only for those that do. */
	GByteArray *sample;
	const struct perf_event_attr *attr; /* of @sample; NULL if there is none to unwind */
	const struct pp_stack *stack;
	uint64_t captured; /* if @stack was read from /proc: it is wrong if the wait ends earlier */
	uint32_t waker_kind, waker;
	uint32_t cause; /* enum pp_wake_cause */
	const struct pp_stack *waker_stack;
	bool shown; /* by a STATE record */
};

struct pp_task {
	uint32_t id; /* 0 until it is announced */
	struct pp_thread_info info; /* the strings are owned */
	struct pp_thread_group *process;
	GList link; /* in @process */
	struct pp_sched_thread sched;
	struct pp_wait_times wait; /* the one that is being described */
	struct pp_open_wait open_wait;
	struct pp_short_waits short_blocked, short_runnable;
	uint32_t cpu; /* where it last ran */
	uint64_t seen; /* when it last did anything */
	bool exiting;
};

struct pp_tasks {
	struct pp_resolver *resolver;
	struct pp_sink *sink;
	int err; /* the sink's first; nothing is put after it */
	GHashTable *by_tid, *processes;
	uint32_t last_id, last_process;
};

void pp_tasks_init(struct pp_tasks *tasks, struct pp_resolver *resolver, struct pp_sink *sink);
void pp_tasks_clear(struct pp_tasks *tasks);
void pp_tasks_put(struct pp_tasks *tasks, const struct pp_record *record);

struct pp_task *pp_tasks_find(const struct pp_tasks *tasks, uint32_t tid);
/* All of them by tid, in an array for g_ptr_array_unref(). */
GPtrArray *pp_tasks_list(const struct pp_tasks *tasks);
size_t pp_tasks_count_threads(const struct pp_tasks *tasks, uint32_t pid);
/* A thread of the process @pid if it has exactly one, or NULL. */
struct pp_task *pp_tasks_only_thread(const struct pp_tasks *tasks, uint32_t pid);

/* The tid must be free in these three. */
struct pp_task *pp_tasks_add(struct pp_tasks *tasks, uint32_t pid, uint32_t tid);
struct pp_task *pp_tasks_fork(struct pp_tasks *tasks, const struct pp_perf_event *fork);
void pp_tasks_renumber(struct pp_tasks *tasks, struct pp_task *task, uint32_t tid);
void pp_tasks_remove(struct pp_tasks *tasks, struct pp_task *task);

/* Gives the thread its id and its first THREAD record. Later changes get records of their own. */
void pp_tasks_announce(struct pp_tasks *tasks, struct pp_task *task, uint64_t born);
void pp_tasks_rename(struct pp_tasks *tasks, struct pp_task *task, const char *comm, bool exec,
		     uint64_t time);
void pp_tasks_move(struct pp_tasks *tasks, struct pp_task *task, const char *cgroup, uint64_t time);

/* Takes an MMAP or MMAP2 record. */
void pp_tasks_map(struct pp_tasks *tasks, const struct pp_perf_event *event);

#endif
