// SPDX-License-Identifier: GPL-2.0-only
/* Takes page faults at known addresses, under a name for each kind. */
#include <sys/mman.h>

#include "workload.h"

#define EXTENT (2UL << 20)
#define CYCLE (4 * EXTENT) /* of examples/memory_tier.bpf.c */
#define LENGTH (400 * MSEC)

HELPER void fault_in(char *memory)
{
	for (uint64_t end = cpu_time() + LENGTH; cpu_time() < end;) {
		must(!madvise(memory, EXTENT, MADV_DONTNEED));
		for (size_t at = 0; at < EXTENT; at += getpagesize())
			((volatile char *)memory)[at] = 1;
	}
}

NAMED void in_fast_extent(char *memory)
{
	fault_in(memory);
}

NAMED void in_slow_extent(char *memory)
{
	fault_in(memory);
}

int main(void)
{
	char *memory = mmap(NULL, 2 * CYCLE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *statm = fopen("/proc/self/statm", "re");
	char pages[32];

	must(memory != MAP_FAILED && statm);
	memory += CYCLE - (uintptr_t)memory % CYCLE;
	/* Each extent is a mapping of its own. */
	for (char *extent = memory; extent < memory + CYCLE; extent += 2 * EXTENT) {
		must(!mprotect(extent, EXTENT, PROT_READ | PROT_WRITE));
		madvise(extent, EXTENT, MADV_NOHUGEPAGE);
	}
	must(fscanf(statm, "%31s", pages) == 1);
	in_fast_extent(memory);
	in_slow_extent(memory + 2 * EXTENT);
	printf("{\"pages\": %s, \"page_size\": %d, \"start\": %" PRIuPTR "}\n", pages,
	       getpagesize(), (uintptr_t)memory);
	return 0;
}
