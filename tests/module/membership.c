// SPDX-License-Identifier: GPL-2.0-only
/* Who is counted, through each way that a thread can come and go. */
#include "lab.h"

static void *park(void *unused)
{
	pause();
	return NULL;
}

static void *exec_spin(void *fd)
{
	exec_lab(NULL, "spin", fd);
	return NULL;
}

/* Whether a new context has been at level 1 throughout, with no switch to tell it so. */
static bool is_seeded(pid_t target)
{
	uint64_t id = context_of_process(target, false);
	const struct ppnl_context *context;

	nap(MSEC);
	context = snapshot(id);
	return !context->switches && context->level == 1 && !context->level_ns[0];
}

SCENARIO(attach_to_running)
{
	pid_t target, outsider;

	pin_to(0, 0);
	target = spinner(1);
	outsider = spinner(2);
	for (int attempts = 0; !is_seeded(target); attempts++)
		expect_between(attempts, 0, 50);
	kill_and_reap(target);
	kill_and_reap(outsider);
}

SCENARIO(threads_and_processes)
{
	pid_t me = getpid();
	struct ppnl_target one = { PARPROF_SCOPE_THREADS, .pids = &me, .pid_count = 1 };
	uint64_t thread, process;

	start_thread(park, NULL);
	expect(ppnl_create(client(), &one, &thread), 0);
	process = context_of_process(me, false);
	expect(snapshot(thread)->threads, 1);
	expect(snapshot(process)->threads, 2);
	start_thread(park, NULL);
	expect(snapshot(thread)->threads, 2);
	start_io_worker();
	expect(snapshot(process)->threads_seen, 4);
}

SCENARIO(on_exec)
{
	struct job job = job_prepare("exit", NULL);
	uint64_t id = context_of_process(job.pid, true), before;
	int stall = open_event("stall", id, -1, 0);
	struct meters meters;

	meters_open(&meters, id);
	nap(MSEC);
	expect(snapshot(id)->start_ns, 0);
	expect(count_of(stall), 0);
	before = now();
	job_start(job);
	reap(job.pid);
	expect_between(snapshot(id)->start_ns, before, now());
	meters_check(&meters, id);

	before = snapshot(id)->level_ns[0];
	expect_between(count_of(stall), before + 1, INT64_MAX);
	before = count_of(stall);
	expect_between(snapshot(id)->level_ns[0], before + 1, INT64_MAX);
}

SCENARIO(exit_before_exec)
{
	struct job job = job_prepare("exit", NULL);
	uint64_t id = context_of_process(job.pid, true);

	expect(snapshot(id)->threads, 1);
	kill_and_reap(job.pid);
	await(!snapshot(id)->threads);
	expect(snapshot(id)->start_ns, 0);
}

/* The thread takes over its leader's tid. */
SCENARIO(exec_from_thread)
{
	int ready[2], gate[2];
	char text[16];
	uint64_t id;
	pid_t child;

	must(!pipe(ready) && !pipe(gate));
	snprintf(text, sizeof(text), "%d", ready[1]);
	pin_to(0, 0);
	in_child(child) {
		pin_to(0, 1);
		must(read(gate[0], gate, 1) == 1);
		start_thread(exec_spin, text);
		pause();
	}
	id = context_of_process(child, false);
	must(write(gate[1], "", 1) == 1 && read(ready[0], text, 1) == 1);
	await(snapshot(id)->threads == 1 && snapshot(id)->level == 1);
	expect(snapshot(id)->threads_seen, 2);
	kill_and_reap(child);
	await(!snapshot(id)->threads && !snapshot(id)->level);
}

/* Whether the level comes to @level with no help from a context switch of @pid. */
static bool move_shows_at_once(pid_t pid, const char *cgroup, uint64_t id, uint32_t level)
{
	uint64_t own = context_of_process(pid, false), switches;

	await(snapshot(own)->level == 1);
	switches = snapshot(own)->switches;
	cgroup_move(cgroup, pid);
	await(snapshot(id)->level == level);
	return snapshot(own)->switches == switches;
}

SCENARIO(cgroup_moves)
{
	uint64_t id = context_of_cgroup("moves");
	/* There each tick wakes a thread, so a move is never free of switches. */
	bool realtime = !access("/sys/kernel/realtime", F_OK);
	int in = 0, out = 0;
	pid_t target;

	pin_to(0, 0);
	target = spinner(1);
	for (int i = 0; i < (realtime ? 1 : 200) && !(in && out); i++) {
		in += move_shows_at_once(target, "moves/made-later", id, 1);
		out += move_shows_at_once(target, "moves-sibling", id, 0);
	}
	must(realtime || (in && out));
	kill_and_reap(target);
}

SCENARIO(hotplug)
{
	static const char online[] = "/sys/devices/system/cpu/cpu1/online";
	uint64_t id = context_of_system();
	pid_t target;

	pin_to(0, 0);
	write_file(online, "0");
	await(snapshot(id)->level == 1);
	write_file(online, "1");
	target = spinner(1);
	await(snapshot(id)->level == 2);
	kill_and_reap(target);
	await(snapshot(id)->level == 1);
}

/* On one CPU, perf swaps the events of parent and child and never adds the child's. */
SCENARIO(enabled_late)
{
	struct perf_event_attr attr = attr_of("running", 0);
	uint64_t enabled, count;
	int fd, gate[2];
	pid_t child;

	pin_to(0, 0);
	attr.disabled = attr.inherit = 1;
	fd = open_attr(attr, 0, -1, -1, 0);
	must(!pipe(gate));
	in_child(child) {
		must(read(gate[0], gate, 1) == 1);
		work(100 * MSEC);
	}
	work(20 * MSEC);
	expect(count_of(fd), 0);
	enabled = now();
	must(!ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) && write(gate[1], "", 1) == 1);
	reap(child);
	count = count_of(fd);
	expect_between(count, 50 * MSEC, now() - enabled);
}

