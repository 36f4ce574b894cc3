// SPDX-License-Identifier: GPL-2.0-only
/* Two seconds of CPU time in two callees. Usage: callees PERCENT, the first one's share. */
#include "workload.h"

#define ROUNDS 4

/* Time on a CPU as the scheduler's hooks see it: cpu_time() leaves out what a hypervisor steals. */
HELPER uint64_t on_cpu(void)
{
	uint64_t queued, time;

	do {
		queued = queued_time();
		time = now();
	} while (queued != queued_time());
	return time - queued;
}

/* Computes until @spent has reached @due, so that one round makes up for the last one's excess. */
HELPER void compute(uint64_t *spent, uint64_t due)
{
	uint64_t zero = on_cpu() - *spent;

	for (; *spent < due; *spent = on_cpu() - zero)
		spin(due - *spent);
}

NAMED void first(uint64_t *spent, uint64_t due)
{
	compute(spent, due);
}

NAMED void second(uint64_t *spent, uint64_t due)
{
	compute(spent, due);
}

int main(int argc, char **argv)
{
	uint64_t percent = argument(argc, argv, 1, 50), spent[2] = {};

	for (int i = 1; i <= ROUNDS; i++) {
		uint64_t due = 2 * SEC * i / ROUNDS;

		first(&spent[0], due * percent / 100);
		second(&spent[1], due * (100 - percent) / 100);
	}
	printf("{\"first\": %" PRIu64 ", \"second\": %" PRIu64 "}\n", spent[0], spent[1]);
	return 0;
}
