// SPDX-License-Identifier: GPL-2.0-only
/* situations NAME [NUMBER [MS]]: small situations whose accounting profilers get wrong. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>

#include "workload.h"

static long number, milliseconds;
static cpu_set_t allowed;

static void report(const char *key, uint64_t value)
{
	printf("{\"%s\": %" PRIu64 "}\n", key, value);
	fflush(stdout);
}

/* Tests that attach wait for this file. */
static void announce(void)
{
	must(!close(creat("ready", 0644)));
}

static atomic_bool flipped;

NAMED void *always_blocked(void *unused)
{
	name_thread("A");
	pause();
	return NULL;
}

NAMED void *blocks_later(void *unused)
{
	name_thread("C");
	while (!flipped)
		stay_busy();
	report("blocked_at", now());
	pause();
	return NULL;
}

NAMED void wakes_later(void)
{
	sigset_t usr1;
	int signal;

	name_thread("B");
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigwait(&usr1, &signal);
	flipped = true;
	report("woke_at", now());
	spin(600 * SEC);
}

/* At SIGUSR1, B wakes and C blocks. A never does anything. */
static void flip(void)
{
	sigset_t usr1;

	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	start_thread(always_blocked, NULL);
	start_thread(blocks_later, NULL);
	announce();
	wakes_later();
}

NAMED void lone_spinner(void)
{
	announce();
	spin(number * MSEC);
}

NAMED void worker(void)
{
	work(number * MSEC);
}

NAMED void pinned_spinner(void)
{
	pin(0, &allowed, -1 + CPU_COUNT(&allowed));
	lone_spinner();
}

NAMED void *crowded_spinner(void *unused)
{
	name_thread("spinner");
	spin(number * MSEC);
	printf("{\"tid\": %d, \"queued\": %" PRIu64 "}\n", gettid(), queued_time());
	return NULL;
}

static void crowd(void)
{
	pthread_t threads[4];

	pin(0, &allowed, 0);
	for (int i = 0; i < 4; i++)
		threads[i] = start_thread(crowded_spinner, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static int orders[2];

static void *mover(void *unused)
{
	char turn;

	while (read(orders[0], &turn, 1) == 1) {
		nap(3 * MSEC);
		pin(getpid(), &allowed, turn);
	}
	return NULL;
}

NAMED uint64_t timed_sleep(uint64_t ns)
{
	uint64_t start = now();

	nap(ns);
	return now() - start;
}

static void wander(void)
{
	uint64_t slept = 0, moves = 0;

	must(!pipe(orders));
	start_thread(mover, NULL);
	for (char turn = 0; turn < 100; turn++) {
		int cpu = sched_getcpu();

		must(write(orders[1], &turn, 1) == 1);
		slept += timed_sleep(10 * MSEC);
		moves += sched_getcpu() != cpu;
	}
	report("slept", slept);
	report("moves", moves);
}

NAMED void *side_sleeper(void *unused)
{
	name_thread("side");
	report("slept", timed_sleep(number * MSEC));
	return NULL;
}

static void side(void)
{
	pthread_join(start_thread(side_sleeper, NULL), NULL);
}

static void pinned_sleeper(void)
{
	pin(0, &allowed, -1 + CPU_COUNT(&allowed));
	for (int i = 0; i < number; i++)
		timed_sleep(20 * MSEC);
}

static void on_signal(int signal)
{
}

/* Any signal that can be caught would interrupt the poll. */
NAMED void poller(void)
{
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	announce();
	for (int i = 0; i < number; i++)
		must(poll(NULL, 0, 500) == 0);
}

#define NAPPER(name, ns)                \
	NAMED uint64_t name(void)       \
	{                               \
		uint64_t start = now(); \
                                        \
		nap(ns);                \
		return now() - start;   \
	}
NAPPER(brief_naps, 100 * USEC)
NAPPER(longer_naps, 400 * USEC)

static void naps(void)
{
	uint64_t brief = 0, longer = 0;

	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 0; i < number; i++) {
		brief += brief_naps();
		longer += longer_naps();
	}
	report("brief_naps", brief);
	report("longer_naps", longer);
}

NAMED void *idler(void *index)
{
	for (nap((long)index * (10 * SEC / number));; nap(10 * SEC))
		churn(1000);
	return NULL;
}

static pthread_barrier_t gate;

NAMED void *herd_member(void *unused)
{
	pthread_barrier_wait(&gate);
	pthread_barrier_wait(&gate);
	return NULL;
}

#define OPENER(name)                         \
	NAMED void name(void)                \
	{                                    \
		nap(milliseconds *MSEC);     \
		pthread_barrier_wait(&gate); \
		churn(1000);                 \
	}
OPENER(first_opener)
OPENER(second_opener)

static void start_small_threads(void *(*function)(void *))
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	for (long i = 0; i < number; i++)
		must(!(errno = pthread_create(&thread, &small, function, (void *)i)));
}

/* Twice, one call wakes all the threads. */
static void herd(void)
{
	pthread_barrier_init(&gate, NULL, number + 1);
	start_small_threads(herd_member);
	first_opener();
	second_opener();
	pthread_exit(NULL);
}

/* Each of the threads stirs once in ten seconds. */
static void idlers(void)
{
	uint64_t start = now();

	start_small_threads(idler);
	announce();
	work(milliseconds * MSEC);
	report("ns", now() - start);
}

NAMED void *fidget(void *unused)
{
	pthread_barrier_wait(&gate);
	for (;;)
		nap(milliseconds * MSEC);
	return NULL;
}

static void fidgets(void)
{
	pthread_barrier_init(&gate, NULL, number + 1);
	start_small_threads(fidget);
	pthread_barrier_wait(&gate);
	announce();
	pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} situations[] = {
		{ "flip", flip },	{ "spin", lone_spinner },
		{ "work", worker },	{ "pinned-spin", pinned_spinner },
		{ "crowd", crowd },	{ "wander", wander },
		{ "side", side },	{ "pinned-sleep", pinned_sleeper },
		{ "poll", poller },	{ "naps", naps },
		{ "idlers", idlers },	{ "herd", herd },
		{ "fidgets", fidgets },
	};

	allowed = allowed_cpus();
	number = argument(argc, argv, 2, 1000);
	milliseconds = argument(argc, argv, 3, 3000);
	for (size_t i = 0; argc > 1 && i < sizeof(situations) / sizeof(*situations); i++) {
		if (!strcmp(argv[1], situations[i].name)) {
			situations[i].run();
			return 0;
		}
	}
	fprintf(stderr, "situations: no such situation\n");
	return 2;
}
