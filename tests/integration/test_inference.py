# SPDX-License-Identifier: GPL-2.0-only
"""Dependencies that the scheduler does not see, each beside a case that only looks like it."""

import pytest
from pytest import approx

from support import tool
from support.synth import MS, US, Schedule

GOMP = "@/lib/libgomp.so.1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plan.data"


def first_fix(path):
    fix = tool.report(path)["verdict"]["fixes"][0]
    return fix["sym"], fix["saving_ns"]


def sleep_in_loop(thread, rounds, ms, stack):
    for _ in range(rounds):
        thread.wait(ms * MS - 10 * US, stack).run(10 * US, stack)
    return thread


@pytest.mark.parametrize("child_ms, fix", [(1480, "digest"), (1380, "poll")])
def test_a_loop_that_ends_with_a_child_polls_for_it(path, child_ms, fix):
    plan = Schedule()
    main = plan.thread("python", root=True)
    plan.thread("sha256sum", main, fork=True).run(child_ms * MS, "digest").exit()
    sleep_in_loop(main, 30, 50, "poll").exit()
    assert first_fix(plan.write(path))[0] == fix


def test_workers_that_count_the_same_sleeps_poll_for_nothing(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    workers = [plan.thread("worker", main.run(MS, "start")) for _ in range(4)]
    for worker in workers:
        main.wait_for(sleep_in_loop(worker, 30, 20, "work;fetch").exit(), "join")
    main.exit()
    assert tool.predict(plan.write(path), "fetch=50") == 304 * MS + 150 * US


@pytest.mark.parametrize("late_us, saving", [(200, 1000), (50000, 0)])
def test_a_thread_that_ends_as_it_is_joined_was_told_to_stop(path, late_us, saving):
    plan = Schedule()
    main = plan.thread("main", root=True)
    other = plan.thread("other", main).run(1000 * MS + late_us * US, "spin").exit()
    main.run(1000 * MS, "job").wait_for(other, "join").exit()
    answer = tool.whatif(plan.write(path), "--faster", "job")
    assert answer["replayed_ns"] - answer["predicted_ns"] == saving * MS
    assert answer["high_ns"] >= answer["elapsed_ns"]


def test_a_job_that_ends_as_make_waits_again_was_not(path):
    plan = Schedule()
    make = plan.thread("make", root=True)
    quick = plan.thread("cc", make, fork=True).run(500 * MS, "compile").exit()
    slow = plan.thread("ld", make, fork=True).run(500 * MS + 100 * US, "link").exit()
    make.wait_for(quick, "reap", "child").run(50 * US, "make")
    make.wait_for(slow, "reap", "child").exit()
    assert tool.predict(plan.write(path), "compile") == plan.end


def test_a_join_that_did_not_block_is_where_the_parent_turns_to_other_code(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    plan.thread("worker", main).run(600 * MS, "scale").exit()
    for _ in range(50):
        main.run(12 * MS, "main;index;read").run(8 * MS, "main;index;sort")
    main.run(300 * MS, "main;pack").exit()
    assert tool.predict(plan.write(path), "index=50") == 900 * MS


def test_a_runtimes_spinning_is_waiting(path):
    plan = Schedule(cpus=2)
    main = plan.thread("main", root=True)
    helper = plan.thread("helper", main)
    for turn in range(20):
        worker, spinner = (main, helper) if turn % 2 else (helper, main)
        worker.run(30 * MS, "team;merge")
        spinner.run(30 * MS, f"team;libgomp.so.1+0x1f2a0{GOMP}")
    helper.exit(killed=True)
    main.exit()
    verdict = tool.report(plan.write(path))["verdict"]
    assert (verdict["serial_ns"], verdict["parallel_ns"]) == (600 * MS, 0)
    assert [(fix["kind"], fix["sym"], fix["saving_ns"]) for fix in verdict["fixes"]] == \
        [("serial", "merge", approx(600 * MS, abs=MS))]


@pytest.mark.parametrize("deadlines, saving", [(True, 0), (False, 200)])
def test_a_timer_keeps_its_deadline_or_its_length(path, deadlines, saving):
    plan = Schedule()
    main = plan.thread("main", root=True)
    for turn in range(40):
        work = (5 + (turn * 7 % 5 - 2)) * MS + (turn // 10 % 2 * 2 - 1) * MS
        main.run(work, "draw").wait(10 * MS - (work if deadlines else 5 * MS), "tick")
    main.exit()
    assert plan.end - tool.predict(plan.write(path), "draw") == approx(saving * MS, abs=5 * MS)


def test_a_lock_is_waited_for_only_as_long_as_it_is_held(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    other = plan.thread("other", main).run(390 * MS, "read").wait(210 * MS, "compact")
    main.run(400 * MS, "job").wait_for(other, "job;pthread_mutex_lock@/lib/libc.so.6", lock=8)
    other.run(500 * MS, "read").exit(killed=True)
    main.run(500 * MS, "job").exit()
    assert tool.predict(plan.write(path), "compact=50") == approx(995 * MS, abs=MS)


def test_an_attached_program_needs_less_time_for_the_same_work(path):
    plan = Schedule(target="processes")
    sleep_in_loop(plan.thread("ticker"), 100, 10, "tick")
    job = plan.thread("job")
    for _ in range(10):
        job.run(70 * MS, "crunch").wait(30 * MS, "flush", "io", "interrupt")
    assert first_fix(plan.write(path)) == ("crunch", 700 * MS)
