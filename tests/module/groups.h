/* SPDX-License-Identifier: GPL-2.0-only */
/* A sampling leader on CPU 0, with all the sample events. */
#ifndef PP_TESTS_GROUPS_H
#define PP_TESTS_GROUPS_H

#include "lab.h"

#define PAGE 4096UL
#define HUGE_PAGE (2UL << 20)

/* As PERF_RECORD_SAMPLE lays it out. */
struct sample {
	uint64_t ip, addr;
	uint64_t members, leader, code_page_size, data_page_size, vma_dirty_pages, bpf;
	uint64_t perf_data_page_size, perf_code_page_size;
};

enum sibling {
	CODE_PAGE_SIZE,
	DATA_PAGE_SIZE,
	VMA_DIRTY_PAGES,
	BPF,
	SIBLINGS
};

struct group {
	int leader;
	int siblings[SIBLINGS];
	struct ring ring;
};

/* A disabled event whose samples are a struct sample. */
struct perf_event_attr sampler_attr(uint32_t type, uint64_t config, uint64_t period);
/*
 * The siblings take config1, config2 and the exclude flags from @siblings. The group is CPU-wide
 * if they have a note, and else the caller's. It is enabled on return.
 */
struct group group_open_with(struct perf_event_attr leader, struct perf_event_attr siblings);
struct group group_open(uint32_t type, uint64_t config, uint64_t period,
			const struct parprof_note *note);
/* Adds a second event that samples the whole group, and returns its ring. */
struct ring group_add_sampler(const struct group *group, struct perf_event_attr attr, pid_t pid);
const struct sample *next_sample(struct ring *ring);

/* A mapping of its own, aligned to a huge page. */
char *map_pages(size_t bytes, int flags);

#endif
