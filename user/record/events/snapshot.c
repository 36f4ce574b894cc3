// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "record/events/snapshot.h"
#include "record/target/proc.h"

#define PF_KTHREAD 0x00200000
/* In /proc/TID/stat, counting from the state. */
#define STAT_FLAGS 6
#define STAT_PROCESSOR 36

#define STACK_PIECE 4096
#define STACK_PIECES 16
#ifdef __aarch64__
#define DWARF_SP 31
#else
#define DWARF_SP 7
#endif

bool pp_proc_read_thread(pid_t tid, struct pp_proc_thread *thread)
{
	g_autofree char *status = g_strdup_printf("/proc/%d/task/%d/status", tid, tid);
	g_autofree char *stat = pp_proc_read(tid, "stat");
	char *name = stat ? strchr(stat, '(') : NULL, *rest = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = NULL;

	if (!name || !rest || !rest[1])
		return false;
	*rest = '\0';
	fields = g_strsplit(rest + 2, " ", 0);
	if (g_strv_length(fields) <= STAT_PROCESSOR)
		return false;
	*thread = (struct pp_proc_thread){
		.pid = pp_read_field(status, "Tgid:", 0),
		.tid = tid,
		.state = fields[0][0],
		.cpu = g_ascii_strtoull(fields[STAT_PROCESSOR], NULL, 10),
		.kernel = g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & PF_KTHREAD,
	};
	g_strlcpy(thread->comm, name + 1, sizeof(thread->comm));
	return thread->pid > 0;
}

/* In pieces, because a read that runs off the stack keeps only the pieces that were whole. */
static GBytes *copy_stack(pid_t tid, uint64_t sp)
{
	g_autofree void *copy = g_malloc(STACK_PIECES * STACK_PIECE);
	struct iovec local = { copy, STACK_PIECES * STACK_PIECE }, remote[STACK_PIECES];
	ssize_t size;

	for (int i = 0; i < STACK_PIECES; i++) {
		remote[i] = (struct iovec){ (void *)sp, STACK_PIECE - sp % STACK_PIECE };
		sp += remote[i].iov_len;
	}
	size = process_vm_readv(tid, &local, 1, remote, STACK_PIECES, 0);
	return g_bytes_new(copy, MAX(size, 0));
}

/* /proc/TID/syscall ends with the stack pointer and the instruction pointer. */
void pp_proc_capture(struct pp_proc_thread *thread)
{
	g_autofree char *text = thread->kernel ? NULL : pp_proc_read(thread->tid, "syscall");
	g_auto(GStrv) fields = g_strsplit(text ?: "", " ", 0);
	size_t nr = g_strv_length(fields);

	if (nr >= 3) {
		thread->sp = g_ascii_strtoull(fields[nr - 2], NULL, 16);
		thread->ip = g_ascii_strtoull(fields[nr - 1], NULL, 16);
		thread->user_stack = copy_stack(thread->tid, thread->sp);
	}
	thread->kernel_stack = pp_proc_read(thread->tid, "stack");
	thread->captured = pp_now();
}

void pp_proc_release(struct pp_proc_thread *thread)
{
	g_clear_pointer(&thread->user_stack, g_bytes_unref);
	g_clear_pointer(&thread->kernel_stack, g_free);
}

static const struct pp_stack *unwind_user(const struct pp_proc_thread *thread,
					  struct pp_resolver *resolver)
{
	const uint64_t regs[PP_NR_REGS] = { [DWARF_SP] = thread->sp };
	const struct pp_raw_stack raw = {
		.user = PP_USER_REGS,
		.ip = thread->ip,
		.regs = regs,
		.regs_valid = 1U << DWARF_SP,
		.stack = g_bytes_get_data(thread->user_stack, NULL),
		.stack_size = g_bytes_get_size(thread->user_stack),
	};

	return pp_resolver_stack(resolver, thread->pid, &raw);
}

/* /proc/TID/stack has lines like "[<0>] do_wait+0x6e/0x100 [module]", from the leaf. */
const struct pp_stack *pp_proc_unwind(struct pp_proc_thread *thread, struct pp_resolver *resolver,
				      struct pp_stacks *stacks)
{
	const struct pp_stack *stack = thread->ip ? unwind_user(thread, resolver) : NULL;
	g_auto(GStrv) lines = g_strsplit(thread->kernel_stack ?: "", "\n", 0);

	for (size_t i = g_strv_length(lines); i-- && (!stack || stack->depth < PP_MAX_DEPTH);) {
		char *name = strstr(lines[i], "] "), *plus = strchr(lines[i], '+');
		struct pp_frame frame = { .flags = PP_FRAME_KERNEL };

		if (!name || !plus || plus < name)
			continue;
		*plus = '\0';
		frame.sym = name + strlen("] ");
		frame.dso = strchr(plus + 1, '[') ?: "[kernel.kallsyms]";
		frame.offset = g_ascii_strtoull(plus + 1, NULL, 16);
		stack = pp_stacks_push(stacks, stack, pp_stacks_frame(stacks, &frame));
	}
	pp_proc_release(thread);
	return stack;
}
