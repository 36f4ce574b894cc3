# SPDX-License-Identifier: GPL-2.0-only
"""The verdict, its warnings, the phases and the sample audit, on synthetic recordings."""

import pytest
from pytest import approx

from support import synth, tool
from support.profiles import three_phases, warned
from support.synth import MS, SEC, US, Schedule


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plan.data"


def fixes(path):
    return [(fix["text"], fix["saving_ns"]) for fix in tool.report(path)["verdict"]["fixes"]]


def one_thread(path, *steps, keep=lambda *_: True, totals=(), **options):
    plan = Schedule(**options)
    main = plan.thread("main", root=True)
    for ms, stack in steps:
        main.run(ms * MS, stack)
    main.exit()
    return plan.write(path, keep=keep, **dict(totals))


def test_the_verdict_opens_the_report(path):
    lines = tool.run("report", "-i", three_phases().write(path)).stdout.splitlines()
    assert lines[0] == "300 ms elapsed: 33% sleeping, 33% parallel work, 33% serial work."
    assert {line[6:] for line in lines[2:5]} == {
        "100 ms  33%  serial code in serial < main (main)",
        "100 ms  33%  parallel code in parallel < work (worker)",
        "100 ms  33%  sleeping in rest < main (main)"}
    assert "  |" + "1" * 24 + "4" * 24 + "_" * 24 + "|" in lines


def test_phases(path):
    phases = tool.report(three_phases(SEC).write(path))["phases"]
    assert [(each["kind"], each["sym"], each["class"]) for each in phases] == [
        ("serial", "serial", None), ("parallel", "parallel", None), ("waiting", "rest", "sleep")]
    assert [each["to_ns"] for each in phases] == approx([SEC, 2 * SEC, 3 * SEC], abs=15 * MS)
    assert [each["parallelism"] for each in phases] == approx([1, 4, 0], abs=0.05)


def test_library_and_kernel_time_goes_to_the_programs_own_function(path):
    one_thread(path, (60, "main;copy;memcpy@/lib/libc.so.6"), (30, "main;copy;clear_page_[k]"),
               (10, "main;rest"))
    assert fixes(path) == [("serial code in copy < main (main)", 90 * MS),
                           ("serial code in rest < main (main)", 10 * MS)]


def test_a_helper_is_named_with_the_caller_that_has_most_of_it(path):
    one_thread(path, (70, "load;burn"), (30, "save;burn"))
    assert fixes(path) == [("serial code in burn < load (main)", 70 * MS),
                           ("serial code in burn < save (main)", 30 * MS)]
    one_thread(path, (30, "a;burn"), (30, "b;burn"), (40, "c;burn"))
    assert fixes(path) == [("serial code in burn (main)", 100 * MS)]


def test_many_small_functions_are_one_item(path):
    one_thread(path, (30, "main;hot"), *((2, f"main;compile;pass{i}") for i in range(35)))
    assert fixes(path) == [("serial code in many functions under compile (main)", 70 * MS),
                           ("serial code in hot < main (main)", 30 * MS)]


def test_the_saving_allows_for_the_last_threads_other_work(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    worker = plan.thread("worker", main).run(100 * MS, "slow").exit()
    main.run(40 * MS, "meanwhile").wait_for(worker, "join").exit()
    assert fixes(plan.write(path)) == [("serial code in slow (worker)", 60 * MS)]


def test_threads_that_share_a_cpu_need_more_cpus(path):
    plan = Schedule(cpus=1)
    threads = [plan.thread("spinner", root=not index) for index in range(4)]
    for turn in range(200):
        thread = threads[3 - turn % 4]
        thread.queue(turn * 2 * MS - thread.now, "spin").run(2 * MS, "spin")
    for thread in threads:
        thread.exit()
    assert fixes(plan.write(path)) == [("serial code in spin (spinner)", 400 * MS),
                                       ("too few free CPUs", 300 * MS)]
    assert warned(tool.report(path), "CPUs were short")


@pytest.mark.parametrize("totals, words", [
    (dict(switches=100000), "switch rate is very high"),
    (dict(cgroup_throttled=50 * MS), "throttled for 50.0 ms"),
    (dict(lost=7), "7 records were lost"),
])
def test_warnings_from_the_recorders_totals(path, totals, words):
    assert tool.report(one_thread(path, (200, "job")))["warnings"] == []
    one_thread(path, (200, "job"), totals=totals)
    assert warned(tool.report(path), words)
    assert words in tool.run("report", "-i", path).stdout


def test_the_share_of_truncated_stacks(path):
    report = tool.report(one_thread(path, (75, "main;job"), (25, "[truncated];deep")))
    assert report["truncated_ns"] == 25 * MS
    assert warned(report, "25% of the wall time has a truncated stack")


def drop_every(nth):
    return lambda record, time, _: record != synth.SAMPLE or time // MS % nth != 1


@pytest.mark.parametrize("totals, cause", [
    (dict(throttles=3), "throttled sampling"),
    (dict(enabled=SEC, active=800 * MS), "multiplexed"),
    (dict(lost=400), "records were lost"),
    ({}, "held back"),
])
def test_the_audit_names_the_cause_and_keeps_the_totals(path, totals, cause):
    report = tool.report(one_thread(path, (2000, "job"), keep=drop_every(5), totals=totals))
    [warning] = [text for text in report["warnings"] if "samples are missing" in text]
    assert warning.startswith("20% ") and cause in warning
    assert (report["samples"], report["expected_samples"]) == (1600, 2000)
    assert report["cpu_ns"] == report["wall_ns"] == 2 * SEC


def test_the_audit_is_quiet_under_five_percent_and_about_hidden_kernel_time(path):
    one_thread(path, (8000, "job"), keep=drop_every(25))
    assert not warned(tool.report(path), "missing")
    one_thread(path, (1000, "job"), keep=drop_every(2),
               features=synth.ALL_FEATURES & ~synth.KERNEL_SAMPLES)
    assert not warned(tool.report(path), "missing")


def test_an_empty_report_gives_its_reason(path):
    assert warned(tool.report(Schedule(target="cgroup").write(path, end=SEC)), "Nothing matched")
    plan = Schedule(target="processes")
    plan.thread("idle").wait(SEC, "park")
    assert warned(tool.report(plan.write(path)), "No thread of the target ran")
    plan = Schedule()
    plan.thread("true", root=True).run(300 * US, "main").exit()
    assert warned(tool.report(plan.write(path)), "no on-CPU samples")
