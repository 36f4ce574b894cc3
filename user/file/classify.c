// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "file/classify.h"

#define MAX_FUNCTIONS 32

/* A name matches whole, or as a prefix if it ends in '*'. Leading underscores are ignored. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NUMBERS(...) ((const long[]){ __VA_ARGS__, -1 })

/* Architectures younger than x86 have only these calls' successors. */
#ifdef SYS_poll
#define OLD_CALLS(...) __VA_ARGS__,
#else
#define OLD_CALLS(...)
#endif

struct pp_wait_kind {
	enum pp_wait_class class;
	enum pp_wait_class class_if[PP_CAUSES]; /* where what ended the wait changes it */
	/* This can happen within any call, so its functions outrank the call and the file. */
	bool in_any_call;
	bool claims_iowait; /* whatever it waits for */
	const long *syscalls;
	const long *file_types;
	const char *const *anonymous_files;
	const char *const *functions; /* of the kernel */
	const char *const *wrappers; /* parts of the C library's names */
};

/* clang-format off */
static const struct pp_wait_kind kinds[] = {
	{	/* The block layer. The kernel's iowait flag leads here too. */
		PP_WAIT_IO, .in_any_call = true,
		.functions = NAMES("io_schedule*", "folio_wait*", "wait_on_page*", "wait_on_buffer",
				   "submit_bio_wait", "blk_*", "jbd2_*", "balance_dirty_pages*",
				   "wb_wait_for_completion", "xlog_*", "rpc_wait*",
				   "request_wait_answer", "iomap_dio*"),
	}, {	/* Locks in the kernel, and leases. */
		PP_WAIT_LOCK, { [PP_CAUSE_TIMEOUT] = PP_WAIT_SLEEP }, .in_any_call = true,
		.functions = NAMES("mutex_lock*", "rwsem_down*", "down", "down_*", "percpu_rwsem_wait",
				   "rt_mutex_*", "rtlock_*", "schedule_rtlock", "rt_spin_lock*",
				   "rwbase_*", "break_lease"),
	}, {	/* A pipe that is not the call's first argument, or is not open yet. */
		PP_WAIT_PIPE, .in_any_call = true,
		.functions = NAMES("pipe_wait*", "ipipe_prep", "opipe_prep", "splice_from_pipe_next",
				   "wait_for_space", "wait_for_partner", "fifo_open"),
	}, {	/* A socket likewise. */
		PP_WAIT_NET, .in_any_call = true,
		.functions = NAMES("sk_wait*", "sk_stream_wait*", "skb_wait_for*",
				   "sock_alloc_send_pskb"),
	}, {	/* Stopped, frozen, dying or served by another process: the call is beside the point. */
		PP_WAIT_OTHER, .in_any_call = true,
		.functions = NAMES("do_signal_stop", "ptrace_stop", "get_signal", "do_exit",
				   "copy_process", "handle_userfault", "seccomp_*"),
	}, {
		PP_WAIT_SLEEP,
		.syscalls = NUMBERS(OLD_CALLS(SYS_pause) SYS_nanosleep, SYS_clock_nanosleep,
				    SYS_rt_sigsuspend, SYS_rt_sigtimedwait),
		.anonymous_files = NAMES("[timerfd]", "[signalfd]"),
		.functions = NAMES("do_nanosleep", "hrtimer_nanosleep*", "common_nsleep*",
				   "alarmtimer_do_nsleep", "do_cpu_nanosleep", "msleep*",
				   "usleep_range*", "do_sys_pause", "x64_sys_pause", "ia32_sys_pause",
				   "sigsuspend", "do_sigtimedwait", "timerfd_read*", "signalfd_read*",
				   "signalfd_dequeue"),
		.wrappers = NAMES("sleep", "pause", "sigsuspend", "sigtimedwait"),
	}, {	/* Java, Rust and Go sleep on a futex that nobody wakes. */
		PP_WAIT_LOCK, { [PP_CAUSE_TIMEOUT] = PP_WAIT_SLEEP },
		.syscalls = NUMBERS(SYS_futex, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop),
		.functions = NAMES("futex_*", "do_futex", "locks_lock_*", "flock_lock*", "fcntl_setlk*",
				   "do_lock_file_wait", "do_semtimedop"),
		.wrappers = NAMES("futex", "lll_lock", "timedwait", "flock"),
	}, {
		PP_WAIT_IO,
		.syscalls = NUMBERS(OLD_CALLS(SYS_open, SYS_stat, SYS_lstat, SYS_unlink, SYS_rename,
					      SYS_mkdir, SYS_rmdir)
				    SYS_openat, SYS_newfstatat, SYS_statx, SYS_unlinkat, SYS_renameat2,
				    SYS_mkdirat, SYS_getdents64, SYS_fsync, SYS_fdatasync, SYS_sync,
				    SYS_syncfs, SYS_sync_file_range, SYS_msync, SYS_fallocate,
				    SYS_ftruncate, SYS_io_getevents, SYS_io_pgetevents),
		.file_types = NUMBERS(S_IFREG, S_IFDIR, S_IFBLK, S_IFCHR),
		.functions = NAMES("read_events", "vfs_fsync*", "do_fsync", "ksys_sync", "n_tty_*",
				   "filemap_*"),
		.wrappers = NAMES("fsync", "fdatasync"),
	}, {
		PP_WAIT_PIPE,
		.syscalls = NUMBERS(SYS_msgrcv, SYS_msgsnd, SYS_mq_timedsend, SYS_mq_timedreceive),
		.file_types = NUMBERS(S_IFIFO),
		.anonymous_files = NAMES("[eventfd]"),
		.functions = NAMES("pipe_read", "pipe_write", "anon_pipe_*", "fifo_pipe_*", "eventfd_read",
				   "eventfd_write", "do_msgrcv", "do_msgsnd", "do_mq_timed*"),
	}, {
		PP_WAIT_NET,
		.syscalls = NUMBERS(SYS_accept, SYS_accept4, SYS_connect, SYS_recvfrom, SYS_recvmsg,
				    SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg),
		.file_types = NUMBERS(S_IFSOCK),
		.functions = NAMES("sock_*", "inet_*", "tcp_*", "udp_*", "unix_*", "sys_accept*",
				   "sys_connect*", "sys_recv*"),
		.wrappers = NAMES("recv", "accept", "connect"),
	}, {
		PP_WAIT_CHILD,
		.syscalls = NUMBERS(SYS_wait4, SYS_waitid),
		.functions = NAMES("do_wait", "kernel_wait*", "wait_for_vfork_done", "kernel_clone"),
		.wrappers = NAMES("wait4", "waitid", "waitpid"),
	}, {
		PP_WAIT_POLL,
		.syscalls = NUMBERS(OLD_CALLS(SYS_poll, SYS_select, SYS_epoll_wait)
				    SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, SYS_epoll_pwait2),
		.functions = NAMES("do_poll", "do_sys_poll", "do_select", "core_sys_select",
				   "poll_schedule_timeout", "ep_poll", "do_epoll_*"),
		.wrappers = NAMES("poll", "select"),
	}, {	/* An io_uring may have anything in flight. The completion tells what it was. */
		PP_WAIT_POLL, { [PP_CAUSE_DISK] = PP_WAIT_IO, [PP_CAUSE_SOCKET] = PP_WAIT_NET,
				[PP_CAUSE_PIPE] = PP_WAIT_PIPE }, .claims_iowait = true,
		.syscalls = NUMBERS(SYS_io_uring_enter),
		.functions = NAMES("io_cqring_*", "do_sys_io_uring_enter"),
	},
};

