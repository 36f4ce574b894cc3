// SPDX-License-Identifier: GPL-2.0-only
/* The replay of switches against a model that counts microsecond by microsecond. */
#include <glib.h>

#include "perf/abi/order.h"
#include "perf/replay/clocks.h"
#include "unit.h"

#define THREADS 7
#define START (5 * PP_SEC)

struct truth {
	enum pp_run_state state;
	uint64_t in_state[3];
	struct pp_wait_times wait;
	double wall;
};

struct trial {
	struct pp_replay replay;
	struct pp_sched_thread threads[THREADS];
	struct truth truths[THREADS];
	uint64_t true_levels[THREADS + 1], levels[THREADS + 1];
	uint64_t now, covered, switches;
};

static void take_levels(struct trial *trial)
{
	static struct pp_level room[PP_MAX_LEVEL + 1];
	struct pp_levels levels = pp_replay_take_levels(&trial->replay, room);
	uint64_t sum = 0;

	ck_assert_uint_eq(levels.from, trial->covered);
	for (uint32_t i = 0; i < levels.nr; i++) {
		trial->levels[room[i].level] += room[i].ns;
		sum += room[i].ns;
	}
	ck_assert_uint_eq(sum, trial->replay.now.time - levels.from);
	if (levels.nr > 1)
		ck_assert_uint_le(sum, PP_LEVELS_INTERVAL);
	trial->covered = trial->replay.now.time;
}

static void tick(struct trial *trial)
{
	unsigned int level = 0;

	for (int i = 0; i < THREADS; i++)
		level += trial->truths[i].state == PP_STATE_RUNNING;
	for (struct truth *truth = trial->truths; truth < trial->truths + THREADS; truth++) {
		truth->in_state[truth->state] += PP_USEC;
		if (truth->state == PP_STATE_RUNNING) {
			truth->wall += (double)PP_USEC / level;
		} else if (truth->state == PP_STATE_BLOCKED) {
			truth->wait.blocked += PP_USEC;
			truth->wait.stall_blocked += level ? 0 : PP_USEC;
		} else {
			truth->wait.runnable += PP_USEC;
			truth->wait.stall_runnable += level ? 0 : PP_USEC;
		}
	}
	trial->true_levels[level] += PP_USEC;
	trial->now += PP_USEC;
}

static void check_wait(const struct truth *truth, const struct pp_wait_times *wait)
{
	ck_assert_mem_eq(wait, &truth->wait, sizeof(*wait));
}

/* Takes a thread one step on. A running one goes to @off_cpu. */
static void change(struct trial *trial, int index, enum pp_run_state off_cpu)
{
	struct pp_sched_thread *thread = &trial->threads[index];
	struct truth *truth = &trial->truths[index];
	struct pp_replay *replay = &trial->replay;
	struct pp_wait_times wait;

	while (pp_replay_advance(replay, trial->now))
		take_levels(trial);
	switch (truth->state) {
	case PP_STATE_RUNNING:
		pp_replay_switch_out(replay, thread, off_cpu);
		truth->state = off_cpu;
		truth->wait = (struct pp_wait_times){};
		trial->switches++;
		break;
	case PP_STATE_BLOCKED:
		pp_sched_wake(thread, replay->now.time, replay->now.stall);
		truth->state = PP_STATE_RUNNABLE;
		break;
	case PP_STATE_RUNNABLE:
		pp_replay_switch_in(replay, thread, &wait);
		check_wait(truth, &wait);
		truth->state = PP_STATE_RUNNING;
		break;
	}
}

/* Returns its wall time. */
static uint64_t check_thread(const struct trial *trial, int index)
{
	const struct truth *truth = &trial->truths[index];
	struct pp_wait_times wait;
	struct pp_sched_thread now = pp_replay_read(&trial->replay, &trial->threads[index], &wait);

	ck_assert_uint_eq(now.state, truth->state);
	ck_assert_uint_eq(now.since.time, trial->now);
	ck_assert_uint_eq(now.since.stall, trial->true_levels[0]);
	if (now.state != PP_STATE_RUNNING)
		check_wait(truth, &wait);
	ck_assert_uint_eq(now.clocks.running, truth->in_state[PP_STATE_RUNNING]);
	ck_assert_uint_eq(now.clocks.runnable, truth->in_state[PP_STATE_RUNNABLE]);
	ck_assert_uint_eq(now.clocks.blocked, truth->in_state[PP_STATE_BLOCKED]);
	/* Each time on a CPU may drop a fraction of a nanosecond. */
	ck_assert_double_eq_tol(now.clocks.wall, truth->wall, trial->switches + 2);
	return now.clocks.wall;
}

