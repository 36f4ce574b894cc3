/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every source produces and the model consumes. Stacks are already unwound and named, and
 * waits classified. docs/format.md says how records are stored.
 *
 * Times are CLOCK_MONOTONIC nanoseconds. START comes first and END, if the recording is whole,
 * last. A thread's THREAD record precedes its others. Otherwise the order is only roughly that of
 * time, even within one thread, and a waker may be a thread that the stream has not defined.
 * Strings and stacks live in the producer's struct pp_stacks. A string may be NULL for "" on the
 * way into the writer; the reader never returns NULL strings.
 */
#ifndef PP_FILE_RECORDS_H
#define PP_FILE_RECORDS_H

#include <stdint.h>

#include "base/stacks.h"
#include "sched/log.h"
#include "sched/target.h"
#include "sched/thread.h"

#define PP_MAX_LEVEL 8191
#define PP_MAX_VALUES 16
#define PP_MAX_LOGGED 4096

enum pp_record_type {
	PP_REC_START = 1,
	PP_REC_THREAD,
	PP_REC_SAMPLE,
	PP_REC_WAIT,
	PP_REC_STATE,
	PP_REC_EXIT,
	PP_REC_LEVELS,
	PP_REC_CHECKPOINT,
	PP_REC_NOTE,
	PP_REC_END,
	PP_REC_NAME,
	PP_REC_LOG,
	PP_REC_DAMAGE, /* never stored: the reader skipped part of the file here */
};

/* What the source could see. */
enum pp_feature {
	/* Without this only running time is known: wall equals it; no waits, levels or stalls. */
	PP_HAS_SWITCHES = 1 << 0,
	PP_HAS_WAIT_STACKS = 1 << 1, /* and with them, classes */
	PP_HAS_WAKE_TIMES = 1 << 2, /* without: only preempted threads count as runnable */
	PP_HAS_WAKERS = 1 << 3,
	PP_HAS_KERNEL_SAMPLES = 1 << 4, /* without: time in the kernel produces no samples */
};

struct pp_start {
	const char *source; /* "module", "bpf", "events" or "perf.data" */
	const char *event; /* "cycles", "cpu-clock"... */
	const char *target; /* the command line, pids or cgroup path */
	const char *kernel; /* as uname -r */
	const char *call_graph; /* "dwarf", "fp" or "none" */
	uint32_t target_kind;
	uint32_t features;
	uint32_t cpus; /* how many the target may use; 0 if unknown */
	uint64_t period; /* the CPU time expected between samples; 0 if the event is no clock */
	uint64_t realtime; /* nanoseconds since 1970 */
	/* See file/argv.h. */
	const char
		*safe_target; /* @target without its secrets; "" if the producer did not mask it */
	const char *typed; /* the whole command line, for the writer to attach; not in the file */
};

enum pp_thread_change {
	PP_THREAD_ATTACHED, /* it existed before, and its clocks start now */
	PP_THREAD_FORKED,
	PP_THREAD_EXECED,
	PP_THREAD_RENAMED,
	PP_THREAD_MOVED, /* to another cgroup */
	PP_THREAD_REPEATED, /* nothing changed; said again in case of damage */
};

enum pp_thread_flag {
	PP_THREAD_KERNEL = 1 << 0,
	PP_THREAD_ROOT = 1 << 1, /* the command's first thread: the run ends with its process */
};

/* Who the thread is from this time on. */
struct pp_thread_info {
	uint32_t change;
	uint32_t flags;
	uint32_t parent; /* the thread that forked it, or 0 */
	uint32_t process; /* shared by the threads of one process, and never reused */
	uint32_t pid, tid;
	uint64_t born; /* when its clocks started */
	const char *comm;
	const char *cgroup;
};

struct pp_value {
	const char *name;
	uint64_t value;
	uint32_t known;
};

enum pp_sample_flag {
	PP_SAMPLE_SECONDARY = 1 << 0, /* of another event than the profile's: it carries no time */
};

/* An on-CPU sample. It stands for the thread's running time since its previous sample. */
struct pp_cpu_sample {
	struct pp_clocks clocks;
	const struct pp_stack *stack;
	const char *event; /* "" for that of START */
	uint64_t period; /* in the event's own unit */
	uint64_t stall; /* the stall clock: the context's time at level 0 since START */
	uint32_t cpu;
	uint32_t level; /* N at this instant, this thread included; 0 if unknown */
	uint32_t flags;
	uint32_t nr_values;
	const struct pp_value *values;
};

enum pp_wait_class {
	PP_WAIT_OTHER,
	PP_WAIT_SLEEP,
	PP_WAIT_LOCK,
	PP_WAIT_IO,
	PP_WAIT_PIPE,
	PP_WAIT_NET,
	PP_WAIT_CHILD,
	PP_WAIT_POLL,
	PP_WAIT_CPU, /* never blocked, only runnable */
	PP_WAIT_CLASSES
};

