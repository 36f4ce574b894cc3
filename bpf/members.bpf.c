// SPDX-License-Identifier: GPL-2.0-only
/* The slow paths of membership: joining, leaving and the search of cgroups. */
#include "members.h"

#define MAX_CGROUP_DEPTH 1024
#define CGROUP_CACHE 256

static __u64 outside_cgroups[CGROUP_CACHE];

__hidden bool is_named(struct task_struct *task)
{
	__u32 id = config.target == PP_TARGET_THREADS ? local_tid(task) : local_pid(task);

	return bpf_map_lookup_elem(&named, &id);
}

struct climb {
	struct cgroup *cgroup;
	bool found;
};

static long climb_once(__u32 step, struct climb *climb)
{
	struct cgroup *cgroup = climb->cgroup;

	climb->found = BPF_CORE_READ(cgroup, kn, id) == config.cgroup_id;
	climb->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	return climb->found || !climb->cgroup;
}

/* A cgroup never changes its parent, so we can remember some that are outside. */
__hidden bool in_cgroup(struct task_struct *task)
{
	__u64 id = task->cgroups->dfl_cgrp->kn->id, *outside = &outside_cgroups[id % CGROUP_CACHE];
	struct climb climb;

	if (*outside == id)
		return false;
	climb = (struct climb){ .cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp) };
	bpf_loop(MAX_CGROUP_DEPTH, climb_once, &climb, 0);
	if (!climb.found && id == cgroup_id(task))
		*outside = id;
	return climb.found;
}

/* @flags are those of bpf_task_storage_get(). */
static __always_inline struct ppk_member *place_member(struct task_struct *task, __u64 flags)
{
	struct ppk_bucket *bucket = bucket_of(task);
	__u64 number = number_of(task);

	if ((__sync_val_compare_and_swap(&bucket->owner, 0, number) ?: number) == number)
		return &bucket->thread;
	return bpf_task_storage_get(&threads, task, NULL, flags);
}

__hidden void make_room(struct task_struct *task)
{
	place_member(task, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

__hidden void announce(struct ppk_member *thread, struct task_struct *task,
		       enum ppk_record_type type, const char *comm)
{
	__u64 now = bpf_ktime_get_ns();
	struct ppk_identity *who;

	if (type != PPK_REPEATED)
		thread->cgroup_id = cgroup_id(task);
	if (!config.recording)
		return;
	who = bpf_ringbuf_reserve(&ring, sizeof(*who), 0);
	if (!who) {
		thread->unannounced = true;
		if (type != PPK_REPEATED)
			count_loss(thread);
		return;
	}
	who->head = (struct ppk_head){
		.type = type,
		.flags = task->flags & PF_KTHREAD ? PPK_KTHREAD : 0,
		.thread = thread->id,
		.time = now,
	};
	who->born = thread->born;
	who->cgroup_id = thread->cgroup_id;
	who->exec_id = task->self_exec_id;
	who->parent = thread->parent;
	who->pid = local_pid(task);
	who->tid = local_tid(task);
	who->uid = BPF_CORE_READ(task, cred, uid.val);
	who->gid = BPF_CORE_READ(task, cred, gid.val);
	bpf_probe_read_kernel_str(who->comm, sizeof(who->comm), comm);
	bpf_ringbuf_submit(who, wake_flag());
	thread->unannounced = false;
}

__hidden struct ppk_member *new_member(struct task_struct *task, __u64 time, __u64 stall)
{
	struct ppk_member *thread = place_member(task, 0);

	if (!thread) {
		count_loss(NULL);
		return NULL;
	}
	if (__sync_val_compare_and_swap(&thread->membership, PPK_OUTSIDE, PPK_JOINING) !=
	    PPK_OUTSIDE)
		return NULL;
	*thread = (struct ppk_member){
		.membership = PPK_JOINING,
		.id = __sync_fetch_and_add(&shared.last_id, 1) + 1,
		.wait = FIRST_WAIT,
		.hooked = shared.return_hook == PPK_HOOK_ALL,
		.sched.since = { .time = time, .stall = stall },
		.born = time,
		.threshold = pp_threshold(config.threshold, PP_QUANTUM_MIN),
		.blocked.stretch = PP_QUANTUM_MIN,
		.runnable.stretch = PP_QUANTUM_MIN,
	};
	return thread;
}

/* Not inlined: all the frames of a call chain share 512 bytes, and an event takes half. */
static __noinline void emit_exit(struct ppk_member *thread, const struct pp_instant *at,
				 __u16 flags)
{
	struct ppk_event event;

	describe_open_wait(&event, PPK_EXIT, thread, at);
	event.head.flags = flags;
	WRITE_ONCE(thread->membership, PPK_OUTSIDE);
	emit(NULL, &event, sizeof(event));
}

__hidden void remove_member(struct ppk_member *thread, struct task_struct *task,
			    const struct pp_instant *at, __u16 flags)
{
	announce_again(thread, task);
	emit_exit(thread, at, flags);
	if (thread->of_command && __sync_fetch_and_add(&shared.command_threads, -1) == 1)
		__sync_val_compare_and_swap(&shared.end, 0, at->time);
	if (!(flags & PPK_LEFT))
		free_bucket(task);
}
