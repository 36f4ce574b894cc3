// SPDX-License-Identifier: GPL-2.0-only
/* The level clock, against a model that shares out every nanosecond on its own. */
#include <glib.h>
#include <math.h>

#include "sched/level.h"
#include "unit.h"

#define MAX_CPUS 256
#define SEEDS 200
#define STEPS 400

struct machine {
	unsigned int cpus;
	uint64_t now;
	struct pp_level_clock clock;
	uint64_t level_ns[MAX_CPUS + 1];
	struct pp_level_cpu shares[MAX_CPUS];
};

struct model {
	bool in[MAX_CPUS];
	uint64_t level_ns[MAX_CPUS + 1];
	uint64_t running[MAX_CPUS];
	uint64_t parallelism[MAX_CPUS];
	double wall[MAX_CPUS];
	unsigned int changes_while_in[MAX_CPUS];
};

static void flip(struct machine *machine, unsigned int cpu)
{
	pp_level_flip(&machine->clock, machine->level_ns, &machine->shares[cpu], machine->now);
}

static struct pp_integrals earned(const struct machine *machine, unsigned int cpu)
{
	return pp_level_read(machine->clock, machine->shares[cpu], machine->now);
}

static void model_tick(struct model *model, unsigned int cpus)
{
	unsigned int level = 0;

	for (unsigned int cpu = 0; cpu < cpus; cpu++)
		level += model->in[cpu];
	model->level_ns[level]++;
	for (unsigned int cpu = 0; cpu < cpus; cpu++) {
		if (!model->in[cpu])
			continue;
		model->running[cpu]++;
		model->parallelism[cpu] += level;
		model->wall[cpu] += 1.0 / level;
	}
}

static void compare(const struct machine *machine, const struct model *model, uint64_t *last_wall)
{
	bool agree = true;

	for (unsigned int cpu = 0; cpu < machine->cpus; cpu++) {
		struct pp_integrals sums = earned(machine, cpu);
		/* What a division leaves over is shared at the next level, and may go to others. */
		double slack = model->changes_while_in[cpu] + 1;

		agree &= sums.running == model->running[cpu] &&
			 sums.parallelism == model->parallelism[cpu] &&
			 sums.wall >= last_wall[cpu] &&
			 fabs((double)sums.wall - model->wall[cpu]) <= slack;
		last_wall[cpu] = sums.wall;
	}
	ck_assert(agree);
}

static void run_schedule(unsigned int seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	/* Half of the schedules cross the point at which each sum wraps. */
	uint64_t origin = seed % 2 ? -1000ULL : 1, wall = 0, last_wall[MAX_CPUS] = { 0 };
	struct machine machine = { .cpus = g_rand_int_range(random, 1, 17), .now = origin };
	struct model model = { 0 };

	machine.clock.sums = (struct pp_integrals){ origin, origin, origin };
	for (int step = 0; step < STEPS; step++) {
		unsigned int cpu = g_rand_int_range(random, 0, (int)machine.cpus);

		for (int ticks = g_rand_int_range(random, 0, 200); ticks; ticks--, machine.now++)
			model_tick(&model, machine.cpus);
		compare(&machine, &model, last_wall);
		flip(&machine, cpu);
		model.in[cpu] = !model.in[cpu];
		for (cpu = 0; cpu < machine.cpus; cpu++)
			model.changes_while_in[cpu] += model.in[cpu];
	}
	for (unsigned int cpu = 0; cpu < machine.cpus; cpu++)
		wall += earned(&machine, cpu).wall;
	ck_assert_mem_eq(machine.level_ns, model.level_ns, sizeof(model.level_ns));
	ck_assert_uint_eq(wall + machine.clock.carry + machine.level_ns[0], machine.now - origin);
	ck_assert_uint_lt(machine.clock.carry, machine.cpus);
}

START_TEST(random_schedules_match_the_model)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++)
		run_schedule(seed);
}
END_TEST

/* Each interval is shorter than the level, so a plain division would count nothing. */
START_TEST(a_large_busy_machine_loses_no_time)
{
	struct machine machine = { .cpus = MAX_CPUS };
	uint64_t wall = 0;

	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++)
		flip(&machine, cpu);
	for (unsigned int change = 0; change < 2000 * MAX_CPUS; change++) {
		machine.now += 100;
		flip(&machine, change / 2 % MAX_CPUS);
	}
	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++) {
		double share = (double)earned(&machine, cpu).wall / (double)machine.now;

		ck_assert_double_eq_tol(share * MAX_CPUS, 1, 0.005);
		wall += earned(&machine, cpu).wall;
	}
	ck_assert_uint_eq(wall + machine.clock.carry, machine.now);
}
END_TEST

START_TEST(a_clock_that_steps_back_adds_nothing)
{
	struct machine machine = { .cpus = 2, .now = 1000 };

	flip(&machine, 0);
	machine.now = 990;
	ck_assert_uint_eq(earned(&machine, 0).running, 0);
	flip(&machine, 1);
	machine.now = 1100;
	ck_assert_uint_eq(machine.level_ns[1], 0);
	ck_assert_uint_eq(earned(&machine, 0).wall, 50);
	ck_assert_uint_eq(earned(&machine, 1).parallelism, 200);
}
END_TEST

UNIT_MAIN("sched_level", random_schedules_match_the_model, a_large_busy_machine_loses_no_time,
	  a_clock_that_steps_back_adds_nothing)
