// SPDX-License-Identifier: GPL-2.0-only
/* What the sample events keep from those who exclude the kernel, by choice or for lack of rights. */
#include "groups.h"

#include <linux/hw_breakpoint.h>
#include <setjmp.h>
#include <sys/mount.h>

/* On x86: the interrupt table, which is always mapped; a hole; and the page of vsyscall. */
static const uint64_t kernel_addresses[] = { 0xfffffe0000000000, 0xffff800000000000,
					     0xffffffffff600000 };

static bool is_kernel(uint64_t address)
{
	return (int64_t)address < 0;
}

static sigjmp_buf recovery;
static volatile long watched;

static void recover(int signal)
{
	watched++;
	siglongjmp(recovery, 1);
}

static void touch(uint64_t address, bool jump)
{
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	if (sigsetjmp(recovery, 1))
		return;
	if (jump)
		((void (*)(void))address)();
	else
		*(volatile char *)address = 0;
	/* NOLINTEND(performance-no-int-to-ptr) */
}

/* perf samples few such faults itself, but a second sampler can read the group just after one. */
static void touch_kernel_as_user(void)
{
	struct perf_event_attr leader =
		sampler_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1);
	struct perf_event_attr breakpoint = sampler_attr(PERF_TYPE_BREAKPOINT, 0, 1);
	unsigned int touches = 0, own = 0;
	const struct sample *sample;
	struct group group;
	struct ring second;

	become(USER);
	signal(SIGSEGV, recover);
	leader.exclude_kernel = breakpoint.exclude_kernel = 1;
	breakpoint.bp_type = HW_BREAKPOINT_W;
	breakpoint.bp_addr = (uintptr_t)&watched;
	breakpoint.bp_len = sizeof(watched);
	group = group_open_with(leader, (struct perf_event_attr){ .exclude_kernel = 1 });
	second = group_add_sampler(&group, breakpoint, 0);
	expect(open_attr((struct perf_event_attr){ .type = module_info().pmu_type,
						   .config = PARPROF_EVENT_data_page_size },
			 0, 0, group.leader, 0),
	       -EACCES);

	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < COUNT(kernel_addresses); i++, touches += 2) {
			touch(kernel_addresses[i], false);
			expect(count_of(group.siblings[DATA_PAGE_SIZE]), PARPROF_UNKNOWN);
			touch(kernel_addresses[i] + 1, true);
			expect(count_of(group.siblings[CODE_PAGE_SIZE]), PARPROF_UNKNOWN);
		}
		*map_pages(PAGE, 0) = 1;
	}
	must(!ioctl(group.leader, PERF_EVENT_IOC_DISABLE, 0));

	for (; (sample = next_sample(&second)); touches--) {
		expect(sample->data_page_size, PARPROF_UNKNOWN);
		expect(sample->code_page_size, PARPROF_UNKNOWN);
		expect(sample->vma_dirty_pages, PARPROF_UNKNOWN);
	}
	expect(touches, 0);
	while ((sample = next_sample(&group.ring))) {
		if (is_kernel(sample->addr))
			expect(sample->data_page_size, PARPROF_UNKNOWN);
		if (is_kernel(sample->ip))
			expect(sample->code_page_size, PARPROF_UNKNOWN);
		own += sample->data_page_size != PARPROF_UNKNOWN;
	}
	must(own);
}

SCENARIO(kernel_addresses)
{
	pid_t child;

	write_file("/proc/sys/kernel/perf_event_paranoid", "2");
	in_child(child)
		touch_kernel_as_user();
	reap(child);
}

/* The leader samples both modes, and its siblings leave one out. */
SCENARIO(excluded_modes)
{
	for (int kernel = 0; kernel < 2; kernel++) {
		struct group group = group_open_with(
			sampler_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 200000),
			(struct perf_event_attr){ .exclude_kernel = kernel,
						  .exclude_user = !kernel });
		unsigned int excluded = 0, user = 0;

		while (excluded < 10 || user < 10) {
			const struct sample *sample = next_sample(&group.ring);

			if (!sample) {
				churn(100);
				getppid();
				continue;
			}
			user += !is_kernel(sample->ip);
			if (is_kernel(sample->ip) == kernel) {
				expect(sample->code_page_size, PARPROF_UNKNOWN);
				excluded++;
			} else if (kernel) {
				expect(sample->code_page_size, sample->perf_code_page_size);
			}
		}
		must(!ioctl(group.leader, PERF_EVENT_IOC_DISABLE, 0));
	}
}

SCENARIO(excluded_notes)
{
	struct parprof_note *note = shared_memory(PAGE);
	struct group group = group_open_with(
		sampler_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, SEC),
		(struct perf_event_attr){ .exclude_kernel = 1, .config2 = (uintptr_t)note });

	*note = (struct parprof_note){ PARPROF_NOTE_VALID | PARPROF_NOTE_ADDR | PARPROF_NOTE_VALUE,
				       0, (uintptr_t)note, (uintptr_t)note, 42 };
	expect(count_of(group.siblings[DATA_PAGE_SIZE]), PAGE);
	for (size_t i = 0; i < COUNT(kernel_addresses); i++) {
		note->addr = kernel_addresses[i];
		expect(count_of(group.siblings[CODE_PAGE_SIZE]), PAGE);
		expect(count_of(group.siblings[DATA_PAGE_SIZE]), PARPROF_UNKNOWN);
	}
	note->ip = kernel_addresses[0];
	note->addr = (uintptr_t)note;
	for (size_t i = 0; i < SIBLINGS; i++)
		expect(count_of(group.siblings[i]), PARPROF_UNKNOWN);
}

/* Leaves the kernel locked down. */
SCENARIO(lockdown)
{
	struct perf_event_attr attr = attr_of("data_page_size", 0);

	attr.config2 = (uintptr_t)shared_memory(PAGE);
	must(!mount("none", "/sys/kernel/security", "securityfs", 0, NULL) || errno == EBUSY);
	write_file("/sys/kernel/security/lockdown", "confidentiality");
	must(open_attr(attr, -1, 0, -1, 0) >= 0);
	attr.exclude_kernel = 0;
	expect(open_attr(attr, -1, 0, -1, 0), -EPERM);
}
