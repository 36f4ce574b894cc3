// SPDX-License-Identifier: GPL-2.0-only
/* pingpong ROUNDS [WARM_UP [CPUS]]: two processes pass a byte back and forth through pipes. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

NAMED void bounce(int from, int to, long rounds)
{
	char byte;

	while (rounds--)
		must(read(from, &byte, 1) == 1 && write(to, &byte, 1) == 1);
}

static long switches(int who)
{
	struct rusage usage;

	must(!getrusage(who, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

int main(int argc, char **argv)
{
	long rounds = argument(argc, argv, 1, 100000), warm_up = argument(argc, argv, 2, 0);
	cpu_set_t allowed = allowed_cpus();
	uint64_t start, end;
	int ping[2], pong[2];

	must(!pipe(ping) && !pipe(pong));
	pin(0, &allowed, 0);
	if (!fork()) {
		pin(0, &allowed, argument(argc, argv, 3, 1) - 1);
		bounce(ping[0], pong[1], warm_up + rounds + 1);
		return 0;
	}
	must(write(ping[1], "", 1) == 1);
	bounce(pong[0], ping[1], warm_up);
	start = now();
	bounce(pong[0], ping[1], rounds);
	end = now();
	must(wait(NULL) > 0);
	printf("{\"ns\": %" PRIu64 ", \"switches\": %ld, \"all_switches\": %ld}\n", end - start,
	       2 * rounds, switches(RUSAGE_SELF) + switches(RUSAGE_CHILDREN));
	return 0;
}
