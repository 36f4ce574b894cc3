// SPDX-License-Identifier: GPL-2.0-only
/* What a user without privileges can and cannot do, at perf_event_paranoid 2. */
#include "lab.h"

#include <linux/capability.h>
#include <sys/prctl.h>

static void allow_own_tasks(void)
{
	write_file("/proc/sys/kernel/perf_event_paranoid", "2");
	await_nothing_left();
}

static void visit_none(const struct ppnl_context *context, void *data)
{
	must(!context);
}

static void expect_no_netlink(uint64_t id)
{
	struct ppnl_context context = { 0 };
	pid_t me = getpid();

	expect(module_info().abi, PARPROF_ABI_VERSION);
	must(!module_info().privileged);
	expect(ppnl_get(client(), id, &context), -EPERM);
	expect(ppnl_dump(client(), visit_none, NULL), -EPERM);
	expect(ppnl_destroy(client(), id), -EPERM);
	expect(ppnl_create(client(), &(struct ppnl_target){ .pids = &me, .pid_count = 1 }, &id),
	       -EPERM);
}

static void expect_only_own_tasks(uint64_t id, pid_t stranger)
{
	struct perf_event_attr global = attr_of("level", 0), noted = attr_of("code_page_size", 0);
	int level = open_event("level", 0, 0, -1);

	global.config |= PARPROF_CONFIG_GLOBAL;
	noted.config2 = (uintptr_t)shared_memory(sizeof(struct parprof_note));
	expect(open_event("wall", 0, stranger, -1), -EACCES);
	expect(open_event("wall", 0, -1, 0), -EACCES);
	expect(open_attr(attr_of("wall", 0), cgroup_open(""), 0, -1, PERF_FLAG_PID_CGROUP),
	       -EACCES);
	expect(open_attr(global, 0, -1, -1, 0), -EACCES);
	expect(open_attr(noted, -1, 0, -1, 0), -EACCES);
	expect(open_event("level", id, 0, -1), -ESRCH);
	/* The refused attach shares this event's context, and must have left no trace in it. */
	nap(10 * MSEC);
	expect(count_of(level), 1);
}

SCENARIO(unprivileged)
{
	pid_t stranger, child;
	uint64_t id;

	allow_own_tasks();
	pin_to(0, 0);
	stranger = spinner(1);
	id = context_of_system();
	for (int in_namespace = 0; in_namespace < 2; in_namespace++) {
		in_child(child) {
			become(USER);
			must(!in_namespace || !unshare(CLONE_NEWUSER | CLONE_NEWNET));
			expect_no_netlink(id);
			expect_only_own_tasks(id, stranger);
		}
		reap(child);
	}
	kill_and_reap(stranger);
}

/* Returns the level that a user's own event shows once their child runs @program. */
static uint64_t level_beside(const char *program)
{
	struct perf_event_attr attr = attr_of("level", 0);
	int level = open_attr(attr, 0, -1, -1, 0), ends[2];
	char text[16];
	uint64_t seen;
	pid_t child;

	must(!pipe(ends));
	snprintf(text, sizeof(text), "%d", ends[1]);
	in_child(child) {
		pin_to(0, 1);
		exec_lab(program, "spin", text);
	}
	must(read(ends[0], text, 1) == 1);
	/* Something else may have the child's CPU for a moment. */
	for (int i = 0; (seen = count_of(level)) == 1 && i < 300; i++)
		nap(MSEC);
	kill_and_reap(child);
	close(level);
	return seen;
}

SCENARIO(setuid_exec)
{
	const char *setuid_lab = setuid_copy();
	struct job job;
	uint64_t id;
	pid_t child;

	allow_own_tasks();
	pin_to(0, 0);
	in_child(child) {
		become(USER);
		expect(level_beside(NULL), 2);
		expect(level_beside(setuid_lab), 1);
	}
	reap(child);

	/* A privileged caller's context goes on following. */
	job = job_prepare("become_root", setuid_lab);
	id = context_of_process(job.pid, false);
	job_start(job);
	must(waitpid(job.pid, NULL, WUNTRACED) == job.pid);
	expect(snapshot(id)->threads, 1);
	kill_and_reap(job.pid);
}

