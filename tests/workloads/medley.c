// SPDX-License-Identifier: GPL-2.0-only
/*
 * medley [MS [NAPS [FIFO]]]: serial work, work on two threads, work broken by NAPS short sleeps, and
 * one long sleep, each for about MS. With FIFO it waits for a reader, and writes its figures there.
 */
#include "workload.h"

static uint64_t length, naps;

NAMED FILE *await_reader(const char *path)
{
	return fopen(path, "we");
}

NAMED void serial(void)
{
	work(length);
}

NAMED void *parallel(void *used)
{
	uint64_t before = cpu_time();

	work(length);
	*(uint64_t *)used = cpu_time() - before;
	return NULL;
}

NAMED void stutter(void)
{
	for (uint64_t i = 0; i < naps; i++) {
		work(length * 3 / 4 / naps);
		nap(400 * USEC);
	}
}

NAMED void rest(void)
{
	nap(length);
}

int main(int argc, char **argv)
{
	FILE *out = argc > 3 ? await_reader(argv[3]) : stdout;
	uint64_t start = now(), cpu = cpu_time(), serial_ns, stutter_ns, rest_ns, used[2];
	pthread_t helper;

	must(out);
	length = argument(argc, argv, 1, 200) * MSEC;
	naps = argument(argc, argv, 2, 20);
	serial();
	serial_ns = cpu_time() - cpu;
	helper = start_thread(parallel, &used[0]);
	parallel(&used[1]);
	pthread_join(helper, NULL);
	cpu = cpu_time();
	stutter();
	stutter_ns = cpu_time() - cpu;
	rest_ns = now();
	rest();
	rest_ns = now() - rest_ns;
	fprintf(out,
		"{\"start\": %" PRIu64 ", \"elapsed\": %" PRIu64 ", \"rest\": %" PRIu64
		", \"cpu\": {\"serial\": %" PRIu64 ", \"parallel\": %" PRIu64
		", \"stutter\": %" PRIu64 "}}\n",
		start, now() - start, rest_ns, serial_ns, used[0] + used[1], stutter_ns);
	return 0;
}
