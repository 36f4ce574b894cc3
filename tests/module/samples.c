// SPDX-License-Identifier: GPL-2.0-only
/* The sample events, against perf's own page sizes and against smaps. */
#include "groups.h"

#include <limits.h>
#include <sys/param.h>

#define KIB 1024

/* Makes the next write to each of the process's pages fault, though the page is there. */
static void share_pages(void)
{
	pid_t child;

	in_child(child)
		nap(1);
	reap(child);
}

/* Ends the sampling. A read that is no sample must not give the last sample's value. */
static void group_stop(const struct group *group)
{
	uint64_t never = 1ULL << 40;
	pid_t reader;

	must(!ioctl(group->leader, PERF_EVENT_IOC_PERIOD, &never));
	/* The period that is under way may still end in a sample. */
	share_pages();
	for (size_t i = 0; i < SIBLINGS; i++)
		expect(count_of(group->siblings[i]), PARPROF_UNKNOWN);
	/* From another CPU, the read arrives in an interrupt as a sample does. */
	in_child(reader) {
		pin_to(0, 1);
		expect(count_of(group->siblings[0]), PARPROF_UNKNOWN);
	}
	for (siginfo_t how = { 0 }; !how.si_pid; stay_busy())
		must(!waitid(P_PID, reader, &how, WEXITED | WNOHANG | WNOWAIT));
	reap(reader);
	must(!ioctl(group->leader, PERF_EVENT_IOC_DISABLE, 0));
}

/* Position-independent, and so it can run from a copy. */
static __attribute__((noinline, section("movable"))) void poke(volatile char *byte, long rounds)
{
	while (rounds--)
		++*byte;
}

extern char movable_start[] __asm__("__start_movable"), movable_end[] __asm__("__stop_movable");

static __typeof__(poke) *poke_from_huge_page(void)
{
	char *copy = map_pages(HUGE_PAGE, MAP_HUGETLB);

	memcpy(copy, movable_start, movable_end - movable_start);
	__builtin___clear_cache(copy, copy + PAGE);
	return (__typeof__(poke) *)copy;
}

struct agreement {
	unsigned int absent, small, huge, unknown;
};

static void compare(struct agreement *agreement, uint64_t ours, uint64_t perfs)
{
	if (ours == PARPROF_UNKNOWN) {
		agreement->unknown++;
		return;
	}
	expect(ours, perfs);
	agreement->absent += !ours;
	agreement->small += ours == PAGE;
	agreement->huge += ours == HUGE_PAGE;
}

static void print_agreement(const char *before, struct agreement agreement, const char *after)
{
	printf("%s{\"absent\": %u, \"small\": %u, \"huge\": %u, \"unknown\": %u}%s", before,
	       agreement.absent, agreement.small, agreement.huge, agreement.unknown, after);
}

/* usage: code_pages clock|cycles */
SCENARIO(code_pages)
{
	bool cycles = argc > 1 && !strcmp(argv[1], "cycles");
	__typeof__(poke) *far_poke = poke_from_huge_page();
	struct agreement user = { 0 }, kernel = { 0 };
	const struct sample *sample;
	struct group group;
	char byte = 0;

	group = group_open(cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
			   cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK, 200000,
			   NULL);
	poke(&byte, 2000000);
	far_poke(&byte, 2000000);
	for (uint64_t end = now() + 10 * MSEC; now() < end;)
		getppid();
	group_stop(&group);
	while ((sample = next_sample(&group.ring))) {
		compare((int64_t)sample->ip < 0 ? &kernel : &user, sample->code_page_size,
			sample->perf_code_page_size);
		expect(sample->data_page_size, PARPROF_UNKNOWN);
		expect(sample->vma_dirty_pages, PARPROF_UNKNOWN);
		expect(sample->bpf, PARPROF_UNKNOWN);
	}
	print_agreement("{\"user\": ", user, ", ");
	print_agreement("\"kernel\": ", kernel, "}\n");
}

