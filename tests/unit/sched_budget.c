// SPDX-License-Identifier: GPL-2.0-only
/* The choice of waits to record. */
#include <glib.h>

#include "sched/log.h"
#include "unit.h"

/* Two call sites take turns, with waits from far below the quantum to far above it. */
START_TEST(short_waits_are_shared_without_bias_or_loss)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (uint64_t unit = PP_QUANTUM_MIN / 16; unit <= PP_QUANTUM_MIN * 16; unit *= 2) {
		struct pp_short_waits waits = { .stretch = PP_QUANTUM_MIN };
		uint64_t paid[2] = {}, total = 0;

		for (int i = 0; i < 400000; i++) {
			uint64_t length = i % 2 ? 3 * unit : unit;
			struct pp_share share = {};

			total += length;
			waits.pending += length;
			pp_short_waits_take(&waits, PP_QUANTUM_MIN, g_rand_int(rand), &share);
			paid[i % 2] += share.weight;
		}
		ck_assert_uint_eq(paid[0] + paid[1] + waits.pending, total);
		ck_assert_double_eq_tol((double)paid[0] / total, 0.25, 0.01);
	}
}
END_TEST

/* Returns how many of one second's waits were logged. */
static uint64_t log_second(struct pp_log_budget *budget, uint64_t *now, uint64_t rate)
{
	uint64_t logged = 0;

	for (uint64_t i = 0; i < rate; i++)
		logged += pp_log_admits(budget, *now += 1000000000 / rate);
	return logged;
}

START_TEST(the_log_is_whole_or_off)
{
	struct pp_log_budget budget = {};
	uint64_t now = 1;

	for (int second = 0; second < 100; second++)
		ck_assert_uint_eq(log_second(&budget, &now, 5000), 5000);
	ck_assert_uint_lt(log_second(&budget, &now, 200000), 2000);
	ck_assert_uint_eq(log_second(&budget, &now, 200000), 0);
	now += 1000000000;
	for (int second = 0; second < 5; second++)
		ck_assert_uint_eq(log_second(&budget, &now, 20000), 20000);
	ck_assert_uint_lt(log_second(&budget, &now, 20000), 20000);
	ck_assert_uint_eq(log_second(&budget, &now, 20000), 0);
	ck_assert_uint_gt(log_second(&budget, &now, 1000), 950);
}
END_TEST

static uint64_t quantum(const struct pp_budget *budget, uint64_t now)
{
	return pp_quantum(pp_budget_backlog(budget, now));
}

/* Returns the captures in the last of 20 seconds in which @threads all wait. */
static int steady_captures(uint64_t threads, uint64_t switches_per_second, struct pp_budget *budget,
			   uint64_t *now)
{
	const uint64_t second = 1000000000, end = *now + 20 * second;
	int captures = 0;

	while (*now < end) {
		uint64_t gap = quantum(budget, *now) / threads;

		*now += gap;
		pp_budget_charge(budget, *now, pp_stack_cost(gap * switches_per_second / second),
				 PP_BACKLOG_MAX);
		captures += *now > end - second;
	}
	return captures;
}

START_TEST(captures_stay_within_budget_and_the_threshold_recovers)
{
	struct pp_budget budget = {};
	uint64_t now = 1;

	ck_assert_int_le(steady_captures(1, 1000, &budget, &now), 520);
	ck_assert_int_le(steady_captures(2, 200000, &budget, &now), 70);
	ck_assert_int_le(steady_captures(40, 200000, &budget, &now), 70);
	ck_assert_uint_gt(pp_threshold(0, quantum(&budget, now)), 100 * PP_THRESHOLD_MIN);
	ck_assert_uint_eq(pp_threshold(7, quantum(&budget, now)), 7);
	ck_assert_uint_eq(pp_threshold(0, quantum(&budget, now + 4000000000)), PP_THRESHOLD_MIN);
}
END_TEST

UNIT_MAIN("sched_budget", short_waits_are_shared_without_bias_or_loss, the_log_is_whole_or_off,
	  captures_stay_within_budget_and_the_threshold_recovers)
