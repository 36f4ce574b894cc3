/* SPDX-License-Identifier: GPL-2.0-only */
/* The maps and globals. The tool sets the sizes that depend on the machine. */
#ifndef PP_BPF_STATE_H
#define PP_BPF_STATE_H

#include "kernel.h"
#include "uapi/parprof.h"

/* Only the CPU that switches a thread writes this, but for the fields that say otherwise. */
struct thread {
	__u32 state;
	__u32 id;
	__u32 wait;
	__u8 hooked; /* this wait will end in the return hook */
	__u8 of_command; /* in the command's own process */
	__u8 unannounced; /* the last record of who it is was lost */
	__u64 since; /* @clocks are up to this time */
	__u64 wall, stall; /* those clocks at @since */
	struct ppk_clocks clocks;
	__u64 threshold; /* for this wait, which its waker and its next CPU must agree on */
	struct ppk_debt blocked, runnable;
	__u64 cgroup_id;
	__u64 born;
	__u32 parent;
	/* By the waker. */
	__u64 woken, woken_stall;
	/* By the sweep: the last wait whose stack it sent. */
	__u32 swept;
};

/* The three clocks, read together. */
struct instant {
	__u64 time, wall, stall;
};

const volatile struct ppk_config config SEC(".rodata");
struct ppk_shared shared;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/*
 * Task storage never fills up, but costs over 100 instructions a look-up, three times a switch. So a
 * thread takes the seat that its task's address leads to, and has storage only if that is taken.
 */
#define SEAT_BITS 12

struct seat {
	__u64 owner;
	struct thread thread;
} __attribute__((aligned(64)));

static struct seat seats[1 << SEAT_BITS];

#define MAPPED_ARRAY(name, element)                \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__type(key, __u32);                \
		__type(value, element);            \
	} name SEC(".maps")

MAPPED_ARRAY(cpus, struct ppk_cpu);
MAPPED_ARRAY(watches, __u64); /* by CPU, then by level */
MAPPED_ARRAY(notes, struct parprof_note);

/* The processes or threads that the user named. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u8);
} named SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

/*
 * A ring has a lock, which an NMI may find held by the hook that it interrupted. The kernel then
 * drops the record or spins for a quarter of a second. So samples of hardware events go apart.
 */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps"), sample_ring SEC(".maps");

static __always_inline struct ppk_cpu *this_cpu(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline bool measuring(void)
{
	return shared.start && !shared.end;
}

static __always_inline __u64 clamp(__u64 value, __u64 low, __u64 high)
{
	return value < low ? low : value > high ? high : value;
}

#endif
