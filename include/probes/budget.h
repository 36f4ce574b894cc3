/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which waits get a stack. Each capture heats its CPU, heat fades with time, and the hotter a CPU
 * is, the more waiting one capture must stand for.
 */
#ifndef PP_PROBES_BUDGET_H
#define PP_PROBES_BUDGET_H

#include <linux/types.h>

/* Heat is in nanoseconds: the time it takes to fade. */
#define PPK_CAPTURE_HEAT 2000000ULL /* 500 captures a second... */
#define PPK_SWITCH_HEAT 16000ULL
#define PPK_CAPTURE_HEAT_MAX 16000000ULL /* ...down to 62 at high switch rates */

/* The first doublings are slow, so that a short run is sampled finely. */
#define PPK_QUANTUM_MIN (1ULL << 17)
#define PPK_SLOW_STEPS 3
#define PPK_SLOW_STEP (1ULL << 31)
#define PPK_FAST_STEPS 10
#define PPK_FAST_STEP (1ULL << 28)
#define PPK_WARM (PPK_SLOW_STEPS * PPK_SLOW_STEP)
#define PPK_HEAT_MAX (PPK_WARM + (PPK_FAST_STEPS + 1) * PPK_FAST_STEP - 1)

#define PPK_THRESHOLD_MIN 1000000ULL

/* @cool is the time at which the CPU's heat will be gone. Returns 0.13 ms to 1.07 s. */
static inline __u64 ppk_quantum(__u64 cool, __u64 now)
{
	__u64 heat = cool > now ? cool - now : 0;

	if (heat < PPK_WARM)
		return PPK_QUANTUM_MIN << heat / PPK_SLOW_STEP;
	return PPK_QUANTUM_MIN << (PPK_SLOW_STEPS + (heat - PPK_WARM) / PPK_FAST_STEP);
}

/* @chosen is the user's threshold, or 0. */
static inline __u64 ppk_threshold(__u64 chosen, __u64 quantum)
{
	return chosen ?: quantum > PPK_THRESHOLD_MIN ? quantum : PPK_THRESHOLD_MIN;
}

/* Returns the new @cool, for a capture that came @switches after the previous one. */
static inline __u64 ppk_heat_up(__u64 cool, __u64 now, __u64 switches)
{
	__u64 heat = PPK_CAPTURE_HEAT + switches * PPK_SWITCH_HEAT;

	if (heat > PPK_CAPTURE_HEAT_MAX)
		heat = PPK_CAPTURE_HEAT_MAX;
	if (cool > now)
		heat += cool - now;
	return now + (heat < PPK_HEAT_MAX ? heat : PPK_HEAT_MAX);
}

/* As struct pp_share. */
struct ppk_share {
	__u64 weight, carry;
};

/*
 * Short waiting that no record stands for yet. It is cut into stretches of one to two quanta, and
 * the wait in which a stretch ends pays for all of it. The lengths are random, so that no rhythm
 * hides a call site, and fixed in advance, so that they do not depend on who will pay.
 */
struct ppk_debt {
	__u64 owed, limit;
};

#define PPK_DICE_BITS 4
#define PPK_DICE 8 /* in 32 random bits */

static inline __u64 ppk_stretch(__u64 quantum, __u32 dice)
{
	return quantum + (quantum * (dice % (1 << PPK_DICE_BITS)) >> PPK_DICE_BITS);
}

static inline void ppk_pay(struct ppk_debt *debt, __u64 quantum, __u32 dice,
			   struct ppk_share *share)
{
	__u64 before = debt->owed;

	if (before < debt->limit)
		return;
	for (int i = 0; i < PPK_DICE && debt->owed >= debt->limit; i++) {
		debt->owed -= debt->limit;
		debt->limit = ppk_stretch(quantum, dice >> i * PPK_DICE_BITS);
	}
	/* After so many stretches, it no longer matters where exactly the last one ends. */
	debt->owed %= debt->limit;
	*share = (struct ppk_share){ before - debt->owed, debt->owed };
}

#endif
