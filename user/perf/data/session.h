/* SPDX-License-Identifier: GPL-2.0-only */
/* The second pass: what its parts share. */
#ifndef PP_PERF_DATA_SESSION_H
#define PP_PERF_DATA_SESSION_H

#include "perf/data/summary.h"
#include "perf/replay/tasks.h"

/* A sample, described but for its time. */
struct pp_imported_sample {
	struct pp_cpu_sample sample;
	struct pp_value values[PP_MAX_VALUES];
	/* How far the module's counters have advanced. */
	uint64_t wall, running, parallelism;
	bool has_wall, has_running;
};

struct pp_import_session {
	struct pp_perf_summary *summary;
	struct pp_stacks *stacks;
	struct pp_resolver *resolver;
	struct pp_sink *sink;
	struct pp_start start;
	uint64_t t0, end;
	struct pp_checkpoint totals;

	struct pp_tasks *tasks; /* set by the timing's open() */
	GHashTable *counts; /* the last value of each counter that samples read */
	uint32_t idle_id;
};

/* A way to give threads their time. Events come in time order. */
struct pp_timing_ops {
	/* Sets the session's @tasks. */
	void *(*open)(struct pp_import_session *session);
	/* The threads that perf found in /proc are in @tasks, unannounced. */
	void (*begin)(void *self);
	/* Any record but a mapping. */
	void (*take)(void *self, struct pp_perf_event *event);
	/* Ends with a CHECKPOINT, and returns its time. */
	uint64_t (*end)(void *self);
	void (*close)(void *self);
};

/* From switches, and from the samples alone. */
extern const struct pp_timing_ops pp_exact_timing, pp_sampled_timing;

void pp_session_read(struct pp_import_session *session, struct pp_task *task,
		     const struct pp_perf_event *event, struct pp_imported_sample *imported);
/* Puts a sample of the idle task, which is in no context and so carries no time. Returns its stack. */
const struct pp_stack *pp_session_put_idle(struct pp_import_session *session,
					   const struct pp_perf_event *event);

/* Puts a NOTE for each thing that the user should know about the file. */
void pp_session_put_notes(struct pp_import_session *session);

#endif
