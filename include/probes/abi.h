/* SPDX-License-Identifier: GPL-2.0-only */
/* What the BPF programs and the tool that embeds them agree on. It may change in any release. */
#ifndef PP_PROBES_ABI_H
#define PP_PROBES_ABI_H

#include <linux/types.h>

#include "sched/lockless.h"
#include "sched/log.h"
#include "sched/target.h"

#define PPK_CACHE_LINE __attribute__((aligned(128)))

#define PPK_MAX_VALUES 8
#define PPK_MAX_FRAMES 127
#define PPK_MAX_USER_STACK (256 << 10)
#define PPK_COMM_SIZE 16
#define PPK_PATH_SIZE 4096
#define PPK_NAME_SIZE 256
#define PPK_LOSS_SLOTS 256
#define PPK_LOG_SIZE 2048
#define PPK_SYMBOL_SIZE 128
/* Marks the pid of a task outside our pid namespace; the rest is its pid in the initial one. */
#define PPK_FOREIGN_PID (1U << 30)

/* The start of struct pt_regs, in words. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define PPK_NR_REGS 36
#define PPK_NR_SAMPLE_REGS 34
#define PPK_REG_SP 31
#define PPK_REG_IP 32
#define PPK_REG_ARG0 34
#define PPK_REG_COMPAT_ARG0 34
#define PPK_REG_SYSCALL 35
#else
#define PPK_NR_REGS 21
#define PPK_NR_SAMPLE_REGS 21
#define PPK_REG_ARG0 14
#define PPK_REG_COMPAT_ARG0 5
#define PPK_REG_SYSCALL 15
#define PPK_REG_IP 16
#define PPK_REG_SP 19
#endif

enum ppk_call_graph {
	PPK_DWARF,
	PPK_FP,
	PPK_NO_CALL_GRAPH,
};

/* Which waits end in a hook that runs in the thread that waited. */
enum ppk_return_hook {
	PPK_HOOK_NONE,
	PPK_HOOK_SCHEDULE, /* those that called schedule() after we attached, and a first one */
	PPK_HOOK_ALL,
};

/* The module's events of one CPU, in the map "events". */
enum ppk_slot {
	PPK_SLOT_WALL,
	PPK_SLOT_STALL,
	PPK_SLOT_LEVEL,
	PPK_SLOT_VALUES,
	PPK_SLOTS = PPK_SLOT_VALUES + PPK_MAX_VALUES,
};

/* Fixed before loading, so the verifier removes the code that it rules out. */
struct ppk_config {
	__u64 cgroup_id;
	__u64 threshold;
	__u32 target; /* enum pp_target_kind */
	__u32 call_graph;
	__u32 ring_size; /* of each */
	__u32 stopwatches_per_cpu;
	__u32 nr_siblings; /* from PPK_SLOT_VALUES on */
	__u8 recording; /* and not only counting */
	__u8 use_module;
	__u8 precise;
	__u8 samples_in_nmi; /* as a hardware counter's are; they then have a ring of their own */
	__u8 some_cpus; /* see @excluded in struct ppk_cpu */
	__u8 has_address;
	__u8 has_user_program;
	__u8 keeps_address, address_index; /* among a sample's values */
};

struct ppk_shared {
	/* Seldom written. Nothing is measured before @start is set, or after @end is. */
	__u64 start, end;
	__u64 start_stall;
	__u64 pid_namespace;
	__u32 pid_level;
	__s32 own_tgid; /* the tool is never part of the target */
	__u32 attaching; /* threads that were there at @start may still be unknown */
	__u32 return_hook;
	__u64 mapping_lost[PPK_LOSS_SLOTS]; /* by tgid: when a mapping last found the ring full */

	__u64 sweep_time PPK_CACHE_LINE, sweep_stall; /* the instant that a sweep describes */
	__u32 last_id;
	__u32 command_threads;
	__u32 moved; /* a task changed its cgroup since the tool cleared this */

	/* Written when a CPU enters or leaves the target. */
	__u64 line PPK_CACHE_LINE;
	__u64 stall_stopwatch;
};

enum ppk_record_type {
	/* struct ppk_identity */
	PPK_ATTACHED = 1,
	PPK_FORKED,
	PPK_EXECED,
	PPK_RENAMED,
	PPK_MOVED,
	PPK_REPEATED, /* in place of any of those that were lost */
	/* struct ppk_mapping */
	PPK_MAPPING,
	/* struct ppk_event */
	PPK_SAMPLE,
	PPK_WAIT,
	PPK_STATE,
	PPK_EARLY_STACK, /* only the stack of a wait that is beginning */
	PPK_WAKE, /* only the waker of a wait, whose stack this is */
	PPK_EXIT,
	/* struct ppk_head */
	PPK_WAKE_TOOL,
	PPK_TOOL_RECORDS, /* the tool numbers its own from here */
};

