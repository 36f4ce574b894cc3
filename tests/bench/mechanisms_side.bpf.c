// SPDX-License-Identifier: GPL-2.0-only
/* The least that BPF must do to give each sample a level or a page size. x86-64 only. */
#include "../../examples/sample.h"

#include <bpf/bpf_core_read.h>

#define PRESENT (1UL << 0)
#define LEAF (1UL << 7)
#define FRAME 0x000ffffffffff000UL
#define PAGE_SHIFT 12
#define INDEX_BITS 9

struct mm_struct {
	void *pgd;
} __attribute__((preserve_access_index));

struct task_struct {
	int pid;
	struct mm_struct *mm;
} __attribute__((preserve_access_index));

/* BPF has no helper for this, so we walk the tables through the kernel's map of all memory. */
extern const void page_offset_base __ksym;
extern const void pgdir_shift __ksym;

long level = 1;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} values SEC(".maps");

/* The value cannot join the sample, so it travels beside it. */
static int send(__u64 value)
{
	bpf_ringbuf_output(&values, &value, sizeof(value), BPF_RB_NO_WAKEUP);
	return 1;
}

SEC("tp_btf/sched_switch")
int count(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];

	if (!prev->pid != !next->pid)
		__sync_fetch_and_add(&level, next->pid ? 1 : -1);
	return 0;
}

SEC("perf_event")
int give_level(struct bpf_perf_event_data *sample)
{
	return send(level);
}

SEC("perf_event")
int give_page_size(struct bpf_perf_event_data *sample)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 table = (__u64)BPF_CORE_READ(task, mm, pgd), ip = sample->regs[SAMPLE_IP];
	__u64 base, entry;
	__u32 shift;

	bpf_probe_read_kernel(&base, sizeof(base), &page_offset_base);
	bpf_probe_read_kernel(&shift, sizeof(shift), &pgdir_shift);
	for (int depth = 0; depth < 5; depth++, shift -= INDEX_BITS) {
		__u64 index = (ip >> shift) % (1 << INDEX_BITS);

		bpf_probe_read_kernel(&entry, sizeof(entry), (__u64 *)table + index);
		if (!(entry & PRESENT))
			break;
		if (shift == PAGE_SHIFT || (entry & LEAF))
			return send(1UL << shift);
		table = base + (entry & FRAME);
	}
	return send(0);
}

char LICENSE[] SEC("license") = "GPL";
