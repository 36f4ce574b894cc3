/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The time arithmetic. It has no locks and reads no clock, so that user space can test it.
 *
 * A context keeps integrals over its whole life, and brings them up to date only when its level
 * changes. What a CPU has earned is how far they grew while it ran a member. So a change costs the
 * same however many threads are running. All sums wrap safely.
 */
#ifndef PP_CLOCK_H
#define PP_CLOCK_H

#include <linux/types.h>

struct pp_sums {
	__u64 running; /* the integral of dt */
	__u64 wall; /* of dt / N */
	__u64 parallelism; /* of N dt */
};

struct pp_clock {
	__u32 level;
	/*
	 * What the last division left over. Dropping it would lose up to N - 1 ns at every change,
	 * which is a tenth of the time on a large, busy machine.
	 */
	__u32 carry;
	/* As of the last change. The first is therefore the time of that change. */
	struct pp_sums sums;
};

/* One CPU's part. While it is in, @sums is short by the clock's sums. */
struct pp_tally {
	struct pp_sums sums;
	_Bool in;
};

/* Returns the time that has passed at the present level: none if @now is in the past. */
static inline __u64 pp_clock_advance(struct pp_clock *clock, __u64 now)
{
	__u64 elapsed = now - clock->sums.running;

	if ((__s64)elapsed <= 0)
		return 0;
	clock->sums.running = now;
	if (clock->level) {
		__u64 shared = elapsed + clock->carry;

		clock->sums.wall += shared / clock->level;
		clock->carry = shared % clock->level;
		clock->sums.parallelism += elapsed * clock->level;
	}
	return elapsed;
}

static inline void pp_sums_add(struct pp_sums *sums, const struct pp_sums *more)
{
	sums->running += more->running;
	sums->wall += more->wall;
	sums->parallelism += more->parallelism;
}

static inline void pp_sums_subtract(struct pp_sums *sums, const struct pp_sums *less)
{
	sums->running -= less->running;
	sums->wall -= less->wall;
	sums->parallelism -= less->parallelism;
}

/* Counts a CPU in if it is out, and out if it is in. @level_ns is the time at each level. */
static inline void pp_clock_flip(struct pp_clock *clock, __u64 *level_ns, struct pp_tally *tally,
				 __u64 now)
{
	level_ns[clock->level] += pp_clock_advance(clock, now);
	if (tally->in) {
		pp_sums_add(&tally->sums, &clock->sums);
		clock->level--;
	} else {
		pp_sums_subtract(&tally->sums, &clock->sums);
		clock->level++;
	}
	tally->in = !tally->in;
}

/* What a CPU has earned by @now. Takes copies, so that a reader writes nothing that is shared. */
static inline struct pp_sums pp_clock_read(struct pp_clock clock, struct pp_tally tally, __u64 now)
{
	if (tally.in) {
		pp_clock_advance(&clock, now);
		pp_sums_add(&tally.sums, &clock.sums);
	}
	return tally.sums;
}

#endif
