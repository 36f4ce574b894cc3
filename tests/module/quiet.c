// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU that runs no member is left alone. The kernel has its own reasons to call a CPU now and then,
 * so these ask that it be called far less than once a round.
 */
#include "lab.h"

#define QUIET_CPU 2
#define ROUNDS 40

static uint64_t calls_received(void)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char line[1024], *at;
	uint64_t count = 0;

	must(file);
	do
		must(fgets(line, sizeof(line), file));
	while (!strstr(line, "Function call interrupts"));
	fclose(file);
	at = strchr(line, ':') + 1;
	for (int cpu = 0; cpu <= QUIET_CPU; cpu++)
		count = strtoull(at, &at, 10);
	return count;
}

/* perf refuses an ordinary user's CPU-wide event only after the module has seen it. */
SCENARIO(quiet_refusal)
{
	int cgroup = cgroup_open("");
	pid_t outsider, child;

	write_file("/proc/sys/kernel/perf_event_paranoid", "2");
	await_nothing_left();
	pin_to(0, 0);
	outsider = spinner(QUIET_CPU);
	in_child(child) {
		struct perf_event_attr plain = attr_of("wall", 0), global = plain;
		uint64_t before = calls_received();

		become(USER);
		global.config |= PARPROF_CONFIG_GLOBAL;
		for (int i = 0; i < ROUNDS; i++) {
			expect(open_attr(plain, -1, QUIET_CPU, -1, 0), -EACCES);
			expect(open_attr(global, -1, QUIET_CPU, -1, 0), -EACCES);
			expect(open_attr(plain, cgroup, QUIET_CPU, -1, PERF_FLAG_PID_CGROUP),
			       -EACCES);
		}
		expect_between(calls_received() - before, 0, ROUNDS / 2);
	}
	reap(child);
	kill_and_reap(outsider);
}

SCENARIO(quiet_cpus)
{
	uint64_t before;
	pid_t outsider;

	await_nothing_left();
	pin_to(0, 0);
	outsider = spinner(QUIET_CPU);
	/* The first context of each kind patches the kernel's text, and that does reach every CPU. */
	context_of_process(getpid(), false);
	context_of_cgroup("quiet");
	cgroup_move("quiet", 0);
	before = calls_received();
	for (int i = 0; i < ROUNDS; i++) {
		expect(ppnl_destroy(client(), context_of_process(getpid(), false)), 0);
		expect(ppnl_destroy(client(), context_of_cgroup("quiet")), 0);
		cgroup_move(i % 2 ? "quiet" : "quiet-sibling", 0);
	}
	await(module_info().contexts == 2);
	expect_between(calls_received() - before, 0, ROUNDS / 2);
	kill_and_reap(outsider);
}
