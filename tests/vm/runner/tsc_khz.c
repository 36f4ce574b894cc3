// SPDX-License-Identifier: GPL-2.0-only
/* Prints the rate of the host's time-stamp counter, which emulated x86 guests read directly. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

struct reading {
	uint64_t ticks;
	double ms;
};

/* The tightest of many tries is one that was not preempted between the two clocks. */
static struct reading read_both(void)
{
	struct reading best = { 0 };
	uint64_t tightest = UINT64_MAX;

	for (int i = 0; i < 1000; i++) {
		uint64_t before = __rdtsc(), gap;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		gap = __rdtsc() - before;
		if (gap < tightest) {
			tightest = gap;
			best.ticks = before;
			best.ms = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
		}
	}
	return best;
}

int main(void)
{
	struct reading start = read_both(), end;

	usleep(100000);
	end = read_both();
	printf("%.0f\n", (double)(end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
