// SPDX-License-Identifier: GPL-2.0-only
/* Two seconds of CPU time in two callees. Usage: callees PERCENT, the first one's share. */
#include "workload.h"

#define ROUNDS 4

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
	uint64_t percent = argument(argc, argv, 1, 50), round = 2 * SEC / ROUNDS;

	for (int i = 0; i < ROUNDS; i++) {
		first(round * percent / 100);
		second(round * (100 - percent) / 100);
	}
	return 0;
}
