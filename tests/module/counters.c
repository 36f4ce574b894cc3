// SPDX-License-Identifier: GPL-2.0-only
#include "lab.h"

#define RING_BYTES (512 * 1024UL)

const char *const meter_names[3] = { "wall", "running", "parallelism" };

struct ppnl *client(void)
{
	static struct ppnl *socket;
	static pid_t owner;

	if (owner != getpid()) {
		ppnl_close(socket);
		expect(ppnl_open(&socket, NULL), 0);
		owner = getpid();
	}
	return socket;
}

struct ppnl_info module_info(void)
{
	struct ppnl_info info;

	expect(ppnl_info(client(), &info), 0);
	return info;
}

static uint64_t context_of(struct ppnl_target target)
{
	uint64_t id;

	expect(ppnl_create(client(), &target, &id), 0);
	return id;
}

uint64_t context_of_process(pid_t pid, bool on_exec)
{
	return context_of((struct ppnl_target){ .pids = &pid, .pid_count = 1, .on_exec = on_exec });
}

uint64_t context_of_cgroup(const char *name)
{
	int fd = cgroup_open(name);
	uint64_t id = context_of((struct ppnl_target){ PARPROF_SCOPE_CGROUP, .cgroup_fd = fd });

	close(fd);
	return id;
}

uint64_t context_of_system(void)
{
	return context_of((struct ppnl_target){ .scope = PARPROF_SCOPE_SYSTEM });
}

const struct ppnl_context *snapshot(uint64_t id)
{
	static struct ppnl_context context;
	uint64_t total = 0;

	expect(ppnl_get(client(), id, &context), 0);
	for (uint32_t level = 0; level < context.level_count; level++)
		total += context.level_ns[level];
	expect(total, context.start_ns ? context.now_ns - context.start_ns : 0);
	return &context;
}

static void match_owner(const struct ppnl_context *context, void *data)
{
	struct ppnl_context *wanted = data;

	if (context->owner == wanted->owner && context->scope == PARPROF_SCOPE_THREADS) {
		expect(wanted->id, 0);
		wanted->id = context->id;
	}
}

uint64_t implicit_context(pid_t owner)
{
	struct ppnl_context wanted = { .owner = owner };

	expect(ppnl_dump(client(), match_owner, &wanted), 0);
	must(wanted.id);
	return wanted.id;
}

void await_nothing_left(void)
{
	await(module_info().contexts == 0);
	await(module_info().members == 0);
}

SCENARIO(nothing_left)
{
	await_nothing_left();
}

struct perf_event_attr attr_of(const char *name, uint64_t context)
{
	struct ppnl_info info = module_info();
	struct perf_event_attr attr;

	expect(ppnl_event_attr(&info, name, context, NULL, &attr), 0);
	attr.exclude_kernel = 1;
	return attr;
}

int open_attr(struct perf_event_attr attr, pid_t pid, int cpu, int group, unsigned long flags)
{
	int fd;

	attr.size = sizeof(attr);
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, group,
			  flags | PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int open_event(const char *name, uint64_t context, pid_t pid, int cpu)
{
	return open_attr(attr_of(name, context), pid, cpu, -1, 0);
}

uint64_t count_of(int fd)
{
	uint64_t count;

	expect_between(fd, 0, INT32_MAX);
	must(read(fd, &count, sizeof(count)) == sizeof(count));
	return count;
}

struct ring ring_map(int fd)
{
	struct ring ring = { 0 };

	expect_between(fd, 0, INT32_MAX);
	ring.page =
		mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	must(ring.page != MAP_FAILED);
	return ring;
}

const uint64_t *ring_next(struct ring *ring, struct perf_event_header *header)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	const char *record = (char *)ring->page + ring->page->data_offset + ring->at;

	expect_between(head, 0, RING_BYTES - 1024);
	if (ring->at == head)
		return NULL;
	memcpy(header, record, sizeof(*header));
	ring->at += header->size;
	return (const uint64_t *)(record + sizeof(*header));
}

void meters_open(struct meters *meters, uint64_t context)
{
	for (size_t kind = 0; kind < COUNT(meter_names); kind++)
		for (int cpu = 0; cpu < cpu_count(); cpu++)
			meters->fds[kind][cpu] = open_event(meter_names[kind], context, -1, cpu);
}

void meters_check(const struct meters *meters, uint64_t context)
{
	uint64_t counted[3] = { 0 }, implied[3] = { 0 };
	const struct ppnl_context *end;

	await(!snapshot(context)->threads);
	end = snapshot(context);
	expect(end->level, 0);
	expect(end->missed, 0);
	for (uint64_t level = 1; level < end->level_count; level++) {
		implied[0] += end->level_ns[level];
		implied[1] += end->level_ns[level] * level;
		implied[2] += end->level_ns[level] * level * level;
	}
	for (size_t kind = 0; kind < COUNT(meter_names); kind++)
		for (int cpu = 0; cpu < cpu_count(); cpu++)
			counted[kind] += count_of(meters->fds[kind][cpu]);
	must(implied[0]);
	expect(counted[0], implied[0]);
	expect(counted[1], implied[1]);
	expect(counted[2], implied[2]);
}
