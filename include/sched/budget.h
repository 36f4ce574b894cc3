/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which waits get a record. Each one that lasts as long as the threshold does. Shorter ones are
 * sampled, so that one record stands for a quantum of them. Both limits rise with the backlog of a
 * budget, which bounds the rate of records.
 */
#ifndef PP_SCHED_BUDGET_H
#define PP_SCHED_BUDGET_H

#include "sched/types.h"

/* A leaky bucket. Costs are in nanoseconds, and time pays them off. Zero it to begin. */
struct pp_budget {
	uint64_t paid_at;
};

static inline uint64_t pp_budget_backlog(const struct pp_budget *budget, uint64_t now)
{
	return budget->paid_at > now ? budget->paid_at - now : 0;
}

/* The backlog grows no further than @limit. */
static inline void pp_budget_charge(struct pp_budget *budget, uint64_t now, uint64_t cost,
				    uint64_t limit)
{
	budget->paid_at = now + pp_clamp(pp_budget_backlog(budget, now) + cost, 0, limit);
}

#define PP_THRESHOLD_MIN 1000000ULL
#define PP_QUANTUM_MIN (1ULL << 17)

/* The quantum doubles with each step of backlog: slowly at first, to sample a short run finely. */
#define PP_SLOW_STEPS 3
#define PP_SLOW_STEP (1ULL << 31)
#define PP_FAST_STEPS 10
#define PP_FAST_STEP (1ULL << 28)
#define PP_SLOW_BACKLOG (PP_SLOW_STEPS * PP_SLOW_STEP)
#define PP_FAST_BACKLOG ((PP_FAST_STEPS + 1) * PP_FAST_STEP - 1)
#define PP_BACKLOG_MAX (PP_SLOW_BACKLOG + PP_FAST_BACKLOG)

/* From 0.13 ms, to 1.07 s at PP_BACKLOG_MAX. */
static inline uint64_t pp_quantum(uint64_t backlog)
{
	if (backlog < PP_SLOW_BACKLOG)
		return PP_QUANTUM_MIN << backlog / PP_SLOW_STEP;
	return PP_QUANTUM_MIN << (PP_SLOW_STEPS + (backlog - PP_SLOW_BACKLOG) / PP_FAST_STEP);
}

/* @chosen is the user's threshold, or 0. */
static inline uint64_t pp_threshold(uint64_t chosen, uint64_t quantum)
{
	return chosen ?: quantum > PP_THRESHOLD_MIN ? quantum : PP_THRESHOLD_MIN;
}

/* Allows 500 stacks a second, and down to 62 where the @switches between two cost more. */
static inline uint64_t pp_stack_cost(uint64_t switches)
{
	return pp_clamp(2000000 + switches * 16000, 0, 16000000);
}

/*
 * Picture a thread's short waits laid end to end, blocked and runnable time apart. That axis is cut
 * into stretches of one to two quanta, and the wait in which a stretch ends stands for all of it.
 * The lengths are random, so that no rhythm hides a call site, and fixed in advance, so that they do
 * not depend on who is chosen. This makes each call site's share unbiased.
 */
struct pp_short_waits {
	uint64_t pending; /* the caller adds each wait to this */
	uint64_t stretch; /* begin with the quantum */
};

/* A wait stands for the @weight that ends @carry before it does. The carry goes to the next one. */
struct pp_share {
	uint64_t weight, carry;
};

#define PP_DICE_BITS 4
#define PP_DICE 8 /* in 32 random bits */

/* Whether a wait of @more nanoseconds would end the stretch. */
static inline bool pp_short_waits_due(const struct pp_short_waits *waits, uint64_t more)
{
	return waits->pending + more >= waits->stretch;
}

/* Gives the last wait its @share, if it has one. With no @random bits, a stretch is one quantum. */
static inline void pp_short_waits_take(struct pp_short_waits *waits, uint64_t quantum,
				       uint32_t random, struct pp_share *share)
{
	uint64_t before = waits->pending;

	if (!pp_short_waits_due(waits, 0))
		return;
	for (int i = 0; i < PP_DICE && pp_short_waits_due(waits, 0); i++) {
		uint32_t die = (random >> i * PP_DICE_BITS) % (1 << PP_DICE_BITS);

		waits->pending -= waits->stretch;
		waits->stretch = quantum + (quantum * die >> PP_DICE_BITS);
	}
	/* After so many stretches, it no longer matters where exactly the last one ends. */
	waits->pending %= waits->stretch;
	*share = (struct pp_share){ before - waits->pending, waits->pending };
}

#endif
