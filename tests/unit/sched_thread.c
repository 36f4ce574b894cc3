// SPDX-License-Identifier: GPL-2.0-only
/* What a thread's state machine makes of the races that a kernel has. replay.c tests the rest. */
#include "sched/thread.h"
#include "unit.h"

static struct pp_instant at(uint64_t time, uint64_t wall, uint64_t stall)
{
	return (struct pp_instant){ time, wall << PP_WALL_SHIFT, stall };
}

static struct pp_sched_thread blocked_at_100(void)
{
	return (struct pp_sched_thread){ .state = PP_STATE_BLOCKED, .since = at(100, 0, 10) };
}

static struct pp_wait_times switch_in_at_200(struct pp_sched_thread *thread, uint64_t stall)
{
	struct pp_instant now = at(200, 0, stall);
	uint64_t ready = pp_sched_ready(thread, now.time);
	struct pp_wait_times wait;

	pp_sched_split(thread, ready, &now, &wait);
	pp_sched_switch_in(thread, ready, &now);
	return wait;
}

#define assert_wait(wait, ...) \
	ck_assert(!memcmp(&(wait), (&(struct pp_wait_times){ __VA_ARGS__ }), sizeof(wait)))

START_TEST(a_wall_clock_that_is_behind_counts_as_nothing)
{
	struct pp_sched_thread thread = { .since = at(100, 130, 0) };
	struct pp_instant now = at(150, 100, 0);

	pp_sched_run(&thread, &now);
	ck_assert_uint_eq(thread.clocks.running, 50);
	ck_assert_uint_eq(thread.clocks.wall, 0);
}
END_TEST

START_TEST(a_running_thread_keeps_its_fractions)
{
	struct pp_sched_thread thread = {};

	for (uint64_t time = 1; time <= 1000; time++)
		pp_sched_run(&thread, &(struct pp_instant){ time, (time << PP_WALL_SHIFT) / 4, 0 });
	ck_assert_uint_eq(thread.clocks.wall, 250);
}
END_TEST

START_TEST(a_wake_up_before_the_switch_out_makes_the_wait_runnable)
{
	struct pp_sched_thread thread = blocked_at_100();
	struct pp_wait_times wait;

	pp_sched_wake(&thread, 99, 10);
	wait = switch_in_at_200(&thread, 30);
	assert_wait(wait, 0, 100, 0, 20);
}
END_TEST

START_TEST(a_wait_with_no_wake_up_is_blocked)
{
	struct pp_sched_thread thread = blocked_at_100();
	struct pp_wait_times wait = switch_in_at_200(&thread, 30);

	assert_wait(wait, 100, 0, 20, 0);
}
END_TEST

START_TEST(a_stall_clock_that_is_behind_counts_as_nothing)
{
	struct pp_sched_thread thread = blocked_at_100();
	struct pp_wait_times wait;

	pp_sched_wake(&thread, 160, 50);
	wait = switch_in_at_200(&thread, 5);
	assert_wait(wait, 60, 40, 0, 0);
}
END_TEST

START_TEST(only_a_wake_up_within_an_open_wait_ends_its_blocked_part)
{
	static const uint64_t wakes[] = { 99, 160, 201 }, blocked[] = { 100, 60, 100 };

	for (int i = 0; i < 3; i++) {
		struct pp_sched_thread thread = blocked_at_100();
		struct pp_wait_times wait;

		pp_sched_wake(&thread, wakes[i], 10);
		pp_sched_peek(&thread, at(200, 0, 10), &wait);
		assert_wait(wait, blocked[i], 100 - blocked[i], 0, 0);
		ck_assert_uint_eq(thread.state,
				  wait.runnable ? PP_STATE_RUNNABLE : PP_STATE_BLOCKED);
	}
}
END_TEST

START_TEST(a_wait_that_began_after_the_look_is_empty)
{
	struct pp_sched_thread thread = blocked_at_100();
	struct pp_wait_times wait;

	pp_sched_peek(&thread, at(90, 0, 5), &wait);
	assert_wait(wait, 0, 0, 0, 0);
	ck_assert_uint_eq(thread.since.time, 100);
}
END_TEST

UNIT_MAIN("sched_thread", a_wall_clock_that_is_behind_counts_as_nothing,
	  a_running_thread_keeps_its_fractions,
	  a_wake_up_before_the_switch_out_makes_the_wait_runnable,
	  a_wait_with_no_wake_up_is_blocked, a_stall_clock_that_is_behind_counts_as_nothing,
	  only_a_wake_up_within_an_open_wait_ends_its_blocked_part,
	  a_wait_that_began_after_the_look_is_empty)
