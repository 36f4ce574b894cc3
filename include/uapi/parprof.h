/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The interface of the parprof module: a perf PMU and a generic netlink family.
 *
 * A context is a set of threads. Its level, N, is how many of them are on a CPU; idle tasks never
 * count. All times are nanoseconds of the kernel's CLOCK_MONOTONIC. As in perf's records, the
 * offset of the caller's time namespace is not added.
 *
 * Numbers in this file are never reused or changed. Additions keep PARPROF_ABI_VERSION and
 * announce themselves in PARPROF_A_FEATURES or PARPROF_A_EVENTS.
 */
#ifndef _UAPI_PARPROF_H
#define _UAPI_PARPROF_H

#ifndef __VMLINUX_H__
#include <linux/types.h>
#endif

#define PARPROF_ABI_VERSION 1

/*
 * The PMU
 * =======
 *
 * attr.type	the number in /sys/bus/event_source/devices/parprof/type, or PARPROF_PMU_FIXED_TYPE
 * attr.config	the event's number, and PARPROF_CONFIG_* flags; other bits must be 0
 * attr.config1	0, or the id of a context that this process made over netlink
 * attr.config2	sample events: 0, or the address of a struct parprof_note
 *
 * The events count and never sample. Group them under a sampling leader to read them in each
 * sample. Like task-clock, the time events accept the exclude_* flags and count all the same.
 *
 * Time events
 * -----------
 *
 * wall		the integral of dt/N while the target runs
 * running	the time in which the target runs
 * parallelism	the integral of N dt while the target runs
 * level	N at the moment of the read (a gauge)
 * stall	the time with N = 0 since the context started, a stall in progress included. It is
 *		the same on every CPU, and is refused for per-task events.
 *
 * The target of a CPU-wide event is whichever member of the context is on that CPU. The context is
 * config1; or the machine, with PARPROF_CONFIG_GLOBAL; or else, for
 *
 * - a per-task event: the tasks to which the opening process attached, and their descendants;
 * - a cgroup event: that cgroup and its descendants;
 * - a CPU-wide event: the machine.
 *
 * With PARPROF_CONFIG_EXCLUDE_OWNER, the machine or the cgroup is taken without the opening process,
 * as with PARPROF_F_EXCLUDE_OWNER. No other context takes the flag.
 *
 * The default context of a CPU-wide or cgroup event starts when perf first puts one of its events
 * on a CPU. An event on a cgroup v1 is never put on one.
 *
 * A read from NMI that meets an update of the context does not wait for it. The count stays as it
 * was, and the next read catches up.
 *
 * Sample events
 * -------------
 *
 * These are gauges that describe the sample which their group's leader is taking.
 *
 * code_page_size	bytes in the page at the sample's instruction pointer; 0 if none is mapped
 * data_page_size	the same for the sample's data address
 * vma_dirty_pages	dirty base pages in the mapping that holds the data address
 * bpf			parprof_note.value
 *
 * They read PARPROF_UNKNOWN outside a sample, with no leader, and wherever the value cannot be had
 * safely and within a bounded amount of work. With config1, they do so for tasks that are not members.
 *
 * With exclude_kernel, which perf demands of a user who may not profile the kernel, a sample taken
 * at a kernel address is unknown, and so is a data address in the kernel. With exclude_user, a
 * sample taken at a user address is unknown.
 *
 * Gauges
 * ------
 *
 * A read sets a gauge's count to its value. perf reports the difference between one sample's count
 * and the next, so with PARPROF_CONFIG_SUM a read adds the value instead, or 0 if it is unknown.
 *
 * Errors of perf_event_open()
 * ---------------------------
 *
 * EINVAL	an unknown event or flag, or a field that the event does not take
 * EOPNOTSUPP	a sample period, or a branch stack
 * ESRCH	config1 names no context of this process
 * EACCES	PARPROF_CONFIG_GLOBAL on a per-task event, or a note, without CAP_PERFMON
 * EPERM	a note without exclude_kernel, while lockdown keeps the kernel confidential
 * EFAULT	the note is not mapped
 * ENOSPC	the user already has PARPROF_CONTEXTS_PER_USER contexts of per-task events
 */
