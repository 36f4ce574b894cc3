// SPDX-License-Identifier: GPL-2.0-only
/*
 * latecomers: creates the file "full" once it has filled the buffer of a recorder that stands still.
 * Meanwhile one thread is born and another ends. It goes on at a line of input.
 */
#include <fcntl.h>
#include <semaphore.h>

#include "workload.h"

/* Each is a record of 80 bytes, which may use the last of a ring of 16 MiB. */
#define RENAMINGS 300000

static sem_t leave, resume;

static void await_line(const char *sign)
{
	must(!close(creat(sign, 0644)));
	must(getchar() == '\n');
}

NAMED void *leaver(void *unused)
{
	name_thread("leaver");
	sem_wait(&leave);
	return NULL;
}

NAMED void *latecomer(void *unused)
{
	uint64_t start = now();

	name_thread("latecomer");
	sem_wait(&resume);
	work(300 * MSEC);
	printf("{\"tid\": %d, \"lived\": %" PRIu64 ", \"cpu\": %" PRIu64 "}\n", gettid(),
	       now() - start, cpu_time());
	return NULL;
}

int main(void)
{
	pthread_t thread;

	sem_init(&leave, 0, 0);
	sem_init(&resume, 0, 0);
	thread = start_thread(leaver, NULL);
	await_line("ready");
	for (int i = 0; i < RENAMINGS; i++)
		name_thread("main");
	sem_post(&leave);
	pthread_join(thread, NULL);
	printf("{\"left_at\": %" PRIu64 "}\n", now());
	thread = start_thread(latecomer, NULL);
	await_line("full");
	sem_post(&resume);
	pthread_join(thread, NULL);
	return 0;
}
