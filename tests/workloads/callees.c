// SPDX-License-Identifier: GPL-2.0-only
/* One second of CPU time in two callees. Usage: callees PERCENT, the first one's share. */
#include "workload.h"

#define ROUNDS 4

/* Reads the clock rarely, since that time would be the kernel's and not the callee's. */
HELPER void compute(uint64_t ns)
{
	for (uint64_t end = cpu_time() + ns; cpu_time() < end;)
		churn(200000);
}

NAMED void first(uint64_t ns)
{
	compute(ns);
}

NAMED void second(uint64_t ns)
{
	compute(ns);
}

int main(int argc, char **argv)
{
	uint64_t percent = argument(argc, argv, 1, 50);

	for (int i = 0; i < ROUNDS; i++) {
		first(percent * SEC / 100 / ROUNDS);
		second((100 - percent) * SEC / 100 / ROUNDS);
	}
	return 0;
}
