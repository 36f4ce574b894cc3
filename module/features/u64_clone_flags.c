// SPDX-License-Identifier: GPL-2.0-only
/* The task_newtask tracepoint passes a u64, where it passed an unsigned long. */
#include <linux/sched.h>
#include <trace/events/task.h>

static inline void test(void (*probe)(void *data, struct task_struct *task, u64 flags))
{
	check_trace_callback_type_task_newtask(probe);
}