SCENARIO(fault_pages)
{
	char *small = map_pages(16 * PAGE, 0), *huge = map_pages(HUGE_PAGE, MAP_HUGETLB);
	struct group group = group_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1, NULL);
	__typeof__(poke) *far_poke = poke_from_huge_page();
	struct agreement code = { 0 }, data = { 0 };
	const struct sample *sample;

	for (size_t page = 0; page < 16; page++) {
		share_pages();
		poke(huge, 1);
		far_poke(small + page * PAGE, 1);
		poke(small, 1);
	}
	group_stop(&group);
	while ((sample = next_sample(&group.ring))) {
		compare(&code, sample->code_page_size, sample->perf_code_page_size);
		compare(&data, sample->data_page_size, sample->perf_data_page_size);
	}
	print_agreement("{\"code\": ", code, ", ");
	print_agreement("\"data\": ", data, "}\n");
}

static uint64_t smaps_dirty_pages(const void *start)
{
	FILE *file = fopen("/proc/self/smaps", "re");
	char line[PATH_MAX], heading[32];
	uint64_t kib = 0;

	must(file);
	snprintf(heading, sizeof(heading), "%" PRIxPTR "-", (uintptr_t)start);
	do
		must(fgets(line, sizeof(line), file));
	while (strncmp(line, heading, strlen(heading)) != 0);
	while (fgets(line, sizeof(line), file) && !strstr(line, "VmFlags"))
		if (strstr(line, "Shared_Dirty") || strstr(line, "Private_Dirty"))
			kib += strtoull(strchr(line, ':') + 1, NULL, 10);
	fclose(file);
	return kib * KIB / PAGE;
}

/* The event's value at the fault that a write to @address takes. */
static uint64_t dirty_at_write(struct group *group, char *address)
{
	const struct sample *sample;

	*(volatile char *)address = 1;
	do
		must((sample = next_sample(&group->ring)));
	while (sample->addr != (uintptr_t)address);
	return sample->vma_dirty_pages;
}

static void print_dirty(struct group *group, char *start, size_t offset, uint64_t written)
{
	static const char *comma = "";
	uint64_t smaps = smaps_dirty_pages(start);

	printf("%s[%" PRIu64 ", %" PRIu64 ", %" PRId64 "]", comma, written, smaps,
	       (int64_t)dirty_at_write(group, start + offset));
	comma = ", ";
}

/* A large mapping's count is unknown if its fault is preempted before perf takes the sample. */
static void forbid_preemption(void)
{
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 50 }));
}

/* Prints [pages written so far, what smaps says, what the event says] for several faults. */
SCENARIO(dirty_pages)
{
	struct group group = group_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1, NULL);
	char *small = map_pages(4 * HUGE_PAGE, 0), *mixed = map_pages(2 * HUGE_PAGE, 0);
	char *sparse = map_pages(128 * HUGE_PAGE, 0);
	size_t huge_pages = HUGE_PAGE / PAGE;

	forbid_preemption();
	printf("[");
	for (size_t i = 0; i < 20; i++) {
		/* A page that has only been read is not dirty. */
		must(!*(volatile char *)(small + (i * 100 + 1) * PAGE));
		print_dirty(&group, small, i * 100 * PAGE, i);
	}
	must(!madvise(small, 500 * PAGE, MADV_DONTNEED));
	print_dirty(&group, small, 2 * PAGE, 15);

	madvise(mixed, 2 * HUGE_PAGE, MADV_HUGEPAGE);
	memset(mixed, 1, HUGE_PAGE);
	print_dirty(&group, mixed, HUGE_PAGE, huge_pages);
	printf("]\n");

	/* Past the bound on work there is no answer, and never a partial one. */
	for (size_t i = 0; i < 100; i++)
		sparse[i * HUGE_PAGE] = 1;
	expect(dirty_at_write(&group, sparse + PAGE), PARPROF_UNKNOWN);
}

/* A mapping with a dirty page in each of its page tables. */
static char *map_tables(size_t tables)
{
	char *memory = map_pages(tables * HUGE_PAGE, 0);

	for (size_t i = 0; i < tables; i++)
		memory[i * HUGE_PAGE] = 1;
	return memory;
}

