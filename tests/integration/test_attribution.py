# SPDX-License-Identifier: GPL-2.0-only
"""The rules of docs/attribution.md, on schedules whose answers are known exactly."""

import pytest
from pytest import approx

from support import synth, tool
from support.profiles import by_sym, levels, three_phases, warned
from support.synth import MS, SEC, US, Schedule


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plan.data"


def test_three_clocks(path):
    three_phases().write(path)
    assert by_sym(path) == {"serial": 100 * MS, "parallel": 100 * MS, "rest": 100 * MS}
    assert by_sym(path, "critical") == by_sym(path)
    assert by_sym(path, "cpu") == {"serial": 100 * MS, "parallel": 400 * MS}
    assert by_sym(path, "wait") == {"park": 2400 * MS, "join": 100 * MS, "rest": 100 * MS}
    report = tool.report(path)
    assert levels(report) == {0: 100 * MS, 1: 100 * MS, 4: 100 * MS}
    assert report["complete"] and not report["warnings"]


def test_a_sample_weighs_the_time_since_the_one_before(path):
    plan = Schedule()
    plan.thread("main", root=True).run(100 * MS, "light").run(900 * MS, "heavy").exit()
    plan.write(path, keep=lambda record, time, _: record != synth.SAMPLE or
               time <= 100 * MS or time == SEC)
    assert by_sym(path) == {"light": 100 * MS, "heavy": 900 * MS}


def test_levels_that_change_between_samples_stay_with_their_code(path):
    plan = Schedule(period=997 * US, threshold=MS)
    main = plan.thread("main", root=True)
    helpers = [plan.thread("helper", main) for _ in range(3)]
    for _ in range(2000):
        main.run(250 * US, "alone")
        for thread in helpers:
            thread.wait_for(main, "idle").run(250 * US, "together")
        main.run(250 * US, "together")
    for thread in plan.threads:
        thread.exit()
    wall = by_sym(plan.write(path))
    assert wall["alone"] == approx(500 * MS, rel=0.03)
    assert wall["together"] == approx(500 * MS, rel=0.03)


def test_short_waits_get_their_own_shares(path):
    plan = Schedule(threshold=MS)
    main = plan.thread("main", root=True)
    for _ in range(3000):
        main.run(7 * US, "main").wait(100 * US, "main;brief").wait(313 * US, "main;longer")
    main.exit()
    wall = by_sym(plan.write(path))
    assert wall["brief"] == approx(300 * MS, rel=0.02)
    assert wall["longer"] == approx(939 * MS, rel=0.02)
    assert tool.report(path)["critical_estimated_ns"] == approx(1239 * MS, rel=0.001)


def tick(thread, period, until):
    while thread.now < until:
        thread.wait(period, "tick").run(10 * US, "tick")
    return thread


@pytest.mark.parametrize("features", [synth.ALL_FEATURES, synth.SWITCHES | synth.WAIT_STACKS])
def test_a_ticker_ends_stalls_and_causes_none(path, features):
    plan = Schedule(features=features)
    main = plan.thread("main", root=True)
    ticker = tick(plan.thread("ticker", main), 10 * MS, SEC + 5 * MS).exit()
    main.wait(SEC, "rest").wait_for(ticker, "join").exit()
    assert by_sym(plan.write(path))["rest"] == approx(SEC, rel=0.002)


def test_a_slow_ticker_is_blamed_only_while_it_is_joined(path):
    plan = Schedule(threshold=MS)
    main = plan.thread("main", root=True)
    ticker = tick(plan.thread("ticker", main), SEC, 2 * SEC).exit()
    for _ in range(2000):
        main.wait(800 * US, "read", "io", "interrupt")
    main.wait_for(ticker, "join").exit()
    wall = by_sym(plan.write(path))
    assert (wall["read"], wall["tick"]) == approx((1600 * MS, 400 * MS), rel=0.001)