SCENARIO(become_root)
{
	become(USER);
	exec_lab(argv[1], "stop_as_root", NULL);
}

SCENARIO(stop_as_root)
{
	must(getuid() == USER && !geteuid());
	raise(SIGSTOP);
}

static void become_tracer(uid_t uid)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = { { 1 << CAP_SYS_PTRACE, 1 << CAP_SYS_PTRACE, 0 } };

	must(!prctl(PR_SET_KEEPCAPS, 1));
	become(uid);
	must(!syscall(SYS_capset, &header, sets));
}

/* Starts a process of @uid that holds an event on @target. Returns 0 or the error of opening. */
static int hold_event(pid_t *holder, uid_t uid, pid_t target)
{
	struct perf_event_attr attr = attr_of("wall", 0);
	int ends[2], result;

	must(!pipe(ends));
	in_child(*holder) {
		if (uid)
			become_tracer(uid);
		result = open_attr(attr, target, -1, -1, 0);
		must(write(ends[1], &result, sizeof(result)) == sizeof(result));
		pause();
	}
	close(ends[1]);
	must(read(ends[0], &result, sizeof(result)) == sizeof(result));
	close(ends[0]);
	return result < 0 ? result : 0;
}

SCENARIO(user_limit)
{
	pid_t holders[PARPROF_CONTEXTS_PER_USER], other;

	allow_own_tasks();
	for (size_t i = 0; i < COUNT(holders); i++)
		expect(hold_event(&holders[i], USER, 0), 0);
	expect(hold_event(&other, USER, 0), -ENOSPC);
	expect(module_info().contexts, PARPROF_CONTEXTS_PER_USER);
	expect(hold_event(&other, USER + 1, 0), 0);
	expect(hold_event(&other, 0, 0), 0);
	/* A place is free again at once, though its memory goes later. */
	kill_and_reap(holders[0]);
	expect(hold_event(&other, USER, 0), 0);
}

SCENARIO(task_limit)
{
	uint64_t missed = module_info().missed;
	pid_t target, holder;

	allow_own_tasks();
	in_child(target) {
		for (;;)
			nap(5 * MSEC);
	}
	for (int i = 0; i <= PARPROF_CONTEXTS_PER_TASK; i++)
		expect(hold_event(&holder, USER + i, target), 0);
	await(module_info().missed == missed + 1);
	expect(module_info().members, PARPROF_CONTEXTS_PER_TASK);
	/* Other users cannot crowd out a privileged one. */
	expect(snapshot(context_of_process(target, false))->threads, 1);
}

/* Where perf lets any user count a CPU or a cgroup, so does the module. */
SCENARIO(permitted_cpu_wide)
{
	int cgroup = cgroup_open("permitted");
	pid_t child;

	write_file("/proc/sys/kernel/perf_event_paranoid", "0");
	pin_to(0, 0);
	in_child(child) {
		int machine, inside;

		cgroup_move("permitted", 0);
		become(USER);
		machine = open_event("running", 0, -1, 0);
		inside = open_attr(attr_of("running", 0), cgroup, 0, -1, PERF_FLAG_PID_CGROUP);
		await(count_of(machine) && count_of(inside));
	}
	reap(child);
	allow_own_tasks();
}

SCENARIO(attach_beside)
{
	int earlier = (int)argument(argc, argv, 1, -1), level = open_event("level", 0, 0, -1);
	const char *stranger = getenv("STRANGER");

	must(stranger && open_event("wall", 0, (pid_t)strtol(stranger, NULL, 10), -1) >= 0);
	await(count_of(level) == 2);
	expect(count_of(earlier), 1);
}

/* Whoever holds a process's events does not see what its next program attaches to. */
SCENARIO(context_after_exec)
{
	pid_t stranger, child;
	char text[16];

	pin_to(0, 0);
	stranger = spinner(1);
	snprintf(text, sizeof(text), "%d", stranger);
	must(!setenv("STRANGER", text, 1));
	in_child(child) {
		snprintf(text, sizeof(text), "%d", dup(open_event("level", 0, 0, -1)));
		exec_lab(NULL, "attach_beside", text);
	}
	reap(child);
	kill_and_reap(stranger);
}
