// SPDX-License-Identifier: GPL-2.0-only
/*
 * metronome HZ TURNS: a loop that keeps exact time, as one that draws frames or fills sound buffers
 * does. Prints the CPU time of the two parts of its turn.
 */
#include "workload.h"

HELPER uint64_t compute_until(uint64_t end)
{
	uint64_t start = cpu_time();

	while (now() < end)
		churn(200);
	return cpu_time() - start;
}

NAMED uint64_t short_part(uint64_t end)
{
	return compute_until(end);
}

NAMED uint64_t long_part(uint64_t end)
{
	return compute_until(end);
}

int main(int argc, char **argv)
{
	uint64_t turn = SEC / argument(argc, argv, 1, 499), start = now(), times[2] = {};
	cpu_set_t allowed = allowed_cpus();

	/* Each CPU's samples have a phase of their own. */
	pin(0, &allowed, 0);
	for (long left = argument(argc, argv, 2, 1000); left; left--, start += turn) {
		times[0] += short_part(start + turn / 3);
		times[1] += long_part(start + turn);
	}
	printf("{\"short_part\": %" PRIu64 ", \"long_part\": %" PRIu64 "}\n", times[0], times[1]);
	return 0;
}
