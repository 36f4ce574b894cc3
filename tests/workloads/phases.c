// SPDX-License-Identifier: GPL-2.0-only
/* phases [MS [THREADS]]: serial work, parallel work and a sleep, beside a pool that does nothing. */
#include "workload.h"

#define PARKED 8
#define MAX_THREADS 64

static uint64_t length;
static pthread_barrier_t all_parked, done;

NAMED void *parked(void *unused)
{
	name_thread("parked");
	pthread_barrier_wait(&all_parked);
	pthread_barrier_wait(&done);
	return NULL;
}

NAMED void serial_phase(void)
{
	spin(length);
}

NAMED void *parallel_worker(void *index)
{
	cpu_set_t allowed = allowed_cpus();

	pin(0, &allowed, (long)index);
	spin(length);
	return NULL;
}

NAMED void parallel_phase(long count)
{
	pthread_t threads[MAX_THREADS];

	for (long i = 0; i < count; i++)
		threads[i] = start_thread(parallel_worker, (void *)i);
	while (count--)
		pthread_join(threads[count], NULL);
}

NAMED void sleep_phase(void)
{
	nap(length);
}

int main(int argc, char **argv)
{
	cpu_set_t allowed = allowed_cpus();
	long count = argument(argc, argv, 2, CPU_COUNT(&allowed) < 4 ? CPU_COUNT(&allowed) : 4);
	uint64_t marks[4];

	length = argument(argc, argv, 1, 1000) * MSEC;
	must(count <= MAX_THREADS);
	pthread_barrier_init(&all_parked, NULL, PARKED + 1);
	pthread_barrier_init(&done, NULL, PARKED + 1);
	for (int i = 0; i < PARKED; i++)
		start_thread(parked, NULL);
	pthread_barrier_wait(&all_parked);

	marks[0] = now();
	serial_phase();
	marks[1] = now();
	parallel_phase(count);
	marks[2] = now();
	sleep_phase();
	marks[3] = now();
	printf("{\"serial\": %" PRIu64 ", \"parallel\": %" PRIu64 ", \"sleep\": %" PRIu64
	       ", \"threads\": %ld}\n",
	       marks[1] - marks[0], marks[2] - marks[1], marks[3] - marks[2], count);
	return 0;
}
