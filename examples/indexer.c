// SPDX-License-Identifier: GPL-2.0-only
/*
 * The slow program of docs/example.md. Workers hash records, and after each one save a checkpoint
 * to a slow store. With the argument "fixed", they no longer hold the lock while they do.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORKERS 8
#define RECORDS 25 /* each */
#define STORE_LATENCY_US 10000

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long index_sum;
static bool fixed;

static __attribute__((noinline)) unsigned long hash_record(unsigned long seed)
{
	for (int i = 0; i < 1500000; i++)
		seed = (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9 + i;
	return seed;
}

static __attribute__((noinline)) void save_checkpoint(void)
{
	if (usleep(STORE_LATENCY_US))
		perror("save_checkpoint");
}

static void *worker(void *unused)
{
	for (int record = 0; record < RECORDS; record++) {
		unsigned long hash = hash_record(record);

		pthread_mutex_lock(&index_lock);
		index_sum += hash;
		if (!fixed)
			save_checkpoint();
		pthread_mutex_unlock(&index_lock);
		if (fixed)
			save_checkpoint();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t workers[WORKERS];

	fixed = argc > 1 && !strcmp(argv[1], "fixed");
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i], NULL, worker, NULL))
			return 1;
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("%lx\n", index_sum);
	return 0;
}
