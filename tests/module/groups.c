// SPDX-License-Identifier: GPL-2.0-only
#include "groups.h"

struct perf_event_attr sampler_attr(uint32_t type, uint64_t config, uint64_t period)
{
	return (struct perf_event_attr){
		.type = type,
		.config = config,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_READ |
			       PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE,
		.read_format = PERF_FORMAT_GROUP,
		.disabled = 1,
	};
}

struct group group_open_with(struct perf_event_attr leader, struct perf_event_attr siblings)
{
	static const char *const names[] = { "code_page_size", "data_page_size", "vma_dirty_pages",
					     "bpf" };
	pid_t pid = siblings.config2 ? -1 : 0;
	struct group group = { .leader = open_attr(leader, pid, 0, -1, 0) };

	pin_to(0, 0);
	group.ring = ring_map(group.leader);
	for (size_t i = 0; i < SIBLINGS; i++) {
		struct perf_event_attr named = attr_of(names[i], 0);

		siblings.type = named.type;
		siblings.config = named.config;
		group.siblings[i] = open_attr(siblings, pid, 0, group.leader, 0);
		expect(count_of(group.siblings[i]), PARPROF_UNKNOWN);
	}
	must(!ioctl(group.leader, PERF_EVENT_IOC_ENABLE, 0));
	return group;
}

struct group group_open(uint32_t type, uint64_t config, uint64_t period,
			const struct parprof_note *note)
{
	return group_open_with(sampler_attr(type, config, period),
			       (struct perf_event_attr){ .config2 = (uintptr_t)note });
}

struct ring group_add_sampler(const struct group *group, struct perf_event_attr attr, pid_t pid)
{
	struct ring ring;

	/* A sibling that joins an active group may wait for its next turn. */
	must(!ioctl(group->leader, PERF_EVENT_IOC_DISABLE, 0));
	attr.disabled = 0;
	ring = ring_map(open_attr(attr, pid, 0, group->leader, 0));
	must(!ioctl(group->leader, PERF_EVENT_IOC_ENABLE, 0));
	return ring;
}

const struct sample *next_sample(struct ring *ring)
{
	struct perf_event_header header;
	const uint64_t *words;

	while ((words = ring_next(ring, &header)) && header.type != PERF_RECORD_SAMPLE)
		;
	return (const struct sample *)words;
}

char *map_pages(size_t bytes, int flags)
{
	char *memory =
		mmap(NULL, bytes + 2 * HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* The margins keep the mapping from merging with a neighbour. */
	must(memory != MAP_FAILED);
	memory += HUGE_PAGE - (uintptr_t)memory % HUGE_PAGE;
	if (flags & MAP_HUGETLB)
		write_file("/proc/sys/vm/nr_hugepages", "8");
	must(mmap(memory, bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
		  MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0) == memory);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}
