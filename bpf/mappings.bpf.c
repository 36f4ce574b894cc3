// SPDX-License-Identifier: GPL-2.0-only
/*
 * Code that the target maps. perf's own mmap records would need an event in every task, which slows
 * each switch, or one on every CPU, which copies out what all other processes map.
 */
#include "members.h"

#define MAX_PATH_STEPS 256
#define MNT_NS_INTERNAL ((void *)-22L)

struct path_walk {
	struct ppk_mapping *mapping;
	struct mount *mount, *root_mount;
	struct dentry *dentry, *root;
};

static __always_inline struct mount *mount_of(struct vfsmount *mnt)
{
	return (void *)mnt - bpf_core_field_offset(struct mount, mnt);
}

static long step_up(__u32 step, struct path_walk *walk)
{
	struct dentry *dentry = walk->dentry;
	struct mount *mount = walk->mount;
	__u64 used = walk->mapping->names_size;
	long size;

	if ((dentry == walk->root && mount == walk->root_mount) || used >= PPK_PATH_SIZE)
		return true;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		return walk->mount == mount;
	}
	size = bpf_probe_read_kernel_str(walk->mapping->names + used, PPK_NAME_SIZE,
					 BPF_CORE_READ(dentry, d_name.name));
	if (size <= 0)
		return true;
	walk->mapping->names_size += size;
	walk->dentry = BPF_CORE_READ(dentry, d_parent);
	return walk->dentry == dentry;
}

static __always_inline void name_file(struct ppk_mapping *mapping, struct file *file,
				      struct task_struct *task)
{
	struct backing_file *backing = (void *)file;
	struct path_walk walk = {
		.mapping = mapping,
		.mount = mount_of(BPF_CORE_READ(file, f_path.mnt)),
		.dentry = BPF_CORE_READ(file, f_path.dentry),
		.root_mount = mount_of(BPF_CORE_READ(task, fs, root.mnt)),
		.root = BPF_CORE_READ(task, fs, root.dentry),
	};
	struct mount *mount = walk.mount;
	struct dentry *dentry;

	/* An overlay maps the file of a layer, through a mount that no process can see. */
	if (bpf_core_field_exists(backing->user_path) &&
	    BPF_CORE_READ(mount, mnt_ns) == MNT_NS_INTERNAL &&
	    BPF_CORE_READ(backing, user_path.dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC) {
		walk.mount = mount_of(BPF_CORE_READ(backing, user_path.mnt));
		walk.dentry = BPF_CORE_READ(backing, user_path.dentry);
	}
	dentry = walk.dentry;
	mapping->file_size = BPF_CORE_READ(file, f_inode, i_size);
	if (BPF_CORE_READ(dentry, d_sb, s_magic) != OVERLAYFS_SUPER_MAGIC)
		mapping->inode = BPF_CORE_READ(file, f_inode, i_ino);
	bpf_loop(MAX_PATH_STEPS, step_up, &walk, 0);
}

SEC("fentry/perf_event_mmap")
int on_mmap(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct vm_area_struct *vma = (void *)ctx[0];
	struct ppk_mapping *mapping;
	struct file *file;
	__u64 owner, now;

	if (!(vma->vm_flags & VM_EXEC) || !(find_member(task) || is_starting_command(task)))
		return 0;
	now = bpf_ktime_get_ns();
	mapping = bpf_ringbuf_reserve(&ring, sizeof(*mapping), 0);
	if (!mapping) {
		count_loss(NULL);
		*mapping_lost(task) = now;
		return 0;
	}
	file = BPF_CORE_READ(vma, vm_file);
	owner = bpf_get_current_uid_gid();
	__builtin_memset(mapping, 0, offsetof(struct ppk_mapping, names));
	mapping->head.type = PPK_MAPPING;
	mapping->head.time = now;
	mapping->start = vma->vm_start;
	mapping->len = vma->vm_end - vma->vm_start;
	mapping->page_offset = vma->vm_pgoff;
	mapping->exec_id = task->self_exec_id;
	mapping->pid = local_pid(task);
	mapping->uid = owner;
	mapping->gid = owner >> 32;
	if (file)
		name_file(mapping, file, task);
	else if (vma->vm_ops)
		mapping->head.flags = PPK_SPECIAL_MAPPING;
	bpf_ringbuf_submit(mapping, wake_flag());
	return 0;
}