/* These calls wait for whatever their first argument is. */
static const long *const file_calls = NUMBERS(
	SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_write, SYS_writev,
	SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_ioctl, SYS_sendfile, SYS_splice, SYS_tee,
	SYS_vmsplice, SYS_copy_file_range);

/* On the way from a wake-up to the stack's root, the first row with a waker ends the search. */
static const struct {
	struct pp_wake wake;
	const char *const *functions;
} wakes[] = {
	{ { .cause = PP_CAUSE_SIGNAL },
	  NAMES("complete_signal", "send_signal_locked", "send_sigqueue", "posixtimer_send_sigqueue",
		"it_real_fn", "posix_timer_fn") },
	{ { .cause = PP_CAUSE_PIPE },
	  NAMES("pipe_read", "pipe_write", "anon_pipe_*", "eventfd_write") },
	{ { .cause = PP_CAUSE_SOCKET }, NAMES("sock_def_*", "tcp_*", "udp_*", "unix_*") },
	{ { .cause = PP_CAUSE_SOCKET, .device = "network" }, NAMES("net_rx_action") },
	{ { .cause = PP_CAUSE_DISK, .device = "block device" },
	  NAMES("blk_*", "blkdev_*", "bio_endio", "iomap_dio*", "io_complete_rw") },
	{ { .kind = PP_WAKER_TIMER, .cause = PP_CAUSE_TIMEOUT },
	  NAMES("hrtimer_wakeup", "hrtimer_run_queues", "hrtimer_interrupt", "process_timeout",
		"call_timer_fn", "run_timer*") },
	/* On its way back from an interrupt, a task is itself again. */
	{ { .kind = PP_WAKER_THREAD },
	  NAMES("exit_to_user_mode*", "irqentry_exit*", "arch_do_signal*", "get_signal", "do_exit",
		"task_work_run", "do_notify_resume") },
	/* A softirq is not among these: on loopback, it runs as part of the sender's system call. */
	{ { .kind = PP_WAKER_INTERRUPT },
	  NAMES("handle_irq_event*", "common_interrupt", "asm_common_interrupt", "sysvec_*",
		"asm_sysvec_*", "fred_sysvec_*", "irq_exit*", "el1_interrupt", "el0_interrupt",
		"gic_handle_irq", "run_ksoftirqd", "irq_thread*", "do_idle") },
};
/* clang-format on */

