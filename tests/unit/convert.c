// SPDX-License-Identifier: GPL-2.0-only
/* The converter, on sequences of perf records that real recordings produce only now and then. */
#include "perf/replay/convert.h"
#include "unit.h"

#define PID 100
#define OUT PERF_RECORD_MISC_SWITCH_OUT
#define PREEMPTED (OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)

static GArray *records;
static struct pp_converter *converter;

static int keep(struct pp_sink *sink, const struct pp_record *record)
{
	g_array_append_val(records, *record);
	return 0;
}

static void begin(struct pp_converter_options options)
{
	static struct pp_sink sink = { keep };
	struct pp_resolver *resolver =
		pp_resolver_new(pp_stacks_new(), &(struct pp_resolver_options){});

	options.follow_forks = true;
	records = g_array_new(false, false, sizeof(struct pp_record));
	converter = pp_converter_new(&options, resolver, &sink, 0);
}

static struct pp_perf_event event(uint64_t us, uint32_t type, uint16_t misc, uint32_t tid,
				  uint32_t cpu)
{
	return (struct pp_perf_event){
		.header = { type, misc }, .pid = PID, .tid = tid, .cpu = cpu, .time = us * PP_USEC
	};
}

static void feed(uint64_t us, uint32_t type, uint16_t misc, uint32_t tid, uint32_t cpu)
{
	struct pp_perf_event record = event(us, type, misc, tid, cpu);

	if (type == PERF_RECORD_COMM)
		record.comm = "new";
	if (type == PERF_RECORD_FORK)
		record.parent.pid = record.parent.tid = PID;
	pp_convert_event(converter, &record);
}

static void switches(uint64_t us, uint16_t misc, uint32_t tid, uint32_t cpu)
{
	feed(us, PERF_RECORD_SWITCH, misc, tid, cpu);
}

static struct pp_clocks clocks_at(uint64_t us, uint32_t tid)
{
	struct pp_task *task = pp_tasks_find(&converter->tasks, tid);

	ck_assert_ptr_nonnull(task);
	pp_convert_advance(converter, us * PP_USEC);
	return pp_replay_read(&converter->replay, &task->sched, &task->wait).clocks;
}

static size_t count(enum pp_record_type type)
{
	size_t nr = 0;

	for (size_t i = 0; i < records->len; i++)
		nr += g_array_index(records, struct pp_record, i).type == type;
	return nr;
}

static const struct pp_record *last(enum pp_record_type type)
{
	for (size_t i = records->len; i--;) {
		if (g_array_index(records, struct pp_record, i).type == type)
			return &g_array_index(records, struct pp_record, i);
	}
	ck_abort_msg("no record of type %d", type);
}

START_TEST(records_that_come_twice_count_once)
{
	begin((struct pp_converter_options){});
	for (int twice = 0; twice < 2; twice++)
		switches(0, 0, PID, 0);
	for (int twice = 0; twice < 2; twice++)
		feed(1000, PERF_RECORD_FORK, 0, 101, 0);
	for (int twice = 0; twice < 2; twice++)
		switches(2000, OUT, PID, 0);
	for (int twice = 0; twice < 2; twice++)
		switches(3000, 0, 101, 0);
	for (int twice = 0; twice < 2; twice++)
		feed(7000, PERF_RECORD_EXIT, 0, 101, 0);
	ck_assert_uint_eq(count(PP_REC_THREAD), 2);
	ck_assert_uint_eq(count(PP_REC_EXIT), 1);
	ck_assert_uint_eq(last(PP_REC_EXIT)->exit.clocks.running, 4 * PP_MSEC);
	ck_assert_uint_eq(last(PP_REC_WAIT)->wait.class, PP_WAIT_CPU);
	ck_assert_uint_eq(last(PP_REC_WAIT)->wait.times.stall_runnable, PP_MSEC);
	ck_assert_uint_eq(converter->replay.clock.level, 0);
}
END_TEST

START_TEST(a_cpu_holds_one_thread_even_if_a_switch_is_lost)
{
	begin((struct pp_converter_options){});
	switches(0, 0, PID, 1);
	switches(5000, 0, 101, 1);
	ck_assert_uint_eq(clocks_at(9000, PID).running, 5 * PP_MSEC);
	ck_assert_uint_eq(clocks_at(9000, 101).wall, 4 * PP_MSEC);
}
END_TEST

START_TEST(an_nmi_during_a_switch_wakes_nobody)
{
	struct pp_perf_event sample =
		event(1002, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, PID, 0);

	begin((struct pp_converter_options){});
	switches(0, 0, PID, 0);
	switches(1000, OUT, PID, 0);
	ck_assert_ptr_null(pp_convert_sampled(converter, &sample));
	ck_assert_uint_eq(clocks_at(5000, PID).blocked, 4 * PP_MSEC);
	/* Much later, a sample shows that a switch-in was lost. */
	sample.time = 6 * PP_MSEC;
	ck_assert_ptr_nonnull(pp_convert_sampled(converter, &sample));
	ck_assert_uint_eq(clocks_at(8000, PID).running, 3 * PP_MSEC);
}
END_TEST

START_TEST(a_dying_thread_runs_to_its_last_switch_and_stays_dead)
{
	begin((struct pp_converter_options){ .cpu_wide = true });
	switches(0, 0, PID, 0);
	switches(0, 0, 101, 1);
	feed(1000, PERF_RECORD_EXIT, 0, 101, 1);
	switches(3000, OUT, PP_PERF_NONE, 1);
	ck_assert_uint_eq(last(PP_REC_EXIT)->exit.clocks.running, 3 * PP_MSEC);
	feed(4000, PERF_RECORD_EXIT, 0, PID, 0);
	switches(5000, PREEMPTED, PID, 0);
	switches(6000, 0, PID, 0);
	ck_assert_uint_eq(count(PP_REC_THREAD), 2);
	ck_assert_uint_eq(converter->replay.clock.level, 0);
}
END_TEST

