// SPDX-License-Identifier: GPL-2.0-only
/* The promises of uapi/parprof.h about requests, errors and lifetimes. */
#include "lab.h"

#include <linux/netlink.h>

#define DUMPED_CONTEXTS 100

struct attribute {
	uint16_t type;
	uint16_t length;
	uint64_t value;
};

static int ask(uint8_t command, uint16_t flags, const struct attribute *attributes)
{
	struct raw_request request = { .command = command, .flags = flags };

	for (; attributes->type; attributes++)
		raw_put(&request, attributes->type, &attributes->value, attributes->length);
	return raw_send(&request);
}

#define ASK(command, flags, ...) \
	ask(PARPROF_CMD_##command, flags, (struct attribute[]){ __VA_ARGS__, { 0 } })
#define A(name, length, value) ((struct attribute){ PARPROF_A_##name, length, value })
#define SCOPE(name) A(SCOPE, 4, PARPROF_SCOPE_##name)
#define NOTHING A(UNSPEC, 0, 0)

SCENARIO(netlink_errors)
{
	struct raw_request cut = { .command = PARPROF_CMD_GET_CONTEXT };
	uint64_t id = context_of_system();
	int cgroup = cgroup_open("");
	pid_t me = getpid(), zombie;
	siginfo_t how;

	expect(ASK(GET_INFO, 0, NOTHING), 0);
	expect(ASK(GET_INFO, 0, A(ID, 8, id)), -EINVAL);
	expect(ASK(GET_INFO, NLM_F_DUMP, NOTHING), -EOPNOTSUPP);
	expect(ASK(UNSPEC, 0, NOTHING), -EOPNOTSUPP);

	expect(ASK(NEW_CONTEXT, 0, SCOPE(SYSTEM)), 0);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(THREADS), A(PIDS, 4, me)), 0);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(CGROUP), A(CGROUP_FD, 4, cgroup)), 0);
	expect(ASK(NEW_CONTEXT, 0, NOTHING), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, A(SCOPE, 4, 4)), -ERANGE);
	expect(ASK(NEW_CONTEXT, 0, A(SCOPE, 8, PARPROF_SCOPE_SYSTEM)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(SYSTEM), A(ID, 8, id)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(SYSTEM), A(MAX + 1, 4, 0)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(SYSTEM), A(PIDS, 4, me)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(SYSTEM), A(FLAGS, 4, PARPROF_F_ON_EXEC)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(CGROUP)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(CGROUP), A(CGROUP_FD, 4, STDIN_FILENO)), -EBADF);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(CGROUP), A(CGROUP_FD, 4, 9999)), -EBADF);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(PROCESSES)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(PROCESSES), A(PIDS, 0, 0)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(PROCESSES), A(PIDS, 6, me)), -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(PROCESSES), A(PIDS, 4, me), A(FLAGS, 4, 1U << 31)),
	       -EINVAL);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(PROCESSES), A(PIDS, 4, 0)), -ESRCH);
	expect(ASK(NEW_CONTEXT, 0, SCOPE(PROCESSES), A(PIDS, 8, me | ~0ULL << 32)), -ESRCH);
	in_child(zombie)
		nap(1);
	must(!waitid(P_PID, zombie, &how, WEXITED | WNOWAIT));
	expect(ASK(NEW_CONTEXT, 0, SCOPE(PROCESSES), A(PIDS, 4, zombie)), -ESRCH);

	expect(ASK(GET_CONTEXT, 0, A(ID, 8, id)), 0);
	expect(ASK(GET_CONTEXT, 0, NOTHING), -EINVAL);
	expect(ASK(GET_CONTEXT, 0, A(ID, 8, 0)), -ESRCH);
	expect(ASK(GET_CONTEXT, 0, A(ID, 8, ~0ULL)), -ESRCH);
	expect(ASK(GET_CONTEXT, NLM_F_DUMP, NOTHING), 0);
	expect(ASK(GET_CONTEXT, NLM_F_DUMP, A(ID, 8, id)), -EINVAL);
	raw_put(&cut, PARPROF_A_ID, &id, sizeof(id));
	cut.length -= 4;
	expect(raw_send(&cut), -EINVAL);

	/* Each of these requests comes from a socket of its own. */
	expect(ASK(DEL_CONTEXT, 0, A(ID, 8, id)), -ESRCH);
	expect(ppnl_destroy(client(), 0), -ESRCH);
	expect(ppnl_destroy(client(), id), 0);
	await_nothing_left();
}

static int try_attr(const char *name, struct perf_event_attr extra, pid_t pid)
{
	struct perf_event_attr attr = attr_of(name, 0);
	int fd;

	extra.type = extra.type ?: attr.type;
	extra.config |= attr.config;
	fd = open_attr(extra, pid, pid < 0 ? 0 : -1, -1, 0);
	return fd < 0 ? fd : close(fd);
}

#define PER_TASK(name, ...) try_attr(name, (struct perf_event_attr){ __VA_ARGS__ }, 0)
#define CPU_WIDE(name, ...) try_attr(name, (struct perf_event_attr){ __VA_ARGS__ }, -1)

