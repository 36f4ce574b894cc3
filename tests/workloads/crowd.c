// SPDX-License-Identifier: GPL-2.0-only
/*
 * crowd threads N   N threads, one after another, that each end before a sample is due
 * crowd stacks N    N stacks that part near their root and then go 1,000 frames deep
 */
#include "workload.h"

#define DEPTH 1000

static uint64_t small_ns, large_ns;

NAMED void *small_job(void *unused)
{
	uint64_t start = cpu_time();

	while (cpu_time() - start < 150 * USEC)
		churn(2000);
	small_ns += cpu_time() - start;
	return NULL;
}

NAMED void *large_job(void *unused)
{
	uint64_t start = cpu_time();

	while (cpu_time() - start < 600 * USEC)
		churn(2000);
	large_ns += cpu_time() - start;
	return NULL;
}

NAMED void innermost(void)
{
	work(200 * USEC);
}

NAMED void dive(int depth)
{
	if (depth)
		dive(depth - 1);
	else
		innermost();
}

/* The two calls have different return addresses, so each @route has a stack of its own. */
NAMED void branch(unsigned long route)
{
	if (!route) {
		dive(DEPTH);
	} else if (route & 1) {
		branch(route >> 1);
		churn(1);
	} else {
		branch(route >> 1);
	}
}

int main(int argc, char **argv)
{
	long count = argument(argc, argv, 2, 1000);

	must(argc > 1);
	for (long i = 0; i < count; i++) {
		if (!strcmp(argv[1], "stacks"))
			branch(i);
		else
			pthread_join(start_thread(i % 2 ? large_job : small_job, NULL), NULL);
	}
	printf("{\"small_job\": %" PRIu64 ", \"large_job\": %" PRIu64 "}\n", small_ns, large_ns);
	return 0;
}
