// SPDX-License-Identifier: GPL-2.0-only
/* One second of CPU time in two callees. Usage: callees PERCENT, the first one's share. */
#include "workload.h"

#define ROUNDS 10

NAMED void first(uint64_t ns)
{
	work(ns);
}

NAMED void second(uint64_t ns)
{
	work(ns);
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