static void run_trial(GRand *random)
{
	g_autofree struct trial *trial = g_new0(struct trial, 1);
	uint64_t wall = 0;

	trial->now = trial->covered = START;
	pp_replay_init(&trial->replay, START);
	for (int i = 0; i < THREADS; i++) {
		trial->truths[i].state = g_rand_int_range(random, 0, 3);
		pp_replay_join(&trial->replay, &trial->threads[i], trial->truths[i].state);
	}
	for (int step = 0; step < 300; step++) {
		int longest = g_rand_int_range(random, 0, 100) ? 300 : 40000;

		for (int us = g_rand_int_range(random, 0, longest); us; us--)
			tick(trial);
		change(trial, g_rand_int_range(random, 0, THREADS),
		       g_rand_boolean(random) ? PP_STATE_BLOCKED : PP_STATE_RUNNABLE);
		check_thread(trial, g_rand_int_range(random, 0, THREADS));
	}
	take_levels(trial);
	for (int i = 0; i < THREADS; i++)
		wall += check_thread(trial, i);
	ck_assert_mem_eq(trial->levels, trial->true_levels, sizeof(trial->levels));
	ck_assert_uint_eq(trial->replay.now.stall, trial->true_levels[0]);
	ck_assert_uint_eq(trial->replay.switches, trial->switches);
	ck_assert_uint_le(trial->now - START - trial->replay.now.stall - wall,
			  trial->switches + 2 * THREADS);
}

START_TEST(random_schedules_match_brute_force)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 40; i++)
		run_trial(random);
}
END_TEST

START_TEST(time_never_goes_back)
{
	g_autofree struct pp_replay *replay = g_new(struct pp_replay, 1);

	pp_replay_init(replay, START);
	ck_assert(!pp_replay_advance(replay, START + 5));
	ck_assert(!pp_replay_advance(replay, START - 5));
	ck_assert_uint_eq(replay->now.time, START + 5);
	ck_assert_uint_eq(replay->now.stall, 5);
}
END_TEST

START_TEST(wall_survives_the_wrap_of_its_integral)
{
	g_autofree struct pp_replay *replay = g_new(struct pp_replay, 1);
	struct pp_sched_thread a, b;

	pp_replay_init(replay, START);
	replay->now.wall = replay->clock.sums.wall = UINT64_MAX - 1000;
	pp_replay_join(replay, &a, PP_STATE_RUNNING);
	pp_replay_join(replay, &b, PP_STATE_RUNNING);
	pp_replay_advance(replay, START + PP_SEC);
	pp_sched_run(&a, &replay->now);
	ck_assert_uint_eq(a.clocks.wall, PP_SEC / 2);
}
END_TEST

START_TEST(the_order_is_by_time_and_then_by_arrival)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	const struct pp_order_item *queued;
	struct pp_order order = {};
	uint64_t last_time = 0;
	int last = -1, taken = 0;

	for (int i = 0; i < 5000; i++)
		pp_order_add(&order, g_rand_int_range(random, 0, 100), &i, sizeof(i));
	for (; (queued = pp_order_next(&order, 49)); taken++) {
		int index = *(const int *)queued->data;

		ck_assert(queued->time > last_time || (queued->time == last_time && index > last));
		last_time = queued->time;
		last = index;
	}
	ck_assert_uint_eq(last_time, 49);
	ck_assert_uint_eq(order.bytes, (5000 - taken) * sizeof(int));
	ck_assert_uint_eq(pp_order_next(&order, UINT64_MAX)->time, 50);
	pp_order_clear(&order);
}
END_TEST

UNIT_MAIN("replay", random_schedules_match_brute_force, time_never_goes_back,
	  wall_survives_the_wrap_of_its_integral, the_order_is_by_time_and_then_by_arrival)
