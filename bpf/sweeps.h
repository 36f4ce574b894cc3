/* SPDX-License-Identifier: GPL-2.0-only */
/* Counting a thread that is on this CPU, away from any switch. */
#ifndef PP_BPF_SWEEPS_H
#define PP_BPF_SWEEPS_H

#include "state.h"

/* Makes the current @task a member. */
__hidden void enter_running(struct ppk_cpu *cpu, struct task_struct *task, __u64 now);
/* Brings this CPU's thread up to date. The caller must not be in the middle of a switch. */
__hidden int visit(void);
/* Each CPU sends the last record of its own @task, the first time that it sees the end. */
__hidden void finish_cpu(struct ppk_cpu *cpu, struct task_struct *task);

#endif
