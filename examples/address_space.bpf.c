// SPDX-License-Identifier: GPL-2.0-only
/*
 * The value is the size of the sampled process's address space, in pages. It shows how to read the
 * kernel's structures: declare the fields that you need, and libbpf finds them.
 *
 *	parprof record --with-bpf address_space.o -- ./program
 *	parprof report --where 'bpf>250000'
 */
#include "sample.h"

struct mm_struct {
	unsigned long total_vm;
} __attribute__((preserve_access_index));

struct task_struct {
	struct mm_struct *mm;
} __attribute__((preserve_access_index));

SEC("perf_event")
long address_space(struct bpf_perf_event_data *sample)
{
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;

	return mm ? (long)mm->total_vm : UNKNOWN;
}

char LICENSE[] SEC("license") = "GPL";