/*
 * Needs --icount. Prints the count for a mapping of 128 MiB, the length of the fault that gave it,
 * and the longest time within that fault in which a fast timer did not get to interrupt.
 */
SCENARIO(dirty_pages_latency)
{
	struct perf_event_attr timer = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = 20 * USEC,
					 .sample_type = PERF_SAMPLE_TIME };
	char *memory = map_tables(64);
	struct group group = group_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1, NULL);
	uint64_t start, end, last, longest = 0, dirty;
	struct perf_event_header header;
	const uint64_t *time;
	struct ring ticks;
	int fd;

	forbid_preemption();
	dirty_at_write(&group, memory + PAGE);
	fd = open_attr(timer, 0, 0, -1, 0);
	ticks = ring_map(fd);
	last = start = now();
	dirty = dirty_at_write(&group, memory + 2 * PAGE);
	end = now();
	must(!ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	while ((time = ring_next(&ticks, &header)) && *time < end) {
		if (header.type == PERF_RECORD_SAMPLE && *time > start) {
			longest = MAX(longest, *time - last);
			last = *time;
		}
	}
	printf("[%" PRId64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 "]\n", (int64_t)dirty,
	       smaps_dirty_pages(memory) - 1, end - start, MAX(longest, end - last));
}

/* With a note, too, a mapping is counted that is too large to walk within the sample. */
SCENARIO(dirty_pages_noted)
{
	struct parprof_note *note = shared_memory(PAGE);
	char *memory = map_tables(8), *address = memory + PAGE;
	struct group group = group_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1, note);

	*note = (struct parprof_note){ .flags = PARPROF_NOTE_VALID | PARPROF_NOTE_ADDR,
				       .addr = (uintptr_t)address };
	forbid_preemption();
	expect(dirty_at_write(&group, address), 8);
	/* Outside the fault there is no earlier count to give. */
	expect(count_of(group.siblings[VMA_DIRTY_PAGES]), PARPROF_UNKNOWN);
}

static void *remap_for_ever(void *unused)
{
	pin_to(0, 1);
	for (;; nap(100 * USEC))
		must(!munmap(shared_memory(PAGE), PAGE));
	return NULL;
}

/*
 * A page-fault leader does not mean that a read comes from a page fault. Here a second sampler reads
 * the group under the run-queue lock, while another thread keeps wanting the mmap lock. lockdep and
 * the guest's survival judge the locking. Prints how many reads gave the count, and how many none.
 */
SCENARIO(dirty_pages_in_scheduler)
{
	struct parprof_note *note = shared_memory(PAGE);
	char *memory = map_tables(2);
	struct group group =
		group_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, 1ULL << 40, note);
	struct ring ring = group_add_sampler(
		&group, sampler_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1), -1);
	unsigned int counted = 0, unknown = 0;
	const struct sample *sample;

	start_thread(remap_for_ever, NULL);
	*note = (struct parprof_note){ .flags = PARPROF_NOTE_VALID | PARPROF_NOTE_ADDR,
				       .addr = (uintptr_t)memory };
	for (int i = 0; i < 100; i++)
		nap(100 * USEC);
	must(!ioctl(group.leader, PERF_EVENT_IOC_DISABLE, 0));
	while ((sample = next_sample(&ring))) {
		if (sample->vma_dirty_pages == PARPROF_UNKNOWN) {
			unknown++;
		} else {
			expect(sample->vma_dirty_pages, 2);
			counted++;
		}
	}
	printf("[%u, %u]\n", counted, unknown);
}

