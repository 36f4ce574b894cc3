/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The level N is the number of the target's threads that are running, and the wall clock is the
 * integral of dt/N. A thread's wall time is how far that clock moved while it ran, so a change of
 * level costs the same however many threads there are.
 *
 * The unit of time is the caller's. All sums wrap safely.
 */
#ifndef PP_SCHED_LEVEL_H
#define PP_SCHED_LEVEL_H

#include "sched/types.h"

struct pp_integrals {
	uint64_t running; /* of dt */
	uint64_t wall; /* of dt / N */
	uint64_t parallelism; /* of N dt */
};

struct pp_level_clock {
	uint32_t level;
	/*
	 * What the last division left over. Dropping it would lose up to N - 1 ns at every change,
	 * which is a tenth of the time on a large, busy machine.
	 */
	uint32_t carry;
	/* As of the last change. The first is therefore the time of that change. */
	struct pp_integrals sums;
};

/* One CPU's part of the integrals. While it is @in the level, @sums is short by the clock's. */
struct pp_level_cpu {
	struct pp_integrals sums;
	bool in;
};

/* Lets time pass at the present level. */
static inline void pp_level_pass(struct pp_level_clock *clock, uint64_t elapsed)
{
	clock->sums.running += elapsed;
	if (clock->level) {
		uint64_t shared = elapsed + clock->carry;

		clock->sums.wall += shared / clock->level;
		clock->carry = shared % clock->level;
		clock->sums.parallelism += elapsed * clock->level;
	}
}

/* Returns the time that has passed: none if @now is in the past. */
static inline uint64_t pp_level_advance(struct pp_level_clock *clock, uint64_t now)
{
	uint64_t elapsed = now - clock->sums.running;

	if ((int64_t)elapsed <= 0)
		return 0;
	pp_level_pass(clock, elapsed);
	return elapsed;
}

static inline void pp_integrals_add(struct pp_integrals *sums, const struct pp_integrals *more)
{
	sums->running += more->running;
	sums->wall += more->wall;
	sums->parallelism += more->parallelism;
}

static inline void pp_integrals_subtract(struct pp_integrals *sums, const struct pp_integrals *less)
{
	sums->running -= less->running;
	sums->wall -= less->wall;
	sums->parallelism -= less->parallelism;
}

/* Counts a CPU in if it is out, and out if it is in. @level_ns is the time at each level. */
static inline void pp_level_flip(struct pp_level_clock *clock, uint64_t *level_ns,
				 struct pp_level_cpu *cpu, uint64_t now)
{
	level_ns[clock->level] += pp_level_advance(clock, now);
	if (cpu->in) {
		pp_integrals_add(&cpu->sums, &clock->sums);
		clock->level--;
	} else {
		pp_integrals_subtract(&cpu->sums, &clock->sums);
		clock->level++;
	}
	cpu->in = !cpu->in;
}

/* A CPU's part by @now. Takes copies, so that a reader writes nothing that is shared. */
static inline struct pp_integrals pp_level_read(struct pp_level_clock clock,
						struct pp_level_cpu cpu, uint64_t now)
{
	if (cpu.in) {
		pp_level_advance(&clock, now);
		pp_integrals_add(&cpu.sums, &clock.sums);
	}
	return cpu.sums;
}

#endif
