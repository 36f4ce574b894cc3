// SPDX-License-Identifier: GPL-2.0-only
/*
 * Programs with one bottleneck each, in a function whose name starts with "planted".
 * Usage: planted NAME [FIXED]. With FIXED set to 1 the bottleneck is gone, and the rest remains.
 * Prints the run's length, and the time spent in the bottleneck, by its own clock.
 */
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "workload.h"

#define NR_WAITERS 4
#define NR_RUNNERS 3

static bool fixed;
static atomic_bool done;
static atomic_uint_fast64_t planted_ns;

#define PLANT(statement)                     \
	do {                                 \
		uint64_t began = now();      \
                                             \
		if (!fixed) {                \
			statement;           \
		}                            \
		planted_ns += now() - began; \
	} while (0)

NAMED void planted_sleep(uint64_t ns)
{
	PLANT(nap(ns));
}

NAMED void planted_work(uint64_t ns)
{
	PLANT(work(ns));
}

NAMED void other_work(uint64_t ns)
{
	work(ns);
}

/* A scheduler can take longer than these threads live to move one to an idle CPU. */
static void take_cpu(void *index)
{
	cpu_set_t allowed = allowed_cpus();

	pin(0, &allowed, (long)index);
}

static void run_threads(void *(*function)(void *), long nr)
{
	pthread_t threads[NR_WAITERS];

	for (long i = 0; i < nr; i++)
		threads[i] = start_thread(function, (void *)i);
	while (nr--)
		pthread_join(threads[nr], NULL);
}

NAMED void *tick(void *period)
{
	name_thread("ticker");
	while (!done)
		nap((uintptr_t)period);
	return NULL;
}

NAMED void *spin_in_background(void *unused)
{
	name_thread("spinner");
	while (!done)
		stay_busy();
	return NULL;
}

NAMED void *help(void *index)
{
	take_cpu(index);
	other_work(40 * MSEC);
	return NULL;
}

/* Sleeps beside housekeeping, which it stops and joins. */
static void sleeper(void)
{
	pthread_t ticker = start_thread(tick, (void *)(10 * MSEC));

	planted_sleep(SEC);
	done = true;
	pthread_join(ticker, NULL);
}

/* A device that takes 0.6 ms to answer, which is under the default threshold for a long wait. */
NAMED void planted_request(int fd)
{
	struct timespec timeout = { 0, 600 * USEC };

	PLANT(ppoll(&(struct pollfd){ fd, POLLIN, 0 }, 1, &timeout, NULL));
}

static void requests(void)
{
	int fds[2];

	must(!pipe(fds));
	start_thread(tick, (void *)SEC);
	for (int i = 0; i < 1000; i++)
		planted_request(fds[0]);
}

NAMED void planted_read(int fd)
{
	static char block[4096] __attribute__((aligned(4096)));

	PLANT(must(read(fd, block, sizeof(block)) == sizeof(block)));
}

/* The same with the block device that is our standard input. */
static void reads(void)
{
	must(!fcntl(STDIN_FILENO, F_SETFL, O_DIRECT));
	start_thread(tick, (void *)SEC);
	for (int i = 0; i < 1000; i++)
		planted_read(STDIN_FILENO);
}

static sem_t batons[NR_RUNNERS];
static uint64_t leg_ns;

NAMED void *run_legs(void *argument)
{
	long me = (long)argument;

	name_thread("runner");
	for (uint64_t ns = 0; ns < 150 * MSEC; ns += leg_ns) {
		sem_wait(&batons[me]);
		planted_work(leg_ns);
		sem_post(&batons[(me + 1) % NR_RUNNERS]);
	}
	return NULL;
}

static void relay(void)
{
	pthread_t spinner = start_thread(spin_in_background, NULL);

	leg_ns = leg_ns ?: 5 * MSEC;
	for (int i = 0; i < NR_RUNNERS; i++)
		sem_init(&batons[i], 0, !i);
	run_threads(run_legs, NR_RUNNERS);
	done = true;
	pthread_join(spinner, NULL);
}

static void quick_relay(void)
{
	leg_ns = 150 * USEC;
	relay();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

NAMED void *want_lock(void *unused)
{
	name_thread("waiter");
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return NULL;
}

NAMED void *hold_lock(void *taken)
{
	name_thread("holder");
	pthread_mutex_lock(&lock);
	sem_post(taken);
	planted_sleep(600 * MSEC);
	pthread_mutex_unlock(&lock);
	while (!done)
		pause();
	return NULL;
}

/* Nobody joins the holder, so only the lock leads to it. */
static void holder(void)
{
	static sem_t taken;

	sem_init(&taken, 0, 0);
	start_thread(hold_lock, &taken);
	sem_wait(&taken);
	run_threads(want_lock, NR_WAITERS);
}

static void serial(void)
{
	planted_work(400 * MSEC);
	run_threads(help, 2);
}

NAMED void *share_work(void *index)
{
	take_cpu(index);
	planted_work(300 * MSEC);
	return NULL;
}

static void parallel(void)
{
	other_work(40 * MSEC);
	run_threads(share_work, 2);
}

NAMED void *straggle(void *index)
{
	take_cpu(index);
	other_work(40 * MSEC);
	if (!index)
		planted_work(400 * MSEC);
	return NULL;
}

static void straggler(void)
{
	run_threads(straggle, 2);
}

/* The main thread has something else to wait for meanwhile, which limits the gain. */
NAMED void *overlap(void *unused)
{
	planted_sleep(700 * MSEC);
	return NULL;
}

static void overlapped(void)
{
	pthread_t thread = start_thread(overlap, NULL);

	nap(250 * MSEC);
	pthread_join(thread, NULL);
}

/* A slow producer in a process of its own, and a consumer that would keep up. */
static void pipeline(void)
{
	int fds[2];
	char byte;

	must(!pipe(fds));
	if (!fork()) {
		for (int i = 0; i < 25; i++) {
			planted_sleep(20 * MSEC);
			must(write(fds[1], "", 1) == 1);
		}
		must(write(fds[1], "\1", 1) == 1);
		must(write(fds[1], &planted_ns, sizeof(planted_ns)) > 0);
		_exit(0);
	}
	while (read(fds[0], &byte, 1) == 1 && !byte)
		other_work(MSEC / 2);
	must(read(fds[0], &planted_ns, sizeof(planted_ns)) > 0);
	wait(NULL);
}

NAMED void *crunch(void *unused)
{
	other_work(100 * MSEC);
	return NULL;
}

/* Four threads on one CPU. It takes four free CPUs to fix this one. */
static void crowded(void)
{
	cpu_set_t allowed = allowed_cpus();

	if (!fixed)
		pin(0, &allowed, 0);
	run_threads(crunch, NR_WAITERS);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} programs[] = {
		{ "sleeper", sleeper },	    { "requests", requests },
		{ "relay", relay },	    { "quick-relay", quick_relay },
		{ "holder", holder },	    { "serial", serial },
		{ "straggler", straggler }, { "overlapped", overlapped },
		{ "pipeline", pipeline },   { "crowded", crowded },
		{ "parallel", parallel },   { "reads", reads },
	};
	uint64_t began = now();
	size_t i = 0;

	must(argc > 1);
	while (strcmp(argv[1], programs[i].name) != 0)
		must(++i < sizeof(programs) / sizeof(*programs));
	fixed = argument(argc, argv, 2, 0);
	programs[i].run();
	printf("{\"elapsed_ns\": %" PRIu64 ", \"planted_ns\": %" PRIu64 "}\n", now() - began,
	       (uint64_t)planted_ns);
	return 0;
}
