// SPDX-License-Identifier: GPL-2.0-only
/* Whether a task is dumpable has moved out of its mm. */
#include <linux/sched.h>
#include <linux/sched/exec_state.h>

static inline bool test(struct task_struct *task)
{
	return rcu_dereference(task->exec_state)->dumpable == TASK_DUMPABLE_OWNER;
}
