// SPDX-License-Identifier: GPL-2.0-only
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

#include "file/classify.h"

#define PREFIXES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Prefixes, so that compilers' suffixes do not matter. Leading underscores are ignored. */
static const char *const *const waits[PP_WAIT_CLASSES] = {
	[PP_WAIT_SLEEP] = PREFIXES(
		"do_nanosleep", "hrtimer_nanosleep", "common_nsleep", "alarmtimer_do_nsleep",
		"do_cpu_nanosleep", "msleep", "usleep_range", "do_sys_pause", "x64_sys_pause",
		"ia32_sys_pause", "sigsuspend", "do_sigtimedwait", "timerfd_read"),
	[PP_WAIT_LOCK] = PREFIXES("futex_", "do_futex", "mutex_lock", "rwsem_down", "down_",
				  "percpu_rwsem_wait", "rt_mutex_", "rtlock_", "schedule_rtlock",
				  "rt_spin_lock", "locks_lock_", "flock_lock", "fcntl_setlk",
				  "do_lock_file_wait", "do_semtimedop"),
	[PP_WAIT_IO] = PREFIXES("io_schedule", "folio_wait", "wait_on_page", "wait_on_buffer",
				"read_events", "io_cqring_wait", "submit_bio_wait", "blk_", "jbd2_",
				"balance_dirty_pages", "vfs_fsync", "do_fsync", "ksys_sync",
				"wb_wait_for_completion", "xlog_", "rpc_wait",
				"request_wait_answer", "n_tty_", "filemap_", "iomap_dio"),
	[PP_WAIT_PIPE] = PREFIXES("pipe_read", "pipe_write", "pipe_wait", "anon_pipe_", "fifo_",
				  "wait_for_partner", "ipipe_prep", "opipe_prep", "eventfd_read",
				  "do_msgrcv", "do_msgsnd", "do_mq_timed"),
	[PP_WAIT_NET] = PREFIXES("sk_wait", "sk_stream_wait", "skb_wait_for", "sock_", "inet_",
				 "tcp_", "udp_", "unix_", "sys_accept", "sys_connect", "sys_recv"),
	[PP_WAIT_CHILD] = PREFIXES("do_wait", "kernel_wait", "wait_for_vfork_done", "kernel_clone"),
	[PP_WAIT_POLL] = PREFIXES("do_poll", "do_sys_poll", "do_select", "core_sys_select",
				  "poll_schedule_timeout", "ep_poll", "do_epoll_"),
};

static const char *const *const timers =
	PREFIXES("hrtimer_wakeup", "hrtimer_run_queues", "hrtimer_interrupt", "process_timeout",
		 "call_timer_fn", "run_timer");
/* A softirq is not among these: on loopback, it runs as part of the sender's system call. */
static const char *const *const interrupts =
	PREFIXES("handle_irq_event", "common_interrupt", "asm_common_interrupt", "sysvec_",
		 "asm_sysvec_", "fred_sysvec_", "irq_exit", "el1_interrupt", "el0_interrupt",
		 "gic_handle_irq", "run_ksoftirqd", "irq_thread", "do_idle");
/* On its way back from an interrupt, a task is itself again. */
static const char *const *const returns =
	PREFIXES("exit_to_user_mode", "irqentry_exit", "arch_do_signal", "get_signal", "do_exit",
		 "task_work_run", "do_notify_resume");

static bool matches(const char *name, const char *const *prefixes)
{
	name += strspn(name, "_");
	for (; prefixes && *prefixes; prefixes++)
		if (**prefixes == *name && !strncmp(name, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

enum pp_wait_class pp_wait_class_of_function(const char *name)
{
	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		if (matches(name, waits[i]))
			return i;
	return PP_WAIT_OTHER;
}

enum pp_wait_class pp_wait_class_of(const struct pp_stack *stack)
{
	for (; stack && (stack->frame->flags & PP_FRAME_KERNEL); stack = stack->caller) {
		enum pp_wait_class class = pp_wait_class_of_function(stack->frame->sym);

		if (class != PP_WAIT_OTHER)
			return class;
	}
	return PP_WAIT_OTHER;
}

enum pp_wait_class pp_wait_class_of_syscall(long number)
{
	switch (number) {
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		return PP_WAIT_SLEEP;
	case SYS_futex:
	case SYS_flock:
	case SYS_semtimedop:
		return PP_WAIT_LOCK;
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_sync:
	case SYS_io_getevents:
		return PP_WAIT_IO;
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_sendto:
	case SYS_sendmsg:
		return PP_WAIT_NET;
	case SYS_wait4:
	case SYS_waitid:
		return PP_WAIT_CHILD;
#ifdef SYS_poll
	case SYS_poll:
	case SYS_select:
	case SYS_epoll_wait:
#endif
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_epoll_pwait:
		return PP_WAIT_POLL;
	default:
		return PP_WAIT_OTHER;
	}
}

enum pp_waker_kind pp_waker_kind_of(const char *const *functions, size_t nr, const char **device)
{
	bool named = false;

	*device = NULL;
	for (size_t i = 0; i < nr; i++) {
		const char *name = functions[i];

		if (!name)
			continue;
		named = true;
		if (matches(name, timers))
			return PP_WAKER_TIMER;
		if (matches(name, returns))
			break;
		if (matches(name, PREFIXES("net_rx_action")))
			*device = "network";
		else if (matches(name, PREFIXES("blk_", "bio_endio")))
			*device = "block device";
		else if (!*device && i && matches(name, PREFIXES("handle_irq_event")))
			*device = functions[i - 1];
		if (matches(name, interrupts))
			return PP_WAKER_INTERRUPT;
	}
	return named ? PP_WAKER_THREAD : PP_WAKER_UNKNOWN;
}
