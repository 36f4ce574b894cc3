// SPDX-License-Identifier: GPL-2.0-only
/*
 * Simulates two tiers of memory on a machine that has one. The value is 0 if the sample's data
 * address would be in fast memory, and 1 if in slow, under a policy that interleaves them 1 to 3.
 *
 *	parprof record -e page-faults --with-bpf memory_tier.o -- ./program
 *	parprof report --sort bpf,sym
 */
#include "sample.h"

#define EXTENT (2 << 20)
#define FAST_SHARES 1
#define SLOW_SHARES 3

SEC("perf_event")
long memory_tier(struct bpf_perf_event_data *sample)
{
	if (!sample->addr)
		return UNKNOWN;
	return sample->addr / EXTENT % (FAST_SHARES + SLOW_SHARES) >= FAST_SHARES;
}

char LICENSE[] SEC("license") = "GPL";
