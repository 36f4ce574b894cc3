/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module's scenarios share. A helper that fails ends the process with a message. */
#ifndef PP_TESTS_LAB_H
#define PP_TESTS_LAB_H

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../workloads/workload.h"
#include "record/module/client.h"

#define MAX_CPUS 64
#define USER 1000
#define CGROUPS "/sys/fs/cgroup/"
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

struct scenario {
	const char *name;
	void (*run)(int argc, char **argv);
	struct scenario *next;
};

void scenario_register(struct scenario *scenario);

#define SCENARIO(name)                                                          \
	static void scenario_##name(int argc, char **argv);                     \
	static __attribute__((constructor)) void register_##name(void)          \
	{                                                                       \
		static struct scenario self = { #name, scenario_##name, NULL }; \
                                                                                \
		scenario_register(&self);                                       \
	}                                                                       \
	static void scenario_##name(int argc, char **argv)

void expect_range(const char *file, int line, const char *what, int64_t value, int64_t low,
		  int64_t high);
#define expect_between(value, low, high) expect_range(__FILE__, __LINE__, #value, value, low, high)
#define expect(value, wanted)                            \
	do {                                             \
		int64_t wanted_ = (wanted);              \
		expect_between(value, wanted_, wanted_); \
	} while (0)

/* For what happens in its own time. The limit is only there to end a run that has failed. */
#define await(condition)                                                   \
	for (uint64_t limit_ = now() + 120 * SEC; !(condition); nap(MSEC)) \
	must(now() < limit_ || (condition))

/* Processes and files */

/* Runs the block that follows in a child, which then exits with 0. */
#define in_child(pid) for (must_fork(&(pid)); is_child(pid); _exit(0))
void must_fork(pid_t *pid);
bool is_child(pid_t pid);
void reap(pid_t pid);
void kill_and_reap(pid_t pid);
void become(uid_t uid);
void pin_to(pid_t tid, int cpu);
int cpu_count(void);
/* A process that computes on @cpu until it is killed. It is there on return. */
pid_t spinner(int cpu);
void exec_lab(const char *program, const char *scenario, const char *parameter);
/* Returns the path of a set-user-ID copy of this program. */
const char *setuid_copy(void);
void *shared_memory(size_t size);

/* A process that waits for job_start() and then runs a scenario. */
struct job {
	pid_t pid;
	int gate;
};

struct job job_prepare(const char *scenario, const char *parameter);
void job_start(struct job job);

void write_file(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Makes the cgroup if need be, and returns a descriptor. */
int cgroup_open(const char *name);
void cgroup_move(const char *name, pid_t pid);

/* Contexts, on a socket that each process opens for itself */

struct ppnl *client(void);
struct ppnl_info module_info(void);
uint64_t context_of_process(pid_t pid, bool on_exec);
uint64_t context_of_cgroup(const char *name);
uint64_t context_of_system(void);
/* Checks that the levels add up. Valid until the next call. */
const struct ppnl_context *snapshot(uint64_t id);
/* The id of the one context that @owner's perf events have made. */
uint64_t implicit_context(pid_t owner);
void await_nothing_left(void);

/* Events. Those that open one return a descriptor or a negative errno. */

struct perf_event_attr attr_of(const char *name, uint64_t context);
int open_attr(struct perf_event_attr attr, pid_t pid, int cpu, int group, unsigned long flags);
int open_event(const char *name, uint64_t context, pid_t pid, int cpu);
uint64_t count_of(int fd);

struct ring {
	struct perf_event_mmap_page *page;
	uint64_t at;
};

/* It holds 512 KiB, and does not wrap. */
struct ring ring_map(int fd);
/* The words that follow the header of the next record, or NULL. Fails if any were lost. */
const uint64_t *ring_next(struct ring *ring, struct perf_event_header *header);

/* The three integrals of a context, on every CPU. */
struct meters {
	int fds[3][MAX_CPUS];
};

extern const char *const meter_names[3];
void meters_open(struct meters *meters, uint64_t context);
/* Once every member has gone, their sums must follow from the histogram, to the nanosecond. */
void meters_check(const struct meters *meters, uint64_t context);

/* Hand-made netlink requests (raw.c) */

struct raw_request {
	uint8_t command;
	uint16_t flags;
	uint16_t length;
	uint8_t attributes[256];
};

void raw_put(struct raw_request *request, uint16_t type, const void *data, uint16_t length);
/* Returns 0 or the negative errno that the kernel answered. */
int raw_send(const struct raw_request *request);

/* Makes the kernel start a worker thread of io_uring in this process. */
void start_io_worker(void);

#endif