/* One thread beside a spinner that is outside its own context, and inside the machine's. */
SCENARIO(default_contexts)
{
	struct perf_event_attr global = attr_of("level", 0);
	int own, machine, cpu_wide, cgroup;
	pid_t outsider, insider;

	pin_to(0, 0);
	outsider = spinner(1);
	insider = spinner(2);
	cgroup_move("defaults", insider);
	cgroup_move("defaults/below", getpid());
	global.config |= PARPROF_CONFIG_GLOBAL;
	own = open_event("level", 0, 0, -1);
	machine = open_attr(global, 0, -1, -1, 0);
	cpu_wide = open_event("level", 0, -1, 0);
	cgroup = open_attr(attr_of("level", 0), cgroup_open("defaults"), 0, -1,
			   PERF_FLAG_PID_CGROUP);
	expect(count_of(own), 1);
	await(count_of(cgroup) == 2);
	await(count_of(machine) == 3);
	await(count_of(cpu_wide) == 3);
	/* What one process attaches to shares one context. */
	must(open_event("wall", 0, outsider, -1) >= 0);
	await(count_of(own) == 2);
	kill_and_reap(outsider);
	kill_and_reap(insider);
}

/* read() asks the PMU first and fetches the count later. In between, it may leave the CPU. */
SCENARIO(preempted_read)
{
	int level;
	pid_t rival;

	pin_to(0, 0);
	in_child(rival) {
		must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
		for (int i = 0; i < 500; i++)
			nap(MSEC);
	}
	level = open_event("level", 0, 0, -1);
	while (!waitpid(rival, NULL, WNOHANG)) {
		for (int i = 0; i < 100; i++)
			expect(count_of(level), 1);
	}
}

static void *spin_on(void *cpu)
{
	pin_to(0, (int)(intptr_t)cpu);
	for (;;)
		stay_busy();
	return NULL;
}

/* The owner keeps every CPU busy, with threads from before and after the contexts were made. */
SCENARIO(excluded_owner)
{
	struct perf_event_attr attr = attr_of("level", 0);
	struct ppnl_target target = { .cgroup_fd = cgroup_open("owner"), .exclude_owner = true };
	uint64_t ids[PARPROF_SCOPE_SYSTEM + 1], plain;
	int with, without;
	pid_t pids[2] = { getpid() };

	pin_to(0, 0);
	cgroup_move("owner", 0);
	pids[1] = spinner(2);
	start_thread(spin_on, (void *)1);
	target.pids = pids;
	for (target.scope = 0; target.scope < COUNT(ids); target.scope++) {
		target.pid_count = target.scope <= PARPROF_SCOPE_THREADS ? COUNT(pids) : 0;
		expect(ppnl_create(client(), &target, &ids[target.scope]), 0);
	}
	plain = context_of_cgroup("owner");
	with = open_attr(attr, -1, 0, -1, 0);
	attr.config |= PARPROF_CONFIG_EXCLUDE_OWNER;
	without = open_attr(attr, -1, 0, -1, 0);
	for (size_t i = 0; i < COUNT(ids); i++)
		await(snapshot(ids[i])->level == 1);
	await(count_of(without) == 1 && count_of(with) == 3);

	kill_and_reap(pids[1]);
	start_thread(spin_on, (void *)2);
	await(snapshot(plain)->level == 3);
	for (size_t i = 0; i < COUNT(ids); i++)
		await(!snapshot(ids[i])->level);
	await(!count_of(without));
	/* Only the child has ever counted. In the machine, kernel threads may have too. */
	for (size_t i = 0; i < PARPROF_SCOPE_SYSTEM; i++)
		expect(snapshot(ids[i])->level_count, 2);
	expect(snapshot(ids[PARPROF_SCOPE_PROCESSES])->threads_seen, 1);
}

/*
 * perf names an event's cgroup only when it first puts the event on a CPU, here in the middle of a
 * switch. There are more cgroups than the module has spare contexts, and the descriptors are gone.
 */
SCENARIO(many_cgroups)
{
	int running[20], gate[2];
	pid_t children[COUNT(running)];
	char name[32];

	await_nothing_left();
	pin_to(0, 0);
	must(!pipe(gate));
	for (size_t i = 0; i < COUNT(running); i++) {
		in_child(children[i]) {
			pin_to(0, 1);
			must(read(gate[0], name, 1) == 1);
			for (;;)
				nap(10 * MSEC);
		}
	}
	for (size_t i = 0; i < COUNT(running); i++) {
		int cgroup;

		snprintf(name, sizeof(name), "many-%zu", i);
		cgroup_move(name, children[i]);
		cgroup = cgroup_open(name);
		running[i] = open_attr(attr_of("running", 0), cgroup, 1, -1, PERF_FLAG_PID_CGROUP);
		close(cgroup);
	}
	must(write(gate[1], name, COUNT(running)) == COUNT(running));
	for (size_t i = 0; i < COUNT(running); i++)
		await(count_of(running[i]));
	expect(module_info().contexts, COUNT(running));
	for (size_t i = 0; i < COUNT(running); i++)
		kill_and_reap(children[i]);
	for (size_t i = 0; i < COUNT(running); i++)
		close(running[i]);
	await_nothing_left();
}