enum pp_waker_kind {
	PP_WAKER_UNKNOWN,
	PP_WAKER_THREAD, /* of the target: @waker and @waker_stack */
	PP_WAKER_TIMER,
	PP_WAKER_INTERRUPT, /* @waker_name may say which device */
	PP_WAKER_OUTSIDE, /* a process outside the target: only @waker_name */
};

enum pp_wait_flag {
	PP_WAIT_SHORT = 1 << 0, /* under the threshold: it stands for its shares */
	PP_WAIT_CUT = 1 << 1, /* the recording ended it, not a wake-up */
};

/*
 * A finished wait: blocked from time - runnable - blocked, woken at time - runnable, and on a CPU
 * again at the record's time.
 */
struct pp_wait {
	struct pp_clocks clocks; /* this wait included */
	const struct pp_stack *stack;
	struct pp_wait_times times;
	uint64_t stall; /* the stall clock at the end */
	uint64_t lock; /* the futex address, or 0 */
	uint32_t cpu;
	uint32_t class; /* of the blocked part */
	uint32_t flags;
	uint32_t waker_kind;
	uint32_t waker;
	const char *waker_name;
	const struct pp_stack *waker_stack;
	struct pp_share short_blocked, short_runnable;
};

/*
 * A thread at a checkpoint. It is left out while the thread stays in the wait that its last STATE
 * showed. That wait's WAIT record replaces it; if none comes and the thread has no later record,
 * the wait lasts to the end of the recording. A source may end every thread with STATE instead of
 * a cut WAIT.
 */
struct pp_state {
	struct pp_clocks clocks; /* the open wait included */
	const struct pp_stack *stack;
	struct pp_wait_times times; /* of the open wait, so far */
	uint64_t stall;
	uint64_t lock;
	uint32_t state;
	uint32_t class;
};

enum pp_exit_flag {
	/* By a signal or a sibling's exit_group(). The last thread without this ended the process. */
	PP_EXIT_KILLED = 1 << 0,
	PP_EXIT_LEFT = 1 << 1, /* it lives on outside the target, and returns as a new thread */
};

struct pp_exit {
	struct pp_clocks clocks;
	uint64_t stall;
	uint32_t flags;
};

struct pp_level {
	uint32_t level;
	uint64_t ns;
};

/* The exact time at each level from @from to the record's time, every 10 to 40 ms. */
struct pp_levels {
	uint64_t from;
	uint32_t nr;
	const struct pp_level *levels;
};

/* Entries of one CPU's wait log. Their time is in the clocks too, and some have a WAIT record. */
struct pp_log {
	uint32_t nr;
	const struct pp_logged_wait *waits;
};

/* Totals since START. One ends each flush, and one precedes END. */
struct pp_checkpoint {
	uint64_t switches; /* how often a thread of the target left a CPU */
	uint64_t lost; /* records that did not fit in a buffer */
	uint64_t throttles; /* how often the kernel throttled the sampling event */
	uint64_t enabled, active; /* of the sampling event; they differ under multiplexing */
	uint64_t cgroup_throttled; /* how long cpu.max held the target back */
	uint64_t threshold; /* the highest off-CPU threshold in force now */
	uint64_t recorder_cpu; /* the recorder's own CPU time; 0 if unknown */
};

/* A warning for the report. */
struct pp_note {
	const char *text;
};

/* What became known only after a frame was written, as from a JIT map that is written at exit. */
struct pp_name {
	uint32_t ticket;
	const struct pp_stack *stack; /* replaces each frame with @ticket; several, if inlined */
};

enum pp_end_flag {
	PP_END_COMMAND_RAN_ON = 1 << 0, /* the recording ended before the command did */
};

struct pp_end {
	uint32_t flags;
};

struct pp_record {
	enum pp_record_type type;
	uint32_t thread; /* our own id, from 1 and never reused; 0 where no thread is concerned */
	uint64_t time;
	union {
		struct pp_start start;
		struct pp_thread_info info;
		struct pp_cpu_sample sample;
		struct pp_wait wait;
		struct pp_state state;
		struct pp_exit exit;
		struct pp_levels levels;
		struct pp_checkpoint checkpoint;
		struct pp_note note;
		struct pp_end end;
		struct pp_name name;
		struct pp_log log;
	};
};

/*
 * Where records go: into a file or into the model. The record and its arrays are the caller's
 * again when put() returns. A negative errno stops the producer; the sink has told the user why.
 */
struct pp_sink {
	int (*put)(struct pp_sink *sink, const struct pp_record *record);
};

static inline int pp_sink_put(struct pp_sink *sink, const struct pp_record *record)
{
	return sink->put(sink, record);
}

static inline const char *pp_wait_class_name(enum pp_wait_class class)
{
	static const char *const names[PP_WAIT_CLASSES] = {
		"other", "sleep", "lock", "io", "pipe", "net", "child", "poll", "cpu",
	};

	return names[class < PP_WAIT_CLASSES ? class : PP_WAIT_OTHER];
}

#endif