SCENARIO(event_errors)
{
	uintptr_t note = (uintptr_t)shared_memory(sizeof(struct parprof_note));
	uint64_t id = context_of_system();

	for (const struct ppnl_event *event = ppnl_events; event->name; event++) {
		expect(CPU_WIDE(event->name, .exclude_kernel = 1), 0);
		expect(CPU_WIDE(event->name, .type = PARPROF_PMU_FIXED_TYPE), 0);
		expect(CPU_WIDE(event->name, .type = PARPROF_PMU_FIXED_TYPE + 1), -ENOENT);
		expect(CPU_WIDE(event->name, .sample_period = 1000), -EOPNOTSUPP);
		expect(CPU_WIDE(event->name, .config = 1ULL << 63), -EINVAL);
	}
	expect(CPU_WIDE("wall", .config = 63), -EINVAL);
	expect(CPU_WIDE("wall", .config = 64), -EINVAL);
	expect(CPU_WIDE("wall", .sample_type = PERF_SAMPLE_BRANCH_STACK,
			.branch_sample_type = PERF_SAMPLE_BRANCH_ANY),
	       -EOPNOTSUPP);
	expect(CPU_WIDE("wall", .config = PARPROF_CONFIG_SUM), -EINVAL);
	expect(CPU_WIDE("level", .config = PARPROF_CONFIG_SUM), 0);
	expect(CPU_WIDE("wall", .config1 = id), 0);
	expect(PER_TASK("wall", .config1 = id), 0);
	expect(PER_TASK("wall", .config = PARPROF_CONFIG_GLOBAL), 0);
	expect(PER_TASK("stall", .config1 = id), -EINVAL);
	expect(CPU_WIDE("wall", .config1 = id, .config = PARPROF_CONFIG_GLOBAL), -EINVAL);
	expect(CPU_WIDE("wall", .config1 = id, .config = PARPROF_CONFIG_EXCLUDE_OWNER), -EINVAL);
	expect(PER_TASK("wall", .config = PARPROF_CONFIG_EXCLUDE_OWNER), -EINVAL);
	expect(CPU_WIDE("bpf", .config = PARPROF_CONFIG_EXCLUDE_OWNER), -EINVAL);
	expect(CPU_WIDE("wall", .config1 = ~0ULL), -ESRCH);
	expect(CPU_WIDE("wall", .config2 = note), -EINVAL);
	expect(CPU_WIDE("bpf", .config2 = note), 0);
	expect(PER_TASK("bpf", .config2 = note), -EINVAL);
	expect(CPU_WIDE("bpf", .config2 = note + 8), -EINVAL);
	expect(CPU_WIDE("bpf", .config2 = 4096), -EFAULT);
	expect(CPU_WIDE("bpf", .config1 = id), 0);
	expect(CPU_WIDE("bpf", .config1 = ~0ULL, .config2 = note), -ESRCH);
	expect(CPU_WIDE("bpf", .config = PARPROF_CONFIG_GLOBAL), -EINVAL);
}

static int unload(void)
{
	return syscall(SYS_delete_module, "parprof", O_NONBLOCK) ? -errno : 0;
}

SCENARIO(lifetimes)
{
	struct ppnl_target system = { .scope = PARPROF_SCOPE_SYSTEM };
	struct ppnl *other;
	uint64_t id, count;
	pid_t child;
	int fd;

	await_nothing_left();
	expect(ppnl_open(&other, NULL), 0);
	expect(ppnl_create(other, &system, &id), 0);
	expect(unload(), -EWOULDBLOCK);
	expect(snapshot(id)->owner, getpid());
	in_child(child)
		expect(open_event("running", id, 0, -1), -ESRCH);
	reap(child);

	fd = open_event("running", id, 0, -1);
	ppnl_close(other);
	expect(open_event("running", id, 0, -1), -ESRCH);
	expect(unload(), -EWOULDBLOCK);
	count = count_of(fd);
	must(count_of(fd) > count);
	close(fd);
	await_nothing_left();

	/* Events have a context, but its id is not for naming. */
	must(count_of(open_event("wall", 0, 0, -1)));
	must(implicit_context(getpid()) > id);
	expect(open_event("wall", implicit_context(getpid()), 0, -1), -ESRCH);
}

static void check_next(const struct ppnl_context *context, void *data)
{
	uint64_t *next = data;

	expect(context->id, (*next)++);
	expect(context->level, 1);
	expect(context->threads, 1);
}

/* More than one message holds, and more than an unprivileged user may have. */
SCENARIO(many_contexts)
{
	uint64_t first, next;

	await_nothing_left();
	first = next = context_of_process(getpid(), false);
	for (int i = 1; i < DUMPED_CONTEXTS; i++)
		context_of_process(getpid(), false);
	expect(ppnl_dump(client(), check_next, &next), 0);
	expect(next - first, DUMPED_CONTEXTS);
	expect(module_info().contexts, DUMPED_CONTEXTS);
	expect(module_info().members, DUMPED_CONTEXTS);
}

SCENARIO(pid_namespace)
{
	uint64_t outer = context_of_system();
	pid_t child;

	must(!unshare(CLONE_NEWPID | CLONE_NEWNET));
	in_child(child) {
		const struct ppnl_context *inner = snapshot(context_of_process(1, false));

		expect(inner->owner, 1);
		expect(inner->level, 1);
		expect(snapshot(outer)->owner, 0);
	}
	reap(child);
}

/* The times are on the clock of perf's records, whatever the caller's own clock shows. */
SCENARIO(time_namespace)
{
	const uint64_t offset = 100000;
	uint64_t before = now();
	pid_t child;

	must(!unshare(CLONE_NEWTIME));
	write_file("/proc/self/timens_offsets", "monotonic %" PRIu64 " 0", offset);
	in_child(child) {
		const struct ppnl_context *context = snapshot(context_of_system());

		expect_between(context->start_ns, before, context->now_ns);
		expect_between(context->now_ns, before, now() - offset * SEC);
	}
	reap(child);
}
