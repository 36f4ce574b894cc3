/* SPDX-License-Identifier: GPL-2.0-only */
/* Who belongs to the target, and under which names. */
#ifndef PP_BPF_MEMBERS_H
#define PP_BPF_MEMBERS_H

#include "emit.h"

#define FIRST_WAIT 1
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

__hidden bool is_named(struct task_struct *task);
__hidden bool in_cgroup(struct task_struct *task);
/*
 * An allocation can wake kswapd, which deadlocks under the scheduler's locks. So its hooks never
 * allocate, and the other programs make room beforehand for each task that may join.
 */
__hidden void make_room(struct task_struct *task);
/* Nobody else sees the thread until publish(). */
__hidden struct ppk_member *new_member(struct task_struct *task, __u64 time, __u64 stall);
/* Tells the tool who the thread is. @comm is where the kernel has the name. */
__hidden void announce(struct ppk_member *thread, struct task_struct *task,
		       enum ppk_record_type type, const char *comm);
/* The thread's clocks are up to @at if it was running. One that only leaves keeps its room. */
__hidden void remove_member(struct ppk_member *thread, struct task_struct *task,
			    const struct pp_instant *at, __u16 flags);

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

static __always_inline bool is_starting_command(struct task_struct *task)
{
	return config.target == PP_TARGET_COMMAND && !shared.start && is_named(task);
}

/* Whether the target's description covers a task, other than by descent and on whichever CPU. */
static __always_inline bool in_target(struct task_struct *task)
{
	switch (config.target) {
	case PP_TARGET_COMMAND:
		return false;
	case PP_TARGET_CGROUP:
		return task->pid && in_cgroup(task) && task->tgid != shared.own_tgid;
	case PP_TARGET_SYSTEM:
		return task->pid && task->tgid != shared.own_tgid;
	default:
		return shared.attaching && is_named(task) && task->tgid != shared.own_tgid;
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
	return in_target(task);
}

/* The verifier allows no arithmetic on a pointer, but the distance between two is a number. */
static __always_inline __u64 number_of(void *pointer)
{
	return (char *)pointer - (char *)&shared;
}

static __always_inline struct ppk_bucket *bucket_of(struct task_struct *task)
{
	return &buckets[number_of(task) * GOLDEN_RATIO >> (64 - PPK_BUCKET_BITS)];
}

static __always_inline void free_bucket(struct task_struct *task)
{
	struct ppk_bucket *bucket = bucket_of(task);

	if (bucket->owner == number_of(task)) {
		bucket->thread.membership = PPK_OUTSIDE;
		__sync_lock_test_and_set(&bucket->owner, 0);
	}
}

/* Most outsiders have no task storage at all, which is far cheaper to see than a miss. */
static __always_inline struct ppk_member *look_up(struct task_struct *task, const bool hot)
{
	struct ppk_bucket *bucket = bucket_of(task);
	struct ppk_member *thread = NULL;

	if (bucket->owner == number_of(task))
		thread = &bucket->thread;
	else if (hot ? task->bpf_storage : BPF_CORE_READ(task, bpf_storage))
		thread = bpf_task_storage_get(&threads, task, NULL, 0);
	return thread && thread->membership == PPK_INSIDE ? thread : NULL;
}

static __always_inline struct ppk_member *find_member(struct task_struct *task)
{
	return look_up(task, false);
}

/* For outsiders' switches. It is quicker to run and slower to load: see kernel.h. */
static __always_inline struct ppk_member *find_member_hot(struct task_struct *task)
{
	return look_up(task, true);
}

static __always_inline void publish(struct ppk_member *thread, enum pp_run_state state)
{
	WRITE_ONCE(thread->sched.state, state);
	WRITE_ONCE(thread->membership, PPK_INSIDE);
}

/* The tool can do nothing with the records of a thread that it has not heard of. */
static __always_inline void announce_again(struct ppk_member *thread, struct task_struct *task)
{
	if (thread->unannounced)
		announce(thread, task, PPK_REPEATED, task->comm);
}

/*
 * Takes in a task that is off its CPU or just getting on. While we are attaching, one that no hook
 * has met has been in its @state from the start. Later ones come from another cgroup.
 */
static __always_inline struct ppk_member *
add_member(struct task_struct *task, enum pp_run_state state, __u64 time, __u64 stall)
{
	struct ppk_member *thread;

	if (shared.attaching) {
		time = shared.start;
		stall = shared.start_stall;
	}
	thread = new_member(task, time, stall);
	if (thread) {
		announce(thread, task, PPK_ATTACHED, task->comm);
		publish(thread, state);
	}
	return thread;
}

/* Notices a change of cgroup. Returns whether it took the thread out of the target. */
static __always_inline bool has_left(struct ppk_member *thread, struct task_struct *task)
{
	if (!pp_target_is_ambient(config.target) || thread->cgroup_id == cgroup_id(task))
		return false;
	if (!in_target(task))
		return true;
	announce(thread, task, PPK_MOVED, task->comm);
	return false;
}

#endif
