// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU that runs no member is left alone. The kernel has its own reasons to call a CPU, but the
 * module would call it in every round, and so one round without a call clears the module.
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

static void expect_a_quiet_round(void (*round)(void))
{
	uint64_t calls = 1;

	for (int i = 0; i < ROUNDS && calls; i++) {
		uint64_t before = calls_received();

		round();
		calls = calls_received() - before;
	}
	expect(calls, 0);
}

static void be_refused(void)
{
	struct perf_event_attr plain = attr_of("wall", 0), global = plain;
	int cgroup = cgroup_open("");

	global.config |= PARPROF_CONFIG_GLOBAL;
	expect(open_attr(plain, -1, QUIET_CPU, -1, 0), -EACCES);
	expect(open_attr(global, -1, QUIET_CPU, -1, 0), -EACCES);
	expect(open_attr(plain, cgroup, QUIET_CPU, -1, PERF_FLAG_PID_CGROUP), -EACCES);
	close(cgroup);
}

/* perf refuses an ordinary user's CPU-wide event only after the module has seen it. */
SCENARIO(quiet_refusal)
{
	pid_t outsider, child;

	write_file("/proc/sys/kernel/perf_event_paranoid", "2");
	await_nothing_left();
	pin_to(0, 0);
	outsider = spinner(QUIET_CPU);
	in_child(child) {
		become(USER);
		expect_a_quiet_round(be_refused);
	}
	reap(child);
	kill_and_reap(outsider);
}

static void come_and_go(void)
{
	uint32_t contexts = module_info().contexts;

	cgroup_move("quiet", 0);
	expect(ppnl_destroy(client(), context_of_process(getpid(), false)), 0);
	expect(ppnl_destroy(client(), context_of_cgroup("quiet")), 0);
	cgroup_move("quiet-sibling", 0);
	await(module_info().contexts == contexts);
}

SCENARIO(quiet_cpus)
{
	pid_t outsider;

	await_nothing_left();
	pin_to(0, 0);
	outsider = spinner(QUIET_CPU);
	/* The first context of each kind patches the kernel's text, and that does reach every CPU. */
	context_of_process(getpid(), false);
	context_of_cgroup("quiet");
	expect_a_quiet_round(come_and_go);
	kill_and_reap(outsider);
}
