/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the kernel that we read. libbpf finds each field's place when it loads us. */
#ifndef PP_BPF_KERNEL_H
#define PP_BPF_KERNEL_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "probes/abi.h"

#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_RTLOCK_WAIT 0x1000
#define PF_IO_WORKER 0x10
#define PF_SIGNALED 0x400
#define PF_KTHREAD 0x200000
#define VM_EXEC 0x4
#define OVERLAYFS_SUPER_MAGIC 0x794c7630
#define ANON_INODE_FS_MAGIC 0x09041934
#define S_IFMT 0170000
#define TS_COMPAT 0x2
#define TIF_32BIT 22

struct bpf_perf_event_data {
	__u64 regs[PPK_NR_SAMPLE_REGS];
	__u64 sample_period;
	__u64 addr;
};

/*
 * To follow a pointer of these, the verifier searches all of the kernel's types by name, which takes
 * a millisecond. So only hot paths do that, and the others use BPF_CORE_READ().
 */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

typedef struct {
	__u32 val;
} kuid_t;

typedef struct {
	__u32 val;
} kgid_t;

struct cred {
	kuid_t uid;
	kgid_t gid;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	long long i_size;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct super_block *d_sb;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct backing_file {
	struct path user_path;
};

struct fs_struct {
	struct path root;
};

struct mm_struct {
	unsigned long end_code, start_stack, exec_vm;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
	const struct vm_operations_struct *vm_ops;
};

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
	struct {
		unsigned long tp_value;
	} uw;
#else
	unsigned long fsbase, gsbase;
#endif
};

struct thread_info {
	unsigned long flags;
	__u32 status;
	__u32 cpu;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	int pid, tgid;
	unsigned int in_iowait : 1;
	__u64 self_exec_id;
	struct cred *cred;
	char comm[PPK_COMM_SIZE];
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct files_struct *files;
	struct css_set *cgroups;
	struct bpf_local_storage *bpf_storage;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

static __always_inline bool is_asleep(unsigned int state)
{
	return state != TASK_RUNNING && state != TASK_WAKING;
}

#ifdef __TARGET_ARCH_arm64
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread.uw.tp_value);
}

static __always_inline bool in_compat_syscall(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread_info.flags) & 1UL << TIF_32BIT;
}
#else
/* A 32-bit task keeps it in the other segment. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread.fsbase) ?: BPF_CORE_READ(task, thread.gsbase);
}

static __always_inline bool in_compat_syscall(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread_info.status) & TS_COMPAT;
}
#endif

static __always_inline __u64 cgroup_id(struct task_struct *task)
{
	return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

#endif