static const struct pp_wait_kind *const block_layer = &kinds[0];

#define for_each_kind(kind)                                                                   \
	for (const struct pp_wait_kind *(kind) = kinds; (kind) < kinds + G_N_ELEMENTS(kinds); \
	     (kind)++)

/* Compilers add suffixes such as ".isra.0". */
static bool has_name(const char *const *names, const char *name)
{
	while (*name == '_')
		name++;
	for (; names && *names; names++) {
		const char *pattern = *names, *rest = name;

		if (*pattern != *rest)
			continue;
		while (*pattern && *pattern == *rest)
			pattern++, rest++;
		if (*pattern == '*' || (!*pattern && (!*rest || *rest == '.')))
			return true;
	}
	return false;
}

static bool has_number(const long *numbers, long number)
{
	for (; numbers && *numbers >= 0; numbers++)
		if (*numbers == number)
			return true;
	return false;
}

const struct pp_wait_kind *pp_wait_kind_of_functions(const char *const *functions, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		for_each_kind(kind)
			if (functions[i] && has_name(kind->functions, functions[i]))
				return kind;
	return NULL;
}

static const struct pp_wait_kind *kind_of_call(const struct pp_wait_evidence *evidence)
{
	bool by_file = has_number(file_calls, evidence->syscall);

	for_each_kind(kind)
		if (by_file ? has_number(kind->file_types, evidence->file_type) ||
				      has_name(kind->anonymous_files, evidence->anonymous_name) :
			      has_number(kind->syscalls, evidence->syscall))
			return kind;
	return NULL;
}

const struct pp_wait_kind *pp_wait_kind_of(const struct pp_wait_evidence *evidence)
{
	const struct pp_wait_kind *kind = evidence->by_stack;

	if (!kind || !kind->in_any_call)
		kind = kind_of_call(evidence) ?: kind;
	return evidence->in_iowait && !(kind && kind->claims_iowait) ? block_layer : kind;
}

static size_t kernel_functions(const struct pp_stack *stack, const char **functions)
{
	size_t nr = 0;

	for (; stack && stack->frame->flags & PP_FRAME_KERNEL && nr < MAX_FUNCTIONS;
	     stack = stack->caller)
		functions[nr++] = stack->frame->sym;
	return nr;
}

const struct pp_wait_kind *pp_wait_kind_of_stack(const struct pp_stack *stack)
{
	const char *functions[MAX_FUNCTIONS];
	size_t nr = kernel_functions(stack, functions);

	if (nr)
		return pp_wait_kind_of_functions(functions, nr);
	for (; stack && pp_frame_in_libc(stack->frame); stack = stack->caller)
		for_each_kind(kind)
			for (const char *const *part = kind->wrappers; part && *part; part++)
				if (strstr(stack->frame->sym, *part))
					return kind;
	return NULL;
}

struct pp_wake pp_wake_of_functions(const char *const *functions, size_t nr)
{
	struct pp_wake wake = {};
	bool named = false;

	for (size_t i = 0; i < nr && !wake.kind; i++) {
		if (!functions[i])
			continue;
		named = true;
		if (i && !wake.device && has_name(NAMES("handle_irq_event*"), functions[i]))
			wake.device = functions[i - 1];
		for (size_t row = 0; row < G_N_ELEMENTS(wakes); row++) {
			if (!has_name(wakes[row].functions, functions[i]))
				continue;
			wake.kind = wakes[row].wake.kind;
			wake.cause = wake.cause ?: wakes[row].wake.cause;
			wake.device = wakes[row].wake.device ?: wake.device;
		}
	}
	if (named && !wake.kind)
		wake.kind = PP_WAKER_THREAD;
	if (wake.kind != PP_WAKER_INTERRUPT)
		wake.device = NULL;
	return wake;
}

struct pp_wake pp_wake_of_stack(const struct pp_stack *stack)
{
	const char *functions[MAX_FUNCTIONS];

	return pp_wake_of_functions(functions, kernel_functions(stack, functions));
}

enum pp_wait_class pp_wait_class_of(const struct pp_wait_kind *kind, enum pp_wake_cause cause)
{
	return kind ? kind->class_if[cause] ?: kind->class : PP_WAIT_OTHER;
}