enum ppk_flag {
	PPK_SHORT = 1 << 0,
	PPK_KILLED = 1 << 1,
	PPK_LEFT = 1 << 2,
	PPK_KTHREAD = 1 << 3,
	PPK_IDLE_WAKER = 1 << 4,
	PPK_HAS_STACK = 1 << 5, /* a struct ppk_stack follows */
	PPK_SPECIAL_MAPPING = 1 << 6,
	PPK_SAME_CALL = 1 << 9, /* the waker's stack is that of the last wake-up that it sent */
};

struct ppk_head {
	__u16 type;
	__u16 flags;
	__u32 thread;
	__u64 time;
};

struct ppk_identity {
	struct ppk_head head;
	__u64 born;
	__u64 cgroup_id;
	__u64 exec_id;
	__u32 parent;
	__u32 pid, tid;
	__u32 uid, gid;
	char comm[PPK_COMM_SIZE];
};

struct ppk_mapping {
	struct ppk_head head;
	__u64 start, len, page_offset;
	__u64 inode, file_size;
	__u64 exec_id;
	__u32 pid, uid, gid;
	__u32 names_size;
	char names[PPK_PATH_SIZE + PPK_NAME_SIZE]; /* of the path, leaf first, each with its NUL */
};

struct ppk_event {
	struct ppk_head head;
	struct pp_clocks clocks;
	__u64 stall;
	__u32 cpu;
	__u32 wait; /* numbers the thread's waits, to join the records that are about one */
	union {
		struct {
			struct pp_wait_times times;
			struct pp_share short_blocked, short_runnable;
			__u32 state; /* enum pp_run_state */
		};
		struct {
			__u64 period;
			__u32 level;
			__u32 known; /* bit n for values[n] */
			__u64 values[PPK_MAX_VALUES]; /* siblings, then the user's program */
		};
		struct {
			__u32 waker; /* 0 outside the target */
			char waker_comm[PPK_COMM_SIZE];
		};
	};
};

enum ppk_user_part {
	PPK_USER_NONE,
	PPK_USER_REGS,
	PPK_USER_CHAIN,
	PPK_USER_BYTES,
};

/* The system call that a blocked thread is in. */
struct ppk_call {
	__s32 number; /* negative for none */
	__u8 compat; /* by the numbers of the 32-bit ABI */
	__u8 in_iowait;
	/* The file that @argument refers to, if it is a descriptor: its type, or else its name. */
	__u16 file_type;
	char anonymous_name[16];
	__u64 argument; /* the first */
};

struct ppk_stack {
	union {
		struct ppk_call call; /* of a wait */
		__u64 precise_ip; /* of a sample: where the counter overflowed, or 0 */
	};
	__u64 exec_pages; /* changes when code is mapped or unmapped */
	__u64 mapping_lost; /* as in struct ppk_shared */
	__u16 user;
	__u16 nr_kernel;
	__u32 user_size;
	__u64 regs[PPK_NR_REGS];
	__u64 kernel[PPK_MAX_FRAMES];
	__u64 user_data[];
};

enum ppk_membership {
	PPK_OUTSIDE,
	PPK_JOINING,
	PPK_INSIDE,
};

/* A thread of the target. Only the CPU that switches it writes this, but for its wake-ups. */
struct ppk_member {
	__u32 membership;
	__u32 id;
	__u32 wait;
	__u32 waker; /* as in struct pp_logged_wait */
	__u8 hooked; /* this wait will end in the return hook */
	__u8 of_command; /* in the command's own process */
	__u8 unannounced; /* the last record of who it is was lost */
	struct pp_sched_thread sched;
	__u64 threshold; /* for this wait, which its waker and its next CPU must agree on */
	struct pp_short_waits blocked, runnable;
	__u64 cgroup_id;
	__u64 born;
	__u32 parent;
	__u32 swept; /* the last wait whose stack the sweep sent, which writes this */
};

/*
 * Task storage never fills up, but costs over 100 instructions a look-up, three times a switch. So a
 * member takes the bucket that its task's address hashes to, and has storage only if that is taken.
 */
#define PPK_BUCKET_BITS 12

struct ppk_bucket {
	__u64 owner;
	struct ppk_member thread;
} __attribute__((aligned(64)));

struct ppk_cpu {
	__u32 counted; /* the thread here that is part of the level, or 0 */
	__u32 pending; /* @wait is over, and its thread has yet to reach the return hook */
	__u32 excluded; /* what runs here is outside the target */
	__u64 stall; /* the clock cannot advance while a thread is counted */
	/* The module's wall clock, which advances only while one is: as last used, and as last read. */
	__u64 wall, wall_read, wall_time, wall_rate;
	__u64 switches, cgroup_switches;
	__u64 lost;
	struct pp_budget budget,
		early_budget; /* for stacks at the end of a wait, and at its start */
	struct pp_log_budget log_budget;
	__u64 switches_at_stack;
	__u64 wake_call, wake_time; /* of the last wake-up that went out with a member's stack */
	__u64 wait_entry; /* where the thread of @wait had entered the kernel */
	struct ppk_event wait;
} PPK_CACHE_LINE;

/* The latest waits that ended on a CPU. The tool reads them in place, which spares a ring's lock. */
struct ppk_log {
	__u64 written;
	struct pp_logged_wait waits[PPK_LOG_SIZE];
};

#endif
