/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns perf's records, with its switches and in time order, into ours. The caller puts START, and
 * finds the sink's error in @tasks. A record that comes late counts as of the present.
 */
#ifndef PP_PERF_REPLAY_CONVERT_H
#define PP_PERF_REPLAY_CONVERT_H

#include "perf/replay/tasks.h"

struct pp_converter_options {
	enum pp_arch arch;
	uint64_t threshold; /* 0 to adapt */
	bool follow_forks;
	bool cpu_wide; /* a thread is then seen to run on after its EXIT record */
	bool wait_stacks; /* each wait should have one */

	/* The hooks are optional. */
	void *context;
	/* A thread has turned up without a fork. Name it. */
	void (*discover)(void *context, struct pp_task *task);
	/* The stack of a wait of @ns that came without one. */
	const struct pp_stack *(*find_stack)(void *context, const struct pp_task *task,
					     uint64_t ns);
};

struct pp_converter {
	struct pp_converter_options options;
	struct pp_tasks tasks;
	struct pp_replay replay;
	struct pp_checkpoint totals; /* the caller keeps all but the switches and the threshold */
	uint64_t stackless; /* long waits whose stacks did not arrive */

	/* The rest is private. */
	struct pp_budget budget;
	GHashTable *exited; /* by tid: when it ended */
	struct pp_task *on_cpu[PP_MAX_LEVEL];
	struct pp_level levels[PP_MAX_LEVEL + 1];
};

struct pp_converter *pp_converter_new(const struct pp_converter_options *options,
				      struct pp_resolver *resolver, struct pp_sink *sink,
				      uint64_t start);
void pp_converter_free(struct pp_converter *converter);
void pp_converter_move_stacks(struct pp_converter *converter, struct pp_stacks *stacks);

void pp_convert_advance(struct pp_converter *converter, uint64_t time);
enum pp_run_state pp_convert_state(const struct pp_converter *converter,
				   const struct pp_task *task);
/* Announces a task that the caller has added, and starts its clocks. */
void pp_convert_join(struct pp_converter *converter, struct pp_task *task, enum pp_run_state state);
/* Ends and frees @task. @flags are enum pp_exit_flag. */
void pp_convert_exit(struct pp_converter *converter, struct pp_task *task, uint32_t flags);

/* Takes any record but a sample. */
void pp_convert_event(struct pp_converter *converter, const struct pp_perf_event *event);
/* The running thread that a sample interrupted, or NULL if it is none of the target's. */
struct pp_task *pp_convert_sampled(struct pp_converter *converter,
				   const struct pp_perf_event *event);
/* Completes @sample with what the switches tell, and puts it. */
void pp_convert_sample(struct pp_converter *converter, struct pp_task *task,
		       const struct pp_cpu_sample *sample);
/* Takes the sample that a thread took as it left its CPU. */
void pp_convert_wait_sample(struct pp_converter *converter, const struct pp_perf_event *event);
/* The blocked @task became runnable. @waker is NULL for an interrupt. */
void pp_convert_wake(struct pp_converter *converter, struct pp_task *task,
		     const struct pp_task *waker, const struct pp_stack *waker_stack);
/* Records were dropped. Unless they were only samples, a switch may be among them. */
void pp_convert_loss(struct pp_converter *converter, const struct pp_perf_event *lost,
		     bool only_samples);

/* STATE records and a CHECKPOINT, as of the present. With @last, no thread is left out. */
void pp_convert_checkpoint(struct pp_converter *converter, bool last);

#endif