START_TEST(a_reused_tid_is_a_new_thread)
{
	begin((struct pp_converter_options){});
	switches(0, 0, PID, 0);
	for (int life = 0; life < 2; life++) {
		feed(1000 + life * 1000, PERF_RECORD_FORK, 0, 101, 0);
		switches(1100 + life * 1000, 0, 101, 1);
		feed(1500 + life * 1000, PERF_RECORD_EXIT, 0, 101, 1);
		ck_assert_uint_eq(last(PP_REC_EXIT)->thread, 2 + life);
		ck_assert_uint_eq(last(PP_REC_EXIT)->exit.clocks.running, 400 * PP_USEC);
	}
}
END_TEST

START_TEST(a_thread_that_calls_exec_takes_the_first_tid)
{
	begin((struct pp_converter_options){});
	switches(0, 0, PID, 0);
	switches(1000, 0, 101, 1);
	feed(2000, PERF_RECORD_EXIT, 0, PID, 0);
	feed(3000, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, PID, 1);
	ck_assert_uint_eq(last(PP_REC_THREAD)->thread, 2);
	ck_assert_uint_eq(last(PP_REC_THREAD)->info.tid, PID);
	ck_assert_uint_eq(clocks_at(5000, PID).running, 4 * PP_MSEC);
	ck_assert_uint_eq(converter->replay.clock.level, 1);
}
END_TEST

START_TEST(threads_that_follow_the_first_out_were_killed)
{
	begin((struct pp_converter_options){});
	for (int cpu = 0; cpu < 3; cpu++)
		switches(0, 0, PID + cpu, cpu);
	feed(1000, PERF_RECORD_EXIT, 0, PID, 0);
	ck_assert_uint_eq(last(PP_REC_EXIT)->exit.flags, 0);
	feed(1100, PERF_RECORD_EXIT, 0, 101, 1);
	ck_assert_uint_eq(last(PP_REC_EXIT)->exit.flags, PP_EXIT_KILLED);
	feed(900000, PERF_RECORD_EXIT, 0, 102, 2);
	ck_assert_uint_eq(last(PP_REC_EXIT)->exit.flags, 0);
}
END_TEST

START_TEST(short_waits_are_shared_out_by_their_length)
{
	uint64_t us = 0, weights[2] = {};

	begin((struct pp_converter_options){});
	switches(0, 0, PID, 0);
	for (int i = 0; i < 20000; i++) {
		switches(us += 5, OUT, PID, 0);
		switches(us += i % 2 ? 111 : 37, 0, PID, 0);
	}
	for (size_t i = 0; i < records->len; i++) {
		const struct pp_record *record = &g_array_index(records, struct pp_record, i);

		if (record->type == PP_REC_WAIT)
			weights[record->wait.times.blocked > 100 * PP_USEC] +=
				record->wait.short_blocked.weight;
	}
	ck_assert_uint_eq(weights[0] + weights[1] + last(PP_REC_WAIT)->wait.short_blocked.carry,
			  last(PP_REC_WAIT)->wait.clocks.blocked);
	ck_assert_double_eq_tol((double)weights[1] / (weights[0] + weights[1]), 0.75, 0.01);
	ck_assert_uint_eq(count(PP_REC_WAIT), 1480); /* one a millisecond */
}
END_TEST

START_TEST(the_threshold_rises_under_a_flood_and_falls_after_it)
{
	uint64_t us = 0;

	begin((struct pp_converter_options){});
	/* 500 threads take turns for 2 s, so each of the 200,000 waits lasts 5 ms. */
	for (int i = 0; i < 200000; i++) {
		switches(us, 0, PID + i % 500, 0);
		switches(us += 10, OUT, PID + i % 500, 0);
	}
	ck_assert_uint_lt(count(PP_REC_WAIT), 2 * 5000 + 6000);
	for (int i = 0; i < 40; i++) {
		switches(us += 100000, 0, PID, 0);
		switches(us, OUT, PID, 0);
	}
	ck_assert_uint_eq(converter->totals.threshold, PP_MSEC);
}
END_TEST

START_TEST(a_checkpoint_shows_an_open_wait_once)
{
	begin((struct pp_converter_options){});
	switches(0, 0, PID, 0);
	switches(100, OUT, PID, 0);
	for (uint64_t us = 200; us <= 300; us += 100) {
		pp_convert_advance(converter, us * PP_USEC);
		pp_convert_checkpoint(converter, false);
	}
	ck_assert_uint_eq(count(PP_REC_STATE), 1);
	ck_assert_uint_eq(last(PP_REC_STATE)->state.times.blocked, 100 * PP_USEC);
	/* However short, the wait must be seen to end. */
	switches(400, 0, PID, 0);
	ck_assert_uint_eq(last(PP_REC_WAIT)->wait.times.blocked, 300 * PP_USEC);
	ck_assert_uint_eq(last(PP_REC_WAIT)->wait.flags, 0);
}
END_TEST

UNIT_MAIN("convert", records_that_come_twice_count_once,
	  a_cpu_holds_one_thread_even_if_a_switch_is_lost, an_nmi_during_a_switch_wakes_nobody,
	  a_dying_thread_runs_to_its_last_switch_and_stays_dead, a_reused_tid_is_a_new_thread,
	  a_thread_that_calls_exec_takes_the_first_tid,
	  threads_that_follow_the_first_out_were_killed, short_waits_are_shared_out_by_their_length,
	  the_threshold_rises_under_a_flood_and_falls_after_it,
	  a_checkpoint_shows_an_open_wait_once)
