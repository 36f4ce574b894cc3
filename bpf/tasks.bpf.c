// SPDX-License-Identifier: GPL-2.0-only
/* Births, new names and moves between cgroups. A death is a switch. */
#include "sweeps.h"
#include "waits.h"

/* Unlike sched_process_fork, this also sees io_uring's workers. */
SEC("tp_btf/task_newtask")
int on_new_task(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0], *current = bpf_get_current_task_btf();
	struct ppk_member *parent = find_member(current), *thread;
	bool ambient = pp_target_is_ambient(config.target);
	struct ppk_cpu *cpu = this_cpu();
	__u64 now;

	/* If we missed the death of a task at this address, the new one must not pass for it. */
	free_bucket(task);
	if ((ambient || !parent) && !in_target(task))
		return 0;
	make_room(task);
	if (!cpu || !measuring() || (!ambient && !parent) || is_excluded(cpu))
		return 0;
	now = bpf_ktime_get_ns();
	thread = new_member(task, now, stall_clock(cpu, now));
	if (!thread)
		return 0;
	if (parent && parent->of_command && task->tgid == current->tgid) {
		thread->of_command = true;
		__sync_fetch_and_add(&shared.command_threads, 1);
	}
	thread->parent = parent ? parent->id : 0;
	announce(thread, task, PPK_FORKED, task->comm);
	thread->hooked = shared.return_hook != PPK_HOOK_NONE;
	publish(thread, PP_STATE_RUNNABLE);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct ppk_member *thread = find_member(task);
	struct ppk_cpu *cpu = this_cpu();

	if (!cpu || shared.end)
		return 0;
	if (thread) {
		announce(thread, task, PPK_EXECED, task->comm);
	} else if (is_starting_command(task)) {
		make_room(task);
		shared.start = bpf_ktime_get_ns();
		shared.command_threads = 1;
		enter_running(cpu, task, shared.start);
	}
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct ppk_member *thread = find_member(task);

	if (thread && !shared.end)
		announce(thread, task, PPK_RENAMED, (const char *)ctx[1]);
	return 0;
}

/* Most tasks move themselves. Others may be running elsewhere, so the tool has to visit them. */
SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[2];

	if (!find_member(task) && in_target(task))
		make_room(task);
	if (!__sync_lock_test_and_set(&shared.moved, true))
		wake_tool();
	return visit();
}