#define PARPROF_PMU_NAME "parprof"

/* perf's parser leaves an event of a type that it does not know in a hardware leader's group. */
#define PARPROF_PMU_FIXED_TYPE 0x70617270

#define PARPROF_CONFIG_EVENT 0xffULL
#define PARPROF_CONFIG_GLOBAL (1ULL << 8)
#define PARPROF_CONFIG_SUM (1ULL << 9)
#define PARPROF_CONFIG_EXCLUDE_OWNER (1ULL << 10)

#define PARPROF_UNKNOWN (~0ULL)

/* Limits for users without CAP_PERFMON. */
#define PARPROF_CONTEXTS_PER_USER 32
#define PARPROF_CONTEXTS_PER_TASK 64

/* X(name, number, kind, unit). The kind is TIME or SAMPLE. */
#define PARPROF_EVENTS(X)                      \
	X(wall, 0, TIME, "ns")                 \
	X(running, 1, TIME, "ns")              \
	X(parallelism, 2, TIME, "thread-ns")   \
	X(level, 3, TIME, "threads")           \
	X(stall, 4, TIME, "ns")                \
	X(code_page_size, 5, SAMPLE, "bytes")  \
	X(data_page_size, 6, SAMPLE, "bytes")  \
	X(vma_dirty_pages, 7, SAMPLE, "pages") \
	X(bpf, 8, SAMPLE, "value")

enum parprof_event_kind {
	PARPROF_KIND_TIME,
	PARPROF_KIND_SAMPLE,
};

#define PARPROF_EVENT_NUMBER(name, number, kind, unit) PARPROF_EVENT_##name = (number),
enum parprof_event {
	PARPROF_EVENTS(PARPROF_EVENT_NUMBER)
};

#define PARPROF_NOTE_VALID (1U << 0) /* the leader is taking a sample, and ip is its address */
#define PARPROF_NOTE_ADDR (1U << 1) /* addr is set */
#define PARPROF_NOTE_VALUE (1U << 2) /* value is set */

/*
 * What a BPF program on the leader tells the sample events of its CPU. Keep one for each CPU in a
 * BPF_F_MMAPABLE array, map the array, and pass the element's address in config2; it must be
 * aligned to its size. The module pins the page, so the mapping may go once the event is open.
 * Only CPU-wide events take a note. The program fills it in, reads the events, and zeroes flags.
 *
 * With no note, the module finds the instruction pointer of a leader that samples from an ordinary
 * interrupt, and on x86 both addresses of a page fault.
 */
struct parprof_note {
	__u32 flags;
	__u32 reserved;
	__u64 ip;
	__u64 addr;
	__u64 value;
};

/*
 * Generic netlink
 * ===============
 *
 * Every command but GET_INFO needs CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace, and
 * fails with EPERM otherwise. An attribute that a command does not list is refused with EINVAL.
 *
 * GET_INFO
 *	reply:	 ABI, VERSION, FEATURES, EVENTS, PMU_TYPE; to a privileged caller also CONTEXTS,
 *		 MEMBERS and MISSED
 *
 * NEW_CONTEXT
 *	request: SCOPE; PIDS for PROCESSES and THREADS; CGROUP_FD for CGROUP; optionally FLAGS
 *	reply:	 as GET_CONTEXT
 *	errors:	 ESRCH if a pid is not alive; EBADF if CGROUP_FD is not a cgroup v2 directory
 *
 *	The id lasts until DEL_CONTEXT, or until the socket is closed. Events that are open then go
 *	on counting.
 *
 * DEL_CONTEXT
 *	request: ID
 *	errors:	 ESRCH unless this socket made the context
 *
 * GET_CONTEXT
 *	request: ID; or no attribute and NLM_F_DUMP, for every context, those of perf events included
 *	reply:	 ID, SCOPE, OWNER, START, NOW, LEVEL, LEVEL_TIMES, SWITCHES, CGROUP_SWITCHES, THREADS,
 *		 THREADS_SEEN, MISSED; CGROUP_ID for a cgroup
 *	errors:	 ESRCH
 */
