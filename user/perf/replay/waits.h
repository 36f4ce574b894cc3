/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides which of the converter's waits become records, and describes them. */
#ifndef PP_PERF_REPLAY_WAITS_H
#define PP_PERF_REPLAY_WAITS_H

#include "perf/replay/convert.h"

/* Takes the sample that a thread took as it left its CPU. */
void pp_waits_keep_sample(struct pp_converter *converter, const struct pp_perf_event *event);
/* The blocked @task became runnable. @waker is NULL for an interrupt. */
void pp_waits_wake(struct pp_converter *converter, struct pp_task *task,
		   const struct pp_task *waker, const struct pp_stack *waker_stack);

/* By the kernel's frames or, if there are none, by the C library's function. */
enum pp_wait_class pp_waits_classify(const struct pp_stack *stack);

/* @task's wait is over, and in its clocks. @flags are enum pp_wait_flag. */
void pp_waits_end(struct pp_converter *converter, struct pp_task *task, uint32_t flags);
/* Puts a STATE record. */
void pp_waits_show(struct pp_converter *converter, struct pp_task *task);

#endif
