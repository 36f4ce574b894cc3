// SPDX-License-Identifier: GPL-2.0-only
/* Copies a thread's stacks into a record, with the system call that it is blocked in. */
#include "emit.h"

#define CHUNK 4096 /* divides every page size */
#define FARTHEST_STACK_TOP (1UL << 26)
#define UNKNOWN_STACK_SIZE (32 << 10)
#define NMI_ATTEMPTS 4

enum capture {
	CAPTURE_SAMPLE,
	CAPTURE_CURRENT,
	CAPTURE_CURRENT_KERNEL,
	CAPTURE_OTHER,
	CAPTURE_OTHER_SLEEPABLE,
};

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

/* In the middle of an exec, the registers belong to a program that is no longer mapped. */
static __always_inline bool has_user_part(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && BPF_CORE_READ(task, mm, end_code);
}

/*
 * The C libraries keep a thread's descriptor just above its stack. The verifier checks this once, on
 * its own: Linux 6.1 goes through the whole copy again for each path that leads to it.
 */
__noinline int user_stack_size(__u64 sp, __u64 start, __u64 descriptor)
{
	__u64 size = start - sp < descriptor - sp ? start - sp : descriptor - sp;

	if (size > FARTHEST_STACK_TOP)
		return UNKNOWN_STACK_SIZE;
	return pp_clamp((size + 15) & ~7UL, 0, PPK_MAX_USER_STACK);
}

struct stack_copy {
	struct bpf_dynptr record;
	__u64 offset; /* in it */
	__u64 address, end;
	struct task_struct *task;
};

/*
 * A piece ends with its page, so one that is not resident reads as zeroes and spoils no other.
 * Returns whether the copy is over. In a plain loop the verifier would go through every turn, for
 * each path that leads to it.
 */
static __always_inline bool copy_piece(struct stack_copy *copy, const bool from_afar)
{
	void *piece = bpf_dynptr_data(&copy->record, copy->offset, CHUNK);
	const void *from = (void *)copy->address;
	__u64 length = pp_clamp(copy->end - copy->address, 0, CHUNK - copy->address % CHUNK);

	if (!piece || !length)
		return true;
	/* This changes nothing. It gives the verifier a bound, which a test does not with every clang. */
	barrier_var(length);
	length = (length - 1) % CHUNK + 1;
	if (from_afar)
		bpf_copy_from_user_task(piece, length, from, copy->task, 0);
	else
		bpf_probe_read_user(piece, length, from);
	copy->address += length;
	copy->offset += length;
	return false;
}

static long copy_own_piece(__u32 turn, struct stack_copy *copy)
{
	return copy_piece(copy, false);
}

static long copy_others_piece(__u32 turn, struct stack_copy *copy)
{
	return copy_piece(copy, true);
}

struct stack_record {
	struct ppk_event event;
	struct ppk_stack stack;
};

static __always_inline bool capture(void *ctx, struct ppk_member *thread, struct ppk_event *event,
				    struct task_struct *task, const enum capture how)
{
	const bool current = how != CAPTURE_OTHER && how != CAPTURE_OTHER_SLEEPABLE;
	const bool in_nmi = how == CAPTURE_SAMPLE && config.samples_in_nmi;
	void *const map = in_nmi ? (void *)&sample_ring : &ring;
	const __u64 *regs = (__u64 *)bpf_task_pt_regs(task);
	struct stack_copy copy = { .offset = sizeof(struct stack_record), .task = task };
	const __u64 filled = bpf_ringbuf_query(map, BPF_RB_AVAIL_DATA);
	enum ppk_user_part user = PPK_USER_NONE;
	struct stack_record *record;
	__u32 room = 0;
	void *piece;
	long size;

	if (how != CAPTURE_CURRENT_KERNEL && has_user_part(task)) {
		if (current && config.call_graph == PPK_FP) {
			user = PPK_USER_CHAIN;
			room = PPK_MAX_FRAMES * sizeof(__u64);
		} else if (how == CAPTURE_OTHER || config.call_graph == PPK_NO_CALL_GRAPH ||
			   filled > config.ring_size / 2) {
			/* If the tool is behind, five of these fit where one whole stack would. */
			user = PPK_USER_REGS;
		} else {
			user = PPK_USER_BYTES;
			bpf_probe_read_kernel(&copy.address, sizeof(__u64), regs + PPK_REG_SP);
			copy.end =
				copy.address + user_stack_size(copy.address,
							       BPF_CORE_READ(task, mm, start_stack),
							       thread_pointer(task));
			room = copy.end - copy.address + CHUNK;
		}
	}