#define PARPROF_GENL_NAME "parprof"

enum parprof_command {
	PARPROF_CMD_UNSPEC,
	PARPROF_CMD_GET_INFO,
	PARPROF_CMD_NEW_CONTEXT,
	PARPROF_CMD_DEL_CONTEXT,
	PARPROF_CMD_GET_CONTEXT,
};

enum parprof_attribute {
	PARPROF_A_UNSPEC,
	PARPROF_A_PAD,
	PARPROF_A_ABI, /* u32: PARPROF_ABI_VERSION */
	PARPROF_A_VERSION, /* string: the module's release */
	PARPROF_A_FEATURES, /* u64: PARPROF_FEATURE_* */
	PARPROF_A_EVENTS, /* u64: bit n is set if event n exists */
	PARPROF_A_PMU_TYPE, /* u32 */
	PARPROF_A_CONTEXTS, /* u32: contexts that hold memory */
	PARPROF_A_MEMBERS, /* u32: pairs of a thread and a context that hold memory */
	PARPROF_A_MISSED, /* u64: threads left out for lack of memory, or over a limit */
	PARPROF_A_ID, /* u64: never 0, never reused */
	PARPROF_A_SCOPE, /* u32: enum parprof_scope */
	PARPROF_A_FLAGS, /* u32: PARPROF_F_* */
	PARPROF_A_PIDS, /* u32[]: in the caller's pid namespace */
	PARPROF_A_CGROUP_FD, /* u32 */
	PARPROF_A_CGROUP_ID, /* u64 */
	PARPROF_A_OWNER, /* u32: the process that made it; 0 if the caller cannot see it */
	PARPROF_A_START, /* u64: when its clock started; 0 while it waits for an exec */
	PARPROF_A_NOW, /* u64: the time of this snapshot */
	PARPROF_A_LEVEL, /* u32 */
	PARPROF_A_LEVEL_TIMES, /* u64[]: the time at level 0, 1, ...; adds up to NOW - START */
	PARPROF_A_SWITCHES, /* u64: switches away from a member; for the system, all switches */
	PARPROF_A_CGROUP_SWITCHES, /* u64: those of them between two cgroups */
	PARPROF_A_THREADS, /* u32: members alive; 0 for a cgroup and the system */
	PARPROF_A_THREADS_SEEN, /* u64: members so far; likewise */

	__PARPROF_A_COUNT,
	PARPROF_A_MAX = __PARPROF_A_COUNT - 1,
};

enum parprof_scope {
	PARPROF_SCOPE_PROCESSES, /* every thread of PIDS, and all that they start from now on */
	PARPROF_SCOPE_THREADS, /* the threads PIDS, and all that they start from now on */
	PARPROF_SCOPE_CGROUP, /* a cgroup v2 and its descendants */
	PARPROF_SCOPE_SYSTEM,
};

/*
 * For PROCESSES and THREADS: each thread joins at its next exec, and the first to do so starts the
 * context's clock.
 */
#define PARPROF_F_ON_EXEC (1U << 0)
/*
 * No thread of the calling process, present or future, is a member: a CPU that runs one counts as
 * idle. Its child processes are in a cgroup or the machine like any other.
 */
#define PARPROF_F_EXCLUDE_OWNER (1U << 1)

#define PARPROF_FEATURE_CGROUP (1ULL << 0) /* PARPROF_SCOPE_CGROUP */
#define PARPROF_FEATURE_NOTE (1ULL << 1) /* struct parprof_note */
#define PARPROF_FEATURE_FAULTS (1ULL << 2) /* a page fault's addresses are found with no note */
#define PARPROF_FEATURE_EXCLUDE_OWNER (1ULL << 3) /* both flags of that name */
#define PARPROF_FEATURE_SAMPLE_CONTEXT (1ULL << 4) /* a sample event takes config1 */

#endif
