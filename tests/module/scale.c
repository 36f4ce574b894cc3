// SPDX-License-Identifier: GPL-2.0-only
/* Many CPUs and many threads, and what a context switch costs. */
#include "lab.h"

#include <semaphore.h>

#define SMALL_STACK (128 * 1024UL)
#define ROUND_TRIPS 1000

static atomic_bool released;

static void *occupy(void *cpu)
{
	pin_to(0, *(int *)cpu);
	while (!released)
		stay_busy();
	for (int i = 0; i < 5; i++)
		nap(MSEC);
	return NULL;
}

static void release(int signal)
{
	released = true;
}

/* Keeps every CPU busy until SIGUSR1. */
SCENARIO(occupy_cpus)
{
	int cpus[MAX_CPUS], count = cpu_count();
	pthread_t threads[MAX_CPUS];

	signal(SIGUSR1, release);
	for (int i = 0; i < count; i++) {
		cpus[i] = i;
		threads[i] = start_thread(occupy, &cpus[i]);
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

SCENARIO(all_cpus)
{
	struct job job = job_prepare("occupy_cpus", NULL);
	uint64_t id = context_of_process(job.pid, true);
	uint32_t cpus = cpu_count();
	struct meters meters;

	meters_open(&meters, id);
	job_start(job);
	await(snapshot(id)->level_count == cpus + 1);
	/* Whenever we look, we have one of the CPUs ourselves. */
	await(snapshot(id)->level == cpus - 1);
	must(!kill(job.pid, SIGUSR1));
	reap(job.pid);
	meters_check(&meters, id);
	expect(snapshot(id)->level_count, cpus + 1);
	expect(snapshot(id)->threads_seen, cpus + 1);
	printf("%u\n", cpus);
}

static sem_t crowd_gate;

static void *wait_in_crowd(void *unused)
{
	while (sem_wait(&crowd_gate))
		;
	return NULL;
}

/* Starts threads, and on SIGUSR1 lets each of them run and end. */
SCENARIO(crowd)
{
	long count = argument(argc, argv, 1, 1);
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attr;

	signal(SIGUSR1, release);
	must(threads && !sem_init(&crowd_gate, 0, 0) && !pthread_attr_init(&attr));
	must(!pthread_attr_setstacksize(&attr, SMALL_STACK) &&
	     !pthread_attr_setguardsize(&attr, 0));
	for (long i = 0; i < count; i++)
		must(!(errno = pthread_create(&threads[i], &attr, wait_in_crowd, NULL)));
	while (!released)
		nap(10 * MSEC);
	for (long i = 0; i < count; i++)
		sem_post(&crowd_gate);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

/* One context sees the threads born, one attaches while they are, and one afterwards. */
SCENARIO(many_threads)
{
	uint32_t threads = argument(argc, argv, 1, 1) + 1;
	struct job job = job_prepare("crowd", argv[1]);
	uint64_t ids[3] = { context_of_process(job.pid, true) };
	struct meters meters;

	write_file("/proc/sys/kernel/threads-max", "%u", 2 * threads + 1000);
	meters_open(&meters, ids[0]);
	job_start(job);
	while (snapshot(ids[0])->threads < threads / 2)
		nap(50 * MSEC);
	ids[1] = context_of_process(job.pid, false);
	while (snapshot(ids[0])->threads < threads && !waitpid(job.pid, NULL, WNOHANG))
		nap(50 * MSEC);
	ids[2] = context_of_process(job.pid, false);
	must(!kill(job.pid, SIGUSR1));
	reap(job.pid);
	meters_check(&meters, ids[0]);
	for (size_t i = 0; i < COUNT(ids); i++) {
		await(!snapshot(ids[i])->threads && !snapshot(ids[i])->level);
		expect(snapshot(ids[i])->threads_seen, threads);
		expect_between(snapshot(ids[i])->switches, threads, INT64_MAX);
	}
}

SCENARIO(reload)
{
	int file = open("/parprof.ko", O_RDONLY);

	for (long i = argument(argc, argv, 1, 1); i--;)
		must(!syscall(SYS_delete_module, "parprof", O_NONBLOCK) &&
		     !syscall(SYS_finit_module, file, "", 0));
}

struct partner {
	pid_t pid;
	int to[2], from[2];
};

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* The time of a switch and its share of the pipe calls. The median has no interrupt in it. */
static double ping_pong(const struct partner *partner)
{
	int took[ROUND_TRIPS], median;
	char byte = 0;

	for (int i = 0; i < ROUND_TRIPS; i++) {
		uint64_t start = now();

		must(write(partner->to[1], &byte, 1) == 1 && read(partner->from[0], &byte, 1) == 1);
		took[i] = now() - start;
	}
	qsort(took, ROUND_TRIPS, sizeof(*took), by_value);
	median = took[ROUND_TRIPS / 2];
	return median / 2.0;
}

static void measure(const char *name, const struct partner *partner, uint64_t id)
{
	printf(", \"%s\": %.1f", name, ping_pong(partner));
	expect(ppnl_destroy(client(), id), 0);
	await_nothing_left();
}

static void run_program(const char *program, const char *parameter)
{
	pid_t pid;

	in_child(pid)
		must(!execlp(program, program, parameter, NULL));
	reap(pid);
}

/* Start it with the module unloaded. Under --icount, the figures are instructions. */
SCENARIO(cost)
{
	struct ppnl_target both = { .pid_count = 2 };
	struct partner partner;
	pid_t pids[2];
	uint64_t id;
	char byte;

	pin_to(0, 0);
	must(!pipe(partner.to) && !pipe(partner.from));
	in_child(partner.pid) {
		while (read(partner.to[0], &byte, 1) == 1)
			must(write(partner.from[1], &byte, 1) == 1);
	}
	cgroup_move("cost", 0);
	cgroup_move("cost", partner.pid);
	printf("{\"unloaded\": %.1f", ping_pong(&partner));
	run_program("insmod", "/parprof.ko");
	printf(", \"unused\": %.1f", ping_pong(&partner));

	pids[0] = getpid();
	pids[1] = partner.pid;
	both.pids = pids;
	expect(ppnl_create(client(), &both, &id), 0);
	measure("inside", &partner, id);
	measure("across", &partner, context_of_process(partner.pid, false));
	measure("outside", &partner, context_of_process(1, false));
	measure("cgroup", &partner, context_of_cgroup("cost"));
	measure("outside_cgroup", &partner, context_of_cgroup("cost-sibling"));
	measure("system", &partner, context_of_system());
	printf(", \"unused_again\": %.1f}\n", ping_pong(&partner));
	kill_and_reap(partner.pid);
}