def test_a_worker_that_sleeps_in_a_loop_is_no_ticker(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    worker = tick(plan.thread("worker", main), 100 * MS, SEC).exit()
    main.run(500 * MS, "meanwhile").wait_for(worker, "join").exit()
    assert "meanwhile" not in by_sym(plan.write(path), "critical")


def test_brief_contention_does_not_hand_the_path_to_a_spinner(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    spinner = plan.thread("spinner", main).run(1002 * MS, "spin").exit(killed=True)
    main.run(900 * MS, "job").wait(2 * MS, "malloc", "lock", spinner).run(100 * MS, "job").exit()
    assert by_sym(plan.write(path), "critical") == {"job": SEC, "spin": 2 * MS}


@pytest.mark.parametrize("unit", [MS, 10 * US])
def test_the_slower_stage_of_a_pipeline_is_critical(path, unit):
    plan = Schedule(threshold=MS)
    consumer = plan.thread("consumer", root=True)
    producer = plan.thread("producer", consumer)
    while producer.now < 500 * MS:
        producer.run(10 * unit, "produce")
        consumer.wait_for(producer, "read", "pipe").run(7 * unit, "consume")
    producer.exit()
    consumer.exit()
    assert by_sym(plan.write(path), "critical")["produce"] > 0.98 * 500 * MS


def test_short_hand_offs_are_traced_through_their_wakers(path):
    plan = Schedule(period=331 * US, threshold=MS)
    runners = [plan.thread("runner", root=True)]
    runners += [plan.thread("runner", runners[0]) for _ in range(2)]
    for _ in range(1000):
        for index in (1, 2, 0):
            runners[index].wait_for(runners[index - 1], "baton")
            runners[index].run((index + 1) * 100 * US, f"leg{index}")
    for thread in runners:
        thread.exit()
    critical = by_sym(plan.write(path), "critical")
    assert sum(critical.values()) == 600 * MS
    for index in range(3):
        assert critical[f"leg{index}"] == approx((index + 1) * 100 * MS, abs=30 * MS)


def test_a_dispatcher_of_many_jobs_leads_into_whole_jobs(path):
    plan = Schedule()
    make = plan.thread("make", root=True)
    jobs = [plan.thread("cc", make, at=index * 3 * MS, fork=True)
            .run(90 * MS, "compile").run(6 * MS, "assemble").exit() for index in range(128)]
    for job in jobs:
        make.wait_for(job, "wait", "child")
    make.exit()
    critical = by_sym(plan.write(path), "critical")
    assert critical["compile"] > 10 * critical["assemble"]


def test_a_killed_thread_leads_to_the_one_that_ended_the_process(path):
    plan = Schedule()
    shell = plan.thread("sh", root=True)
    main = plan.thread("main", shell, fork=True)
    spinner = plan.thread("spinner", main).run(101 * MS, "spin").exit(killed=True)
    main.wait(100 * MS, "rest").exit()
    shell.wait_for(spinner, "wait", "child").exit()
    assert by_sym(plan.write(path), "critical") == {"rest": 100 * MS, "spin": MS}


def test_without_wakers_a_parent_is_not_blamed_for_its_child(path):
    plan = Schedule(features=synth.SWITCHES)
    shell = plan.thread("sh", root=True)
    child = plan.thread("sleep", shell, fork=True).wait(500 * MS, "rest").run(MS, "end").exit()
    shell.wait_for(child, "wait", "child", runnable=3 * MS).exit()
    report = tool.report(plan.write(path))
    assert {each["comm"]: each["wall_ns"] for each in report["threads"]} == \
        {"sh": 3 * MS, "sleep": 501 * MS}
    assert report["critical_estimated_ns"] == report["elapsed_ns"]
    for missing in ("stacks and classes", "wakers", "became runnable", "kernel code"):
        assert warned(report, missing)


def test_without_wakers_a_stall_goes_to_the_wait_whose_end_ends_it(path):
    plan = Schedule(features=synth.SWITCHES)
    consumer = plan.thread("consumer", root=True)
    producer = plan.thread("producer", consumer)
    for _ in range(20):
        producer.wait(20 * MS, "fetch").run(10 * US, "write")
        consumer.wait_for(producer, "read", "pipe", runnable=100 * US).run(MS, "consume")
    producer.wait_for(consumer, "idle").exit(killed=True)
    consumer.exit()
    threads = {each["comm"]: each["wall_ns"] for each in tool.report(plan.write(path))["threads"]}
    assert threads["producer"] > 0.99 * (plan.end - 20 * MS)


def test_a_service_follows_its_busiest_thread(path):
    plan = Schedule(target="processes")
    plan.thread("idle").wait(SEC, "park", "lock", "unknown")
    tick(plan.thread("ticker"), 10 * MS, 980 * MS)
    server = plan.thread("server")
    for _ in range(10):
        server.run(20 * MS, "serve").wait(80 * MS, "listen", "poll", "interrupt")
    assert by_sym(plan.write(path), "critical") == {"serve": 200 * MS, "listen": 800 * MS}


def test_a_service_thread_that_ended_early_is_still_found(path):
    plan = Schedule(target="cgroup")
    plan.thread("idle").wait(SEC, "listen", "poll")
    plan.thread("job").run(100 * MS, "serve").wait(300 * MS, "flush", "io").exit()
    assert by_sym(plan.write(path)) == {"serve": 100 * MS, "flush": 300 * MS, "listen": 600 * MS}


def test_time_that_no_thread_covers_has_a_name(path):
    plan = Schedule()
    plan.thread("main", at=10 * MS, root=True).run(50 * MS, "job").exit()
    plan.write(path, end=100 * MS)
    assert by_sym(path) == by_sym(path, "critical") == {"job": 50 * MS, "[unknown]": 50 * MS}
    assert by_sym(path, "wall", "--time", "60ms,") == {"[unknown]": 40 * MS}


def test_without_switches_there_is_only_a_cpu_profile(path):
    three_phases(features=synth.KERNEL_SAMPLES).write(path)
    report = tool.report(path)
    assert by_sym(path) == {"serial": 100 * MS, "parallel": 400 * MS}
    assert report["parallelism"] == [] and warned(report, "only a CPU profile")
    assert report["verdict"]["fixes"][0]["sym"] == "parallel"
    assert "context switches" in tool.run("report", "-i", path, "--critical-path", status=1).stderr
