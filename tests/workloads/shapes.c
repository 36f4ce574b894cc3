// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ways in which threads wait for each other, each of whose steps can be made faster.
 * Usage: shapes [--asleep] SHAPE [STEP=PERCENT]... Prints the run's length by its own clock.
 * With --asleep every step is a sleep, and five times as long.
 */
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "workload.h"

#define MAX_THREADS 32

static char **changes;
static uint64_t stretch = 1;

static uint64_t kept(const char *step, uint64_t ns)
{
	for (char **change = changes; *change; change++)
		if (!strncmp(*change, step, strlen(step)) && (*change)[strlen(step)] == '=')
			return ns * (100 - strtol(*change + strlen(step) + 1, NULL, 10)) / 100;
	return ns;
}

#define STEP(name, how)                   \
	NAMED void name(uint64_t ns)      \
	{                                 \
		ns = kept(#name, ns);     \
		if (ns && stretch > 1)    \
			nap(stretch *ns); \
		else if (ns)              \
			how(ns);          \
	}

STEP(parse, work)
STEP(render, work)
STEP(pack, work)
STEP(update, work)
STEP(fetch, nap)
STEP(store, nap)

struct team {
	pthread_t threads[MAX_THREADS];
	long nr;
};

static struct team start_team(void *(*function)(void *), long nr)
{
	struct team team = {};

	for (; team.nr < nr; team.nr++)
		team.threads[team.nr] = start_thread(function, (void *)team.nr);
	return team;
}

static void join_team(struct team team)
{
	for (long i = 0; i < team.nr; i++)
		pthread_join(team.threads[i], NULL);
}

/* From half of @ns to one and a half times that, and the same in every run. */
static uint64_t uneven(uint64_t ns, uint64_t item)
{
	return ns / 2 + ns * (item * 0x9e3779b97f4a7c15 >> 54) / 1024;
}

NAMED void *render_arm(void *ms)
{
	render((long)ms * MSEC);
	return NULL;
}

static void run_arms(long own, long other)
{
	pthread_t thread = start_thread(render_arm, (void *)other);

	parse(own * MSEC);
	pthread_join(thread, NULL);
	pack(200 * MSEC);
}

static void arms(void)
{
	run_arms(420, 500);
}

/* The join does not block, so nothing shows where it is. */
static void long_main(void)
{
	run_arms(500, 350);
}

NAMED void *download(void *unused)
{
	for (int i = 0; i < 30; i++)
		fetch(20 * MSEC);
	return NULL;
}

static void overlap(void)
{
	pthread_t thread = start_thread(download, NULL);

	parse(450 * MSEC);
	pthread_join(thread, NULL);
	store(100 * MSEC);
}

static struct {
	sem_t items, room;
	uint64_t consume;
} queue;

#define NR_ITEMS 150

NAMED void *consume(void *unused)
{
	for (int i = 0; i < NR_ITEMS; i++) {
		sem_wait(&queue.items);
		sem_post(&queue.room);
		render(uneven(queue.consume, i));
	}
	return NULL;
}

static void run_queue(uint64_t produce_ns, uint64_t consume_ns)
{
	pthread_t thread;

	sem_init(&queue.items, 0, 0);
	sem_init(&queue.room, 0, 12);
	queue.consume = consume_ns;
	thread = start_thread(consume, NULL);
	for (int i = 0; i < NR_ITEMS; i++) {
		parse(produce_ns);
		sem_wait(&queue.room);
		sem_post(&queue.items);
	}
	pthread_join(thread, NULL);
}

static void empty_queue(void)
{
	run_queue(4 * MSEC, 2800 * USEC);
	pack(80 * MSEC);
}

static void full_queue(void)
{
	run_queue(2800 * USEC, 4 * MSEC);
	pack(80 * MSEC);
}

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static uint64_t outside_ns, inside_ns;

NAMED void *use_table(void *index)
{
	for (int i = 0; i < 50; i++) {
		parse(uneven(outside_ns, i + 50 * (long)index));
		pthread_mutex_lock(&table);
		update(inside_ns);
		pthread_mutex_unlock(&table);
	}
	return NULL;
}

static void hot_lock(void)
{
	outside_ns = 2 * MSEC;
	inside_ns = 5 * MSEC;
	join_team(start_team(use_table, 2));
}

/* The CPUs are the limit, until the code outside the lock gets faster. */
static void warm_lock(void)
{
	outside_ns = 4 * MSEC;
	inside_ns = 2 * MSEC;
	join_team(start_team(use_table, 4));
}

static pthread_barrier_t barrier;

NAMED void *step_together(void *index)
{
	for (int i = 0; i < 50; i++) {
		(index ? render : parse)(uneven(index ? 6 * MSEC : 9 * MSEC, i + 50 * (long)index));
		pthread_barrier_wait(&barrier);
		if (index)
			pack(3 * MSEC);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void lockstep(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	join_team(start_team(step_together, 2));
}

static sem_t todo, done;
static uint64_t job_ns;
static bool pinned; /* a scheduler may leave two workers on one CPU for longer than a job takes */

NAMED void *serve(void *index)
{
	cpu_set_t allowed = allowed_cpus();

	if (pinned)
		pin(0, &allowed, (long)index);
	while (!sem_wait(&todo)) {
		render(job_ns);
		sem_post(&done);
	}
	return NULL;
}

static void run_batches(int workers, int batches, int size, uint64_t plan_ns)
{
	start_team(serve, workers);
	while (batches--) {
		parse(plan_ns);
		for (int i = 0; i < size; i++)
			sem_post(&todo);
		for (int i = 0; i < size; i++)
			sem_wait(&done);
	}
}

/* Every wait is far too short for a record of its own. */
static void quick_pool(void)
{
	job_ns = 600 * USEC;
	run_batches(16, 350, 4, 400 * USEC);
}

static void wide_pool(void)
{
	pinned = true;
	job_ns = 100 * MSEC;
	run_batches(8, 2, 8, 60 * MSEC);
}

static atomic_int next_job;

/* Nobody ever waits for a job, and one of them is unlike the rest. */
NAMED void *drain(void *unused)
{
	for (int i; (i = next_job++) < 90;)
		if (i == 20)
			pack(300 * MSEC);
		else
			render(uneven(10 * MSEC, i));
	return NULL;
}

static void backlog(void)
{
	join_team(start_team(drain, 2));
}

NAMED void *crawl(void *unused)
{
	for (int i = 0; i < 4; i++) {
		fetch(uneven(60 * MSEC, next_job++));
		parse(60 * MSEC);
	}
	return NULL;
}

static void crawlers(void)
{
	join_team(start_team(crawl, 8));
}

/* As make -j2 does it. */
static void job_slots(void)
{
	for (int i = 0; i < 30; i++) {
		if (i >= 2)
			wait(NULL);
		if (fork())
			continue;
		(i == 4 ? pack : render)(i == 4 ? 300 * MSEC : uneven(28 * MSEC, i));
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
	update(60 * MSEC);
}

/* As a shell does it for "fetch | parse | render", in blocks of which a pipe holds four. */
static void pipeline(void)
{
	static void (*const steps[])(uint64_t) = { fetch, parse, render };
	static const uint64_t lengths[] = { 2 * MSEC, 4 * MSEC, 2500 * USEC };
	static char block[16384];
	int input = -1, fds[2];

	for (int stage = 0; stage < 3; stage++, input = fds[0]) {
		must(!pipe(fds));
		if (fork())
			continue;
		for (int i = 0; i < NR_ITEMS; i++) {
			for (ssize_t got = 0; stage && got < (ssize_t)sizeof(block);)
				got += read(input, block, sizeof(block) - got);
			steps[stage](lengths[stage]);
			must(stage == 2 || write(fds[1], block, sizeof(block)) == sizeof(block));
		}
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
}

NAMED void *save_under_lock(void *unused)
{
	for (int i = 0; i < 12; i++) {
		update(2 * MSEC);
		pthread_mutex_lock(&table);
		store(8 * MSEC);
		pthread_mutex_unlock(&table);
	}
	return NULL;
}

/* A queue beside a download, and then a lock. */
static void nested(void)
{
	pthread_t thread = start_thread(download, NULL);

	run_queue(4500 * USEC, 2 * MSEC);
	pthread_join(thread, NULL);
	join_team(start_team(save_under_lock, 3));
}

/* The download is over before the first join, and nothing shows that it is needed only later. */
static void late_join(void)
{
	pthread_t thread = start_thread(download, NULL);

	run_arms(100, 700);
	pthread_join(thread, NULL);
}

static void metronome(void)
{
	uint64_t deadline = now();

	for (int i = 0; i < 40; i++) {
		parse(uneven(5 * MSEC, i));
		deadline += stretch * 10 * MSEC;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ deadline / SEC, deadline % SEC }, NULL);
	}
	pack(100 * MSEC);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "arms", arms },
		{ "long-main", long_main },
		{ "overlap", overlap },
		{ "empty-queue", empty_queue },
		{ "full-queue", full_queue },
		{ "hot-lock", hot_lock },
		{ "warm-lock", warm_lock },
		{ "barrier", lockstep },
		{ "quick-pool", quick_pool },
		{ "wide-pool", wide_pool },
		{ "backlog", backlog },
		{ "crawlers", crawlers },
		{ "job-slots", job_slots },
		{ "pipeline", pipeline },
		{ "nested", nested },
		{ "metronome", metronome },
		{ "late-join", late_join },
	};
	uint64_t began = now();
	size_t i = 0;

	if (argc > 1 && !strcmp(argv[1], "--asleep")) {
		stretch = 5;
		argv++;
	}
	must(argv[1]);
	while (strcmp(argv[1], shapes[i].name) != 0)
		must(++i < sizeof(shapes) / sizeof(*shapes));
	changes = argv + 2;
	shapes[i].run();
	printf("{\"elapsed_ns\": %" PRIu64 "}\n", now() - began);
	return 0;
}
