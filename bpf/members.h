/* SPDX-License-Identifier: GPL-2.0-only */
/* Who belongs to the target, and under which names. */
#ifndef PP_BPF_MEMBERS_H
#define PP_BPF_MEMBERS_H

#include "emit.h"

#define MAX_CGROUP_DEPTH 1024
#define CGROUP_CACHE 256
#define FIRST_WAIT 1
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

__u64 outside_cgroups[CGROUP_CACHE];

static __always_inline struct upid *pid_number(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* The task's id as the tool sees it. */
static __always_inline __u32 local_tid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = pid_number(pid, shared.pid_level);

	if (BPF_CORE_READ(pid, level) < shared.pid_level ||
	    (__u64)BPF_CORE_READ(number, ns) != shared.pid_namespace)
		return BPF_CORE_READ(task, pid) | PPK_FOREIGN_PID;
	return BPF_CORE_READ(number, nr);
}

static __always_inline __u32 local_pid(struct task_struct *task)
{
	return local_tid(BPF_CORE_READ(task, group_leader));
}

static __noinline bool is_named(struct task_struct *task)
{
	__u32 id = config.scope == PPK_THREADS ? local_tid(task) : local_pid(task);

	return bpf_map_lookup_elem(&named, &id);
}

static __always_inline bool is_starting_command(struct task_struct *task)
{
	return config.scope == PPK_COMMAND && !shared.start && is_named(task);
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
static __noinline bool in_cgroup(struct task_struct *task)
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

/* Whether the target's description covers a task, other than by descent and on whichever CPU. */
static __always_inline bool in_scope(struct task_struct *task)
{
	switch (config.scope) {
	case PPK_COMMAND:
		return false;
	case PPK_CGROUP:
		return task->pid && in_cgroup(task) && task->tgid != shared.own_tgid;
	case PPK_SYSTEM:
		return task->pid && task->tgid != shared.own_tgid;
	default:
		return shared.seeding && is_named(task) && task->tgid != shared.own_tgid;
	}
}

static __always_inline bool is_excluded(const struct ppk_cpu *cpu)
{
	return config.some_cpus && (!cpu || cpu->excluded);
}

/* Whether a task that is no member should be one. */
static __always_inline bool belongs(struct task_struct *task)
{
	if (config.some_cpus) {
		__u32 number = BPF_CORE_READ(task, thread_info.cpu);

		if (is_excluded(bpf_map_lookup_elem(&cpus, &number)))
			return false;
	}
	return in_scope(task);
}

/* The verifier allows no arithmetic on a pointer, but the distance between two is a number. */
static __always_inline __u64 number_of(void *pointer)
{
	return (char *)pointer - (char *)&shared;
}

static __always_inline struct seat *seat_for(struct task_struct *task)
{
	return &seats[number_of(task) * GOLDEN_RATIO >> (64 - SEAT_BITS)];
}

static __always_inline void free_seat(struct task_struct *task)
{
	struct seat *seat = seat_for(task);

	if (seat->owner == number_of(task)) {
		seat->thread.state = PPK_OUTSIDE;
		__sync_lock_test_and_set(&seat->owner, 0);
	}
}

/* Most outsiders have no task storage at all, which is far cheaper to see than a miss. */
static __always_inline struct thread *find_thread(struct task_struct *task)
{
	struct seat *seat = seat_for(task);
	struct thread *thread = NULL;

	if (seat->owner == number_of(task))
		thread = &seat->thread;
	else if (task->bpf_storage)
		thread = bpf_task_storage_get(&threads, task, NULL, 0);
	return thread && thread->state > PPK_JOINING ? thread : NULL;
}

/* @flags are those of bpf_task_storage_get(). */
static __noinline struct thread *place_thread(struct task_struct *task, __u64 flags)
{
	struct seat *seat = seat_for(task);
	__u64 number = number_of(task);

	if ((__sync_val_compare_and_swap(&seat->owner, 0, number) ?: number) == number)
		return &seat->thread;
	return bpf_task_storage_get(&threads, task, NULL, flags);
}

/*
 * An allocation can wake kswapd, which deadlocks under the scheduler's locks. So its hooks never
 * allocate, and the other programs make room beforehand for each task that may join.
 */
static __always_inline void make_room(struct task_struct *task)
{
	place_thread(task, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* @comm is where the kernel has the name. */
static __noinline void introduce(struct thread *thread, struct task_struct *task,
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
	who->uid = task->cred->uid.val;
	who->gid = task->cred->gid.val;
	bpf_probe_read_kernel_str(who->comm, sizeof(who->comm), comm);
	bpf_ringbuf_submit(who, wake_flag());
	thread->unannounced = false;
}

/* The tool can do nothing with the records of a thread that it has not heard of. */
static __always_inline void reintroduce(struct thread *thread, struct task_struct *task)
{
	if (thread->unannounced)
		introduce(thread, task, PPK_REPEATED, task->comm);
}

/* The caller finishes by setting the state. Until then, nobody else sees the thread. */
static __noinline struct thread *new_thread(struct task_struct *task, __u64 time, __u64 stall)
{
	struct thread *thread = place_thread(task, 0);

	if (!thread) {
		count_loss(NULL);
		return NULL;
	}
	if (__sync_val_compare_and_swap(&thread->state, PPK_OUTSIDE, PPK_JOINING) != PPK_OUTSIDE)
		return NULL;
	*thread = (struct thread){
		.state = PPK_JOINING,
		.id = __sync_fetch_and_add(&shared.last_id, 1) + 1,
		.wait = FIRST_WAIT,
		.hooked = shared.return_hook == PPK_HOOK_ALL,
		.since = time,
		.born = time,
		.stall = stall,
		.threshold = ppk_threshold(config.threshold, PPK_QUANTUM_MIN),
		.blocked.limit = PPK_QUANTUM_MIN,
		.runnable.limit = PPK_QUANTUM_MIN,
	};
	return thread;
}

/*
 * Takes in a task that is off its CPU or just getting on. While we are seeding, one that no hook
 * has met has been in its @state from the start. Later ones come from another cgroup.
 */
static __always_inline struct thread *adopt(struct task_struct *task, enum ppk_state state,
					    __u64 time, __u64 stall)
{
	struct thread *thread;

	if (shared.seeding) {
		time = shared.start;
		stall = shared.start_stall;
	}
	thread = new_thread(task, time, stall);
	if (thread) {
		introduce(thread, task, PPK_ATTACHED, task->comm);
		WRITE_ONCE(thread->state, state);
	}
	return thread;
}

/* Notices a change of cgroup. Returns whether it took the thread out of the target. */
static __always_inline bool has_left(struct thread *thread, struct task_struct *task)
{
	if (config.scope < PPK_CGROUP || thread->cgroup_id == cgroup_id(task))
		return false;
	if (!in_scope(task))
		return true;
	introduce(thread, task, PPK_MOVED, task->comm);
	return false;
}

#endif
