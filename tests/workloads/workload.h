/* SPDX-License-Identifier: GPL-2.0-only */
/* What workloads share. Each measures itself with these clocks, and prints the truth as JSON. */
#ifndef PP_TESTS_WORKLOAD_H
#define PP_TESTS_WORKLOAD_H

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define USEC UINT64_C(1000)
#define MSEC UINT64_C(1000000)
#define SEC UINT64_C(1000000000)

/* A function that tests look for by name. */
#define NAMED static __attribute__((noinline, unused))
/* A helper whose time belongs to its caller. */
#define HELPER static inline __attribute__((always_inline, artificial))

#define must(condition)                                                                     \
	do {                                                                                \
		if (!(condition)) {                                                         \
			fprintf(stderr, "%s:%d: %s: %m\n", __FILE__, __LINE__, #condition); \
			exit(99);                                                           \
		}                                                                           \
	} while (0)

HELPER uint64_t read_clock(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * SEC + ts.tv_nsec;
}

HELPER uint64_t now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

HELPER uint64_t cpu_time(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

HELPER void churn(unsigned int rounds)
{
	for (volatile unsigned int i = 0; i < rounds; i++)
		;
}

/*
 * Keeps the CPU for some 120,000 instructions. Nearly all do nothing, so that a guest that counts
 * instructions for time gets through a busy second ten times sooner.
 */
HELPER void stay_busy(void)
{
	for (volatile unsigned int i = 0; i < 900; i++)
		asm volatile(".rept 128; nop; .endr");
}

/* Computes until @ns have passed, on a CPU or not. */
HELPER void spin(uint64_t ns)
{
	for (uint64_t end = now() + ns; now() < end;)
		stay_busy();
}

/* Computes for @ns of CPU time. */
HELPER void work(uint64_t ns)
{
	for (uint64_t end = cpu_time() + ns; cpu_time() < end;)
		stay_busy();
}

HELPER void nap(uint64_t ns)
{
	struct timespec ts = { ns / SEC, ns % SEC };

	while (nanosleep(&ts, &ts) && errno == EINTR)
		;
}

HELPER pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	must(!(errno = pthread_create(&thread, NULL, function, argument)));
	return thread;
}

HELPER void name_thread(const char *name)
{
	pthread_setname_np(pthread_self(), name);
}

/* Moves the thread @tid, or the caller if that is 0, to the @index-th of the @allowed CPUs. */
HELPER void pin(pid_t tid, const cpu_set_t *allowed, int index)
{
	cpu_set_t one;

	index %= CPU_COUNT(allowed);
	CPU_ZERO(&one);
	for (int cpu = 0; !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, allowed) && !index--)
			CPU_SET(cpu, &one);
	must(!sched_setaffinity(tid, sizeof(one), &one));
}

HELPER cpu_set_t allowed_cpus(void)
{
	cpu_set_t allowed;

	must(!sched_getaffinity(0, sizeof(allowed), &allowed));
	return allowed;
}

/* The scheduler's own account of how long the calling thread has waited for a CPU. */
HELPER uint64_t queued_time(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	uint64_t queued;

	must(file && fscanf(file, "%*u %" SCNu64, &queued) == 1);
	fclose(file);
	return queued;
}

HELPER long argument(int argc, char **argv, int index, long otherwise)
{
	return index < argc ? strtol(argv[index], NULL, 0) : otherwise;
}

#endif
