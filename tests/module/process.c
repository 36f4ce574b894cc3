// SPDX-License-Identifier: GPL-2.0-only
#include "lab.h"

#include <limits.h>
#include <linux/io_uring.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

void expect_range(const char *file, int line, const char *what, int64_t value, int64_t low,
		  int64_t high)
{
	if (value >= low && value <= high)
		return;
	fprintf(stderr, "%s:%d: %s is %" PRId64 ", not from %" PRId64 " to %" PRId64 "\n", file,
		line, what, value, low, high);
	exit(1);
}

void must_fork(pid_t *pid)
{
	fflush(NULL);
	*pid = fork();
	must(*pid >= 0);
	/* A scenario that fails must leave nothing to disturb the next. */
	if (!*pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool is_child(pid_t pid)
{
	return !pid;
}

void reap(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0) == pid);
	expect(status, 0);
}

void kill_and_reap(pid_t pid)
{
	int status;

	must(!kill(pid, SIGKILL) && waitpid(pid, &status, 0) == pid);
	expect(status, SIGKILL);
}

void become(uid_t uid)
{
	must(!setresgid(uid, uid, uid) && !setresuid(uid, uid, uid));
	must(!prctl(PR_SET_DUMPABLE, 1) && !prctl(PR_SET_PDEATHSIG, SIGKILL));
}

void pin_to(pid_t tid, int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	must(!sched_setaffinity(tid, sizeof(one), &one));
}

int cpu_count(void)
{
	int count = (int)sysconf(_SC_NPROCESSORS_CONF);

	must(count <= MAX_CPUS);
	return count;
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	return memory;
}

pid_t spinner(int cpu)
{
	atomic_bool *there = shared_memory(sizeof(*there));
	pid_t pid;

	in_child(pid) {
		pin_to(0, cpu);
		for (*there = true;;)
			stay_busy();
	}
	await(*there);
	munmap(there, sizeof(*there));
	return pid;
}

void exec_lab(const char *program, const char *scenario, const char *parameter)
{
	must(!execl(program ?: "/proc/thread-self/exe", "module_lab", scenario, parameter, NULL));
}

const char *setuid_copy(void)
{
	static const char path[] = "/tmp/setuid_lab";
	int from, to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);

	if (to < 0 && errno == EEXIST)
		return path;
	from = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	must(from >= 0 && to >= 0 && sendfile(to, from, NULL, INT_MAX) > 0 && !fchmod(to, 04755));
	close(from);
	close(to);
	return path;
}

struct job job_prepare(const char *scenario, const char *parameter)
{
	int ends[2];
	pid_t pid;
	char byte;

	must(!pipe2(ends, O_CLOEXEC));
	in_child(pid) {
		must(read(ends[0], &byte, 1) == 1);
		exec_lab(NULL, scenario, parameter);
	}
	close(ends[0]);
	return (struct job){ pid, ends[1] };
}

void job_start(struct job job)
{
	must(write(job.gate, "", 1) == 1);
	close(job.gate);
}

void write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list arguments;

	va_start(arguments, format);
	must(fd >= 0 && vdprintf(fd, format, arguments) > 0);
	va_end(arguments);
	close(fd);
}

int cgroup_open(const char *name)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), CGROUPS "%s", name);
	must(!mkdir(path, 0755) || errno == EEXIST);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	must(fd >= 0);
	return fd;
}

void cgroup_move(const char *name, pid_t pid)
{
	char path[PATH_MAX];

	close(cgroup_open(name));
	snprintf(path, sizeof(path), CGROUPS "%s/cgroup.procs", name);
	write_file(path, "%d", pid);
}

void start_io_worker(void)
{
	struct io_uring_params params = { 0 };
	int fd = (int)syscall(SYS_io_uring_setup, 1, &params);
	struct io_uring_sqe *entry;
	char *queue;

	must(fd >= 0);
	queue = mmap(NULL, params.sq_off.array + sizeof(uint32_t), PROT_READ | PROT_WRITE,
		     MAP_SHARED, fd, IORING_OFF_SQ_RING);
	entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
	must(queue != MAP_FAILED && entry != MAP_FAILED);
	*entry = (struct io_uring_sqe){ .opcode = IORING_OP_NOP, .flags = IOSQE_ASYNC };
	atomic_store((atomic_uint *)(queue + params.sq_off.tail), 1);
	must(syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

SCENARIO(exit)
{
}

/* Writes a byte to the descriptor that is its argument, and computes until it is killed. */
SCENARIO(spin)
{
	must(write((int)argument(argc, argv, 1, -1), "", 1) == 1);
	for (;;)
		stay_busy();
}