/* An overflow that wrote no sample leaves nothing for a later read(2). usage: clock|cycles|faults */
SCENARIO(unwritten_samples)
{
	bool cycles = !strcmp(argv[1], "cycles"), faults = !strcmp(argv[1], "faults");
	struct group group = group_open(cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
					cycles ? PERF_COUNT_HW_CPU_CYCLES :
					faults ? PERF_COUNT_SW_PAGE_FAULTS :
						 PERF_COUNT_SW_CPU_CLOCK,
					faults ? 1 : 200000, NULL);
	char *forbidden = map_pages(PAGE, 0) + PAGE;
	pid_t reader;

	must(!ioctl(group.leader, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
	in_child(reader) {
		pin_to(0, 1);
		for (int i = 0; i < 20; i++, nap(300 * USEC))
			expect(count_of(group.siblings[CODE_PAGE_SIZE]), PARPROF_UNKNOWN);
	}
	for (siginfo_t how = { 0 }; !how.si_pid; stay_busy()) {
		/* This faults in the kernel and fails, which the task's fault counts do not show. */
		must(read(group.siblings[CODE_PAGE_SIZE], forbidden, sizeof(uint64_t)) < 0);
		expect(count_of(group.siblings[CODE_PAGE_SIZE]), PARPROF_UNKNOWN);
		must(!waitid(P_PID, reader, &how, WEXITED | WNOHANG | WNOWAIT));
	}
	reap(reader);
}

/* The module cannot tell who filled a note in, so this plays the BPF program. */
SCENARIO(note)
{
	struct parprof_note *note = shared_memory(PAGE);
	char *huge = map_pages(HUGE_PAGE, MAP_HUGETLB | MAP_POPULATE);
	struct group group = group_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, SEC, note + 1);
	struct perf_event_attr attr = attr_of("bpf", 0);
	int alone, sum;

	attr.config2 = (uintptr_t)(note + 1);
	alone = open_attr(attr, -1, 0, -1, 0);
	attr.config |= PARPROF_CONFIG_SUM;
	sum = open_attr(attr, -1, 0, group.leader, 0);
	/* A sibling that joins an active group may wait for its next turn. */
	must(!ioctl(group.leader, PERF_EVENT_IOC_DISABLE, 0));
	must(!ioctl(group.leader, PERF_EVENT_IOC_ENABLE, 0));

	note[1] = (struct parprof_note){ PARPROF_NOTE_VALID, 0, (uintptr_t)note, (uintptr_t)huge,
					 42 };
	expect(count_of(group.siblings[0]), PAGE);
	expect(count_of(group.siblings[1]), PARPROF_UNKNOWN);
	expect(count_of(group.siblings[3]), PARPROF_UNKNOWN);
	expect(count_of(sum), 0);
	note[1].flags |= PARPROF_NOTE_ADDR | PARPROF_NOTE_VALUE;
	expect(count_of(group.siblings[1]), HUGE_PAGE);
	expect(count_of(group.siblings[3]), 42);
	expect(count_of(alone), PARPROF_UNKNOWN);
	expect(count_of(sum), 42);
	expect(count_of(sum), 84);

	/* Any address is safe to ask about. */
	for (int bit = 0; bit < 64; bit++) {
		note[1].ip = 1ULL << bit;
		note[1].addr = ~0ULL << bit;
		count_of(group.siblings[0]);
		count_of(group.siblings[1]);
	}
	note[1].flags = 0;
	expect(count_of(group.siblings[0]), PARPROF_UNKNOWN);
	must(!munmap(note, PAGE));
	expect(count_of(group.siblings[3]), PARPROF_UNKNOWN);
}

/* With a context, the samples of other tasks cost no work and have no value. */
SCENARIO(sample_context)
{
	struct parprof_note *note = shared_memory(PAGE);
	struct perf_event_attr leader =
		sampler_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, SEC);
	struct perf_event_attr siblings = { .config2 = (uintptr_t)note };
	struct group ours, theirs;

	siblings.config1 = context_of_process(getpid(), false);
	ours = group_open_with(leader, siblings);
	siblings.config1 = context_of_process(getppid(), false);
	theirs = group_open_with(leader, siblings);
	*note = (struct parprof_note){ .flags = PARPROF_NOTE_VALID, .ip = (uintptr_t)note };
	expect(count_of(ours.siblings[CODE_PAGE_SIZE]), PAGE);
	expect(count_of(theirs.siblings[CODE_PAGE_SIZE]), PARPROF_UNKNOWN);
}
