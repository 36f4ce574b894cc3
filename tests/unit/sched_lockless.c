// SPDX-License-Identifier: GPL-2.0-only
/* The level clock in one word, on seeded random schedules, against brute force. */
#include <glib.h>

#include "sched/lockless.h"
#include "unit.h"

#define MAX_CPUS 300
#define STEPS 3000

struct machine {
	unsigned int cpus, level;
	uint64_t start, now, line;
	bool busy[MAX_CPUS];
	uint64_t mark[MAX_CPUS], wall[MAX_CPUS], stopwatches[MAX_CPUS + 1];
	long double true_wall[MAX_CPUS];
	uint64_t true_levels[MAX_CPUS + 1];
};

static void pass(struct machine *m, uint64_t ns)
{
	for (unsigned int cpu = 0; cpu < m->cpus; cpu++)
		if (m->busy[cpu])
			m->true_wall[cpu] += (long double)ns / m->level;
	m->true_levels[m->level] += ns;
	m->now += ns;
}

static void toggle(struct machine *m, unsigned int cpu)
{
	uint64_t wall = pp_line_wall(m->line, m->now), edge = pp_stopwatch_edge(m->now - m->start);

	if (m->busy[cpu])
		m->wall[cpu] += (wall - m->mark[cpu]) >> PP_WALL_SHIFT;
	m->mark[cpu] = wall;
	m->stopwatches[m->level] -= edge;
	m->level += m->busy[cpu] ? -1 : 1;
	m->busy[cpu] ^= true;
	m->stopwatches[m->level] += edge;
	m->line = pp_line_through(m->level, wall, m->now);
}

static void check_schedule(guint32 seed)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	g_autofree struct machine *m = g_new0(struct machine, 1);
	uint64_t total = 0;

	m->cpus = g_rand_int_range(rand, 1, seed % 2 ? 5 : MAX_CPUS);
	/* Uptimes of up to years, and a wall clock that is about to wrap. */
	m->start = m->now = (uint64_t)g_rand_int(rand) << g_rand_int_range(rand, 0, 26);
	m->line = pp_line_through(0, seed % 3 ? 0 : -100000ULL << PP_WALL_SHIFT, m->now);
	m->stopwatches[0] = pp_stopwatch_edge(0);
	for (int step = 0; step < STEPS; step++) {
		pass(m, g_rand_int(rand) >> g_rand_int_range(rand, 0, 32));
		toggle(m, g_rand_int_range(rand, 0, m->cpus));
		ck_assert_uint_eq(pp_line_level(m->line), m->level);
	}
	pass(m, 12345);
	for (unsigned int level = 0; level <= m->cpus; level++)
		ck_assert_uint_eq(pp_stopwatch_read(m->stopwatches[level], m->now - m->start),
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

UNIT_MAIN("sched_lockless", random_schedules_match_brute_force)
