// SPDX-License-Identifier: GPL-2.0-only
/* The arithmetic of the BPF programs, on seeded random schedules, against brute force. */
#include <glib.h>
#include <stdbool.h>

#include "probes/budget.h"
#include "probes/levels.h"
#include "unit.h"

#define MAX_CPUS 300
#define STEPS 3000

struct machine {
	unsigned int cpus, level;
	__u64 start, now, line;
	bool busy[MAX_CPUS];
	__u64 mark[MAX_CPUS], wall[MAX_CPUS], watches[MAX_CPUS + 1];
	long double true_wall[MAX_CPUS];
	__u64 true_levels[MAX_CPUS + 1];
};

static void pass(struct machine *m, __u64 ns)
{
	for (unsigned int cpu = 0; cpu < m->cpus; cpu++)
		if (m->busy[cpu])
			m->true_wall[cpu] += (long double)ns / m->level;
	m->true_levels[m->level] += ns;
	m->now += ns;
}

static void toggle(struct machine *m, unsigned int cpu)
{
	__u64 wall = ppk_wall(m->line, m->now), click = ppk_click(m->now - m->start);

	if (m->busy[cpu])
		m->wall[cpu] += ppk_wall_since(wall, m->mark[cpu]);
	m->mark[cpu] = wall;
	m->watches[m->level] -= click;
	m->level += m->busy[cpu] ? -1 : 1;
	m->busy[cpu] ^= true;
	m->watches[m->level] += click;
	m->line = ppk_line(m->level, wall, m->now);
}

static void check_schedule(guint32 seed)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	g_autofree struct machine *m = g_new0(struct machine, 1);
	__u64 total = 0;

	m->cpus = g_rand_int_range(rand, 1, seed % 2 ? 5 : MAX_CPUS);
	/* Uptimes of up to years, and a wall clock that is about to wrap. */
	m->start = m->now = (__u64)g_rand_int(rand) << g_rand_int_range(rand, 0, 26);
	m->line = ppk_line(0, seed % 3 ? 0 : -100000, m->now);
	m->watches[0] = ppk_click(0);
	for (int step = 0; step < STEPS; step++) {
		pass(m, g_rand_int(rand) >> g_rand_int_range(rand, 0, 32));
		toggle(m, g_rand_int_range(rand, 0, m->cpus));
		ck_assert_uint_eq(ppk_level(m->line), m->level);
	}
	pass(m, 12345);
	for (unsigned int level = 0; level <= m->cpus; level++)
		ck_assert_uint_eq(ppk_watch_read(m->watches[level], m->now - m->start),
				  m->true_levels[level]);
	for (unsigned int cpu = 0; cpu < m->cpus; cpu++) {
		if (m->busy[cpu])
			toggle(m, cpu);
		/* Each change of level rounds by less than a nanosecond. */
		ck_assert_ldouble_eq_tol(m->wall[cpu], m->true_wall[cpu], STEPS + 1);
		total += m->wall[cpu];
	}
	ck_assert_ldouble_eq_tol(total + m->true_levels[0], m->now - m->start, m->cpus * STEPS + 1);
}

START_TEST(random_schedules_match_brute_force)
{
	for (guint32 seed = 0; seed < 40; seed++)
		check_schedule(seed);
}
END_TEST

START_TEST(a_reading_that_is_behind_counts_as_nothing)
{
	ck_assert_uint_eq(ppk_wall_since(100, 130), 0);
	ck_assert_uint_eq(ppk_wall_since(130, 100), 30);
}
END_TEST

/* Two call sites take turns, with waits from far below the quantum to far above it. */
START_TEST(short_waits_are_shared_without_bias_or_loss)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (__u64 unit = PPK_QUANTUM_MIN / 16; unit <= PPK_QUANTUM_MIN * 16; unit *= 2) {
		struct ppk_debt debt = { .limit = PPK_QUANTUM_MIN };
		__u64 paid[2] = {}, total = 0;

		for (int i = 0; i < 400000; i++) {
			__u64 length = i % 2 ? 3 * unit : unit;
			struct ppk_share share = {};

			total += length;
			debt.owed += length;
			ppk_pay(&debt, PPK_QUANTUM_MIN, g_rand_int(rand), &share);
			paid[i % 2] += share.weight;
		}
		ck_assert_uint_eq(paid[0] + paid[1] + debt.owed, total);
		ck_assert_double_eq_tol((double)paid[0] / total, 0.25, 0.01);
	}
}
END_TEST

/* Returns the captures in the last of 20 seconds in which @threads all wait. */
static int steady_captures(__u64 threads, __u64 switches_per_second, __u64 *cool, __u64 *now)
{
	const __u64 second = 1000000000, end = *now + 20 * second;
	int captures = 0;

	while (*now < end) {
		__u64 gap = ppk_quantum(*cool, *now) / threads;

		*now += gap;
		*cool = ppk_heat_up(*cool, *now, gap * switches_per_second / second);
		captures += *now > end - second;
	}
	return captures;
}

START_TEST(captures_stay_within_budget_and_the_threshold_recovers)
{
	__u64 cool = 0, now = 1;

	ck_assert_int_le(steady_captures(1, 1000, &cool, &now), 520);
	ck_assert_int_le(steady_captures(2, 200000, &cool, &now), 70);
	ck_assert_int_le(steady_captures(40, 200000, &cool, &now), 70);
	ck_assert_uint_gt(ppk_threshold(0, ppk_quantum(cool, now)), 100 * PPK_THRESHOLD_MIN);
	ck_assert_uint_eq(ppk_threshold(7, ppk_quantum(cool, now)), 7);
	ck_assert_uint_eq(ppk_threshold(0, ppk_quantum(cool, now + 4000000000)), PPK_THRESHOLD_MIN);
}
END_TEST

UNIT_MAIN("bpf arithmetic", random_schedules_match_brute_force,
	  a_reading_that_is_behind_counts_as_nothing, short_waits_are_shared_without_bias_or_loss,
	  captures_stay_within_budget_and_the_threshold_recovers)
