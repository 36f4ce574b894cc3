/* SPDX-License-Identifier: GPL-2.0-only */
/* The maps and globals. The tool sets the sizes that depend on the machine. */
#ifndef PP_BPF_STATE_H
#define PP_BPF_STATE_H

#include "kernel.h"
#include "uapi/parprof.h"

extern const volatile struct ppk_config config;
extern struct ppk_shared shared;
extern struct ppk_bucket buckets[1 << PPK_BUCKET_BITS];

/* The maps are weak, so that the linker keeps one of each. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct ppk_member);
} threads __weak SEC(".maps");

#define MAPPED_ARRAY(name, element)                \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__type(key, __u32);                \
		__type(value, element);            \
	} name __weak SEC(".maps")

MAPPED_ARRAY(cpus, struct ppk_cpu);
MAPPED_ARRAY(logs, struct ppk_log);
MAPPED_ARRAY(stopwatches, __u64); /* by CPU, then by level */
MAPPED_ARRAY(notes, struct parprof_note);

/* The processes or threads that the user named. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u8);
} named __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events __weak SEC(".maps");

/*
 * A ring has a lock, which an NMI may find held by the hook that it interrupted. The kernel then
 * drops the record or spins for a quarter of a second. So samples of hardware events go apart.
 */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring __weak SEC(".maps"), sample_ring __weak SEC(".maps");

static __always_inline struct ppk_cpu *this_cpu(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline bool measuring(void)
{
	return shared.start && !shared.end;
}

#endif