	/* The last eighth of the ring is for the small records that the others depend on. */
	if (filled > config.ring_size / 8 * 7) {
		count_loss(thread);
		return false;
	}
	/* Before Linux 6.15, an NMI does not wait for another CPU to release the ring's lock. */
	for (int attempt = 1;
	     bpf_ringbuf_reserve_dynptr(map, sizeof(*record) + room, 0, &copy.record) && in_nmi &&
	     attempt < NMI_ATTEMPTS;
	     attempt++)
		bpf_ringbuf_discard_dynptr(&copy.record, BPF_RB_NO_WAKEUP);
	record = bpf_dynptr_data(&copy.record, 0, sizeof(*record));
	if (!record) {
		bpf_ringbuf_discard_dynptr(&copy.record, BPF_RB_NO_WAKEUP);
		count_loss(thread);
		return false;
	}
	record->event = *event;
	record->event.head.flags |= PPK_HAS_STACK;
	record->stack.user = user;
	record->stack.user_size = copy.end - copy.address;
	if (current)
		size = bpf_get_stack(ctx, record->stack.kernel, sizeof(record->stack.kernel), 0);
	else
		size = bpf_get_task_stack(task, record->stack.kernel, sizeof(record->stack.kernel),
					  0);
	record->stack.nr_kernel = size > 0 ? (__u64)size / sizeof(__u64) : 0;

	if (user != PPK_USER_NONE) {
		record->stack.exec_pages = BPF_CORE_READ(task, mm, exec_vm);
		record->stack.mapping_lost = *mapping_lost(task);
		bpf_probe_read_kernel(record->stack.regs, sizeof(record->stack.regs), regs);
	}
	if (how == CAPTURE_SAMPLE)
		record->stack.precise_ip =
			config.precise ? ((struct bpf_perf_event_data *)ctx)->regs[PPK_REG_IP] : 0;
	else if (event->head.type != PPK_WAKE)
		describe_call(&record->stack, task);
	if (current && user == PPK_USER_CHAIN) {
		piece = bpf_dynptr_data(&copy.record, sizeof(*record),
					PPK_MAX_FRAMES * sizeof(__u64));
		size = piece ? bpf_get_stack(ctx, piece, PPK_MAX_FRAMES * sizeof(__u64),
					     BPF_F_USER_STACK) :
			       0;
		record->stack.user_size = size > 0 ? size : 0;
	}
	if (user == PPK_USER_BYTES)
		bpf_loop(PPK_MAX_USER_STACK / CHUNK + 1,
			 how == CAPTURE_OTHER_SLEEPABLE ? copy_others_piece : copy_own_piece, &copy,
			 0);

	/* A thread that ran while we read from afar has left us a mixture of two stacks. */
	if (how == CAPTURE_OTHER_SLEEPABLE && (READ_ONCE(thread->wait) != event->wait ||
					       READ_ONCE(thread->sched.state) == PP_STATE_RUNNING))
		record->event.head.flags &= ~PPK_HAS_STACK;
	bpf_ringbuf_submit_dynptr(&copy.record, wake_flag_of(map));
	return true;
}

__hidden bool emit_sample(void *ctx, struct ppk_member *thread, struct ppk_event *event)
{
	return capture(ctx, thread, event, bpf_get_current_task_btf(), CAPTURE_SAMPLE);
}

__hidden bool emit_with_own_stack(void *ctx, struct ppk_member *thread, struct ppk_event *event)
{
	return capture(ctx, thread, event, bpf_get_current_task_btf(), CAPTURE_CURRENT);
}

__hidden bool emit_with_own_kernel_stack(void *ctx, struct ppk_event *event)
{
	return capture(ctx, NULL, event, bpf_get_current_task_btf(), CAPTURE_CURRENT_KERNEL);
}

__hidden bool emit_with_stack_of(struct task_struct *task, struct ppk_member *thread,
				 struct ppk_event *event)
{
	return capture(NULL, thread, event, task, CAPTURE_OTHER);
}

__hidden bool emit_with_whole_stack_of(struct task_struct *task, struct ppk_member *thread,
				       struct ppk_event *event)
{
	return capture(NULL, thread, event, task, CAPTURE_OTHER_SLEEPABLE);
}
