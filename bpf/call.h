/* SPDX-License-Identifier: GPL-2.0-only */
/* The system call that a thread is blocked in, from which the tool takes the wait's class. */
#ifndef PP_BPF_CALL_H
#define PP_BPF_CALL_H

#include "kernel.h"

static __always_inline void describe_file(struct ppk_call *call, struct task_struct *task)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct dentry *dentry;
	struct file *file;

	if ((__u32)call->argument >= BPF_CORE_READ(table, max_fds))
		return;
	bpf_probe_read_kernel(&file, sizeof(file),
			      BPF_CORE_READ(table, fd) + (__u32)call->argument);
	dentry = BPF_CORE_READ(file, f_path.dentry);
	if (BPF_CORE_READ(dentry, d_sb, s_magic) == ANON_INODE_FS_MAGIC)
		bpf_probe_read_kernel_str(call->anonymous_name, sizeof(call->anonymous_name),
					  BPF_CORE_READ(dentry, d_name.name));
	else
		call->file_type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
}

/* After the registers and the user part's kind are in @stack. */
static __always_inline void describe_call(struct ppk_stack *stack, struct task_struct *task)
{
	struct ppk_call *call = &stack->call;

	*call = (struct ppk_call){
		.number = -1,
		.in_iowait = BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait),
	};
	if (stack->user == PPK_USER_NONE)
		return;
	call->number = stack->regs[PPK_REG_SYSCALL];
	call->compat = in_compat_syscall(task);
	call->argument =
		call->compat ? (__u32)stack->regs[PPK_REG_COMPAT_ARG0] : stack->regs[PPK_REG_ARG0];
	describe_file(call, task);
}

#endif
