// SPDX-License-Identifier: GPL-2.0-only
/* Computes, sleeps for a quarter of its time, and computes again. */
#include "workload.h"

NAMED void compute(void)
{
	work(225 * MSEC);
}

NAMED void doze(void)
{
	nap(150 * MSEC);
}

int main(void)
{
	uint64_t start = now(), asleep, awake;

	compute();
	asleep = now();
	doze();
	awake = now();
	compute();
	printf("{\"elapsed\": %" PRIu64 ", \"slept\": %" PRIu64 "}\n", now() - start,
	       awake - asleep);
	return 0;
}
