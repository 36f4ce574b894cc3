# SPDX-License-Identifier: GPL-2.0-only
"""What is lost, estimated or cut is counted, and said beside the figure that it affects."""

import itertools
import json
import math
import re

import pytest

from support import synth, tool
from support.browser import Page
from support.profiles import by_sym, three_phases, warned
from support.synth import MS, US, Schedule


@pytest.fixture
def path(tmp_path):
    return tmp_path / "doubts.data"


def text(path, *options):
    return tool.run("report", path, *options).stdout


def brief_threads(path, jobs):
    """Runs each (name, ns, stack) in a thread, under one clock that ticks every millisecond."""
    plan = Schedule(period=10 * US)
    plan.start["period"] = MS
    main = plan.thread("job", root=True).run(20 * MS, "main;prepare")
    for name, ns, stack in jobs:
        main.wait_for(plan.thread(name, main).run(ns, stack).exit(), "main;join")
    main.exit()
    return plan.write(path, keep=lambda record, time, _: record != synth.SAMPLE or not time % MS)


def test_brief_threads_go_by_the_samples_of_like_threads(path):
    brief_threads(path, [("job", 70 * US, "start;small"), ("job", 300 * US, "start;large")] * 300)
    times = by_sym(path, "cpu")
    assert times == {"prepare": 20 * MS, "small": 21 * MS, "large": 90 * MS}

    report = tool.report(path, "--sort", "sym", "-n")
    rows = {row["sym"]: row for row in report["rows"]}
    unsampled = (300 - rows["large"]["samples"]) * 300 * US
    assert rows["large"]["estimated_ns"] == unsampled == 63 * MS
    assert rows["prepare"]["estimated_ns"] == 0
    assert report["doubts"]["estimated"]["cpu_ns"] == unsampled + rows["small"]["estimated_ns"]
    assert warned(report, "estimated from the samples of like threads")
    assert report["verdict"]["fixes"][0]["text"].endswith("large < start (job), 70% estimated")
    assert re.search(r"large  \(70% estimated\)\n", text(path))


def test_threads_of_one_length_share_by_their_samples(path):
    brief_threads(path, [("job", 110 * US, f"start;{name}") for name in "aab"] * 300)
    times = by_sym(path, "cpu")
    assert times["a"] + times["b"] == 99 * MS and times["b"] == pytest.approx(33 * MS, abs=MS)


def test_unlike_threads_lend_nothing(path):
    """Neither the main thread of the same name, nor brief threads of another."""
    jobs = [("job", 200 * US, "start;never"), ("other", 800 * US, "start;always")] * 100
    brief_threads(path, jobs)
    assert by_sym(path, "cpu") == {"prepare": 20 * MS, "always": 80 * MS, "[unknown]": 20 * MS}
    assert warned(tool.report(path), "17% of the wall time is running code with no on-CPU samples")


def test_one_sample_does_not_stand_for_a_crowd(path):
    jobs = [("job", 200 * US, "start;never"), ("other", 800 * US, "start;always")] * 100
    brief_threads(path, jobs + [("job", MS, "start;once")])
    assert by_sym(path, "cpu")["once"] == MS


def test_brief_threads_of_a_real_program(path):
    truth = json.loads(tool.record(path, tool.workload("crowd"), "threads", 1600,
                                   options=["--source", "bpf", "-F", 997]))
    stacks = tool.folded(path, "cpu")
    for name, ns in truth.items():
        # Five standard deviations of that many samples.
        assert tool.time_under(stacks, name) == pytest.approx(ns, abs=5 * math.sqrt(ns * MS))
    assert warned(tool.report(path, "--metric", "cpu"), "is estimated")


def parked_beside(path, busy, parked):
    plan = Schedule()
    main = plan.thread("main", root=True)
    for _ in range(200):
        plan.thread("pool", main).wait(100 * MS, parked, "lock").exit(killed=True)
    main.run(100 * MS, busy).exit()
    return plan.write(path)


def test_truncation_is_judged_on_the_metric_shown(path, tmp_path):
    parked_beside(path, "[truncated];deep", "start;park")
    for metric in ("wall", "cpu", "critical", "thread"):
        outputs = [text(path, "--metric", metric),
                   tool.run("export", path, "--format=folded", "--metric", metric).stderr,
                   tool.run("diff", path, path, "--metric", metric).stdout,
                   " ".join(tool.report(path, "--metric", metric)["warnings"])]
        assert {"truncated stack" in each for each in outputs} == {metric != "thread"}
    assert warned(tool.report(path, "--metric=thread", "--comms=main"), "100% of the threads' time")

    parked_beside(path, "main;job", "[truncated];park")
    assert not tool.report(path)["warnings"]
    assert warned(tool.report(path, "--metric", "thread"), "truncated stack")
    tool.run("export", path, "-o", tmp_path / "page.html", "--metric", "thread")
    assert "truncated stack" in Page(tmp_path / "page.html").text("#warnings")


@pytest.mark.parametrize("lost", [0, 1])
def test_a_thread_without_records_is_lost_time(path, lost):
    plan = Schedule()
    main = plan.thread("main", root=True)
    ghosts = [plan.thread("ghost", main).run(100 * MS, "start;haunt").exit() for _ in range(3)]
    main.run(200 * MS, "main;job").exit()
    plan.write(path, without=ghosts, lost=lost,
               keep=lambda record, time, _: record != synth.SAMPLE or time // MS % 2)
    assert by_sym(path, "cpu")["[lost]"] == 300 * MS
    assert by_sym(path) == {"job": 125 * MS, "[lost]": 75 * MS}
    report = tool.report(path)
    assert report["cpu_ns"] == 500 * MS
    assert warned(report, "300 ms of CPU time belongs to no recorded thread")
    assert warned(report, "samples are missing") and not warned(report, "still right")
    assert sum(ns for _, ns in tool.folded(path, "cpu")) == 500 * MS


def test_a_thread_that_was_never_introduced_keeps_its_time(path):
    plan = Schedule()
    main = plan.thread("main", root=True).run(50 * MS, "main;job")
    main.wait_for(plan.thread("late", main).run(30 * MS, "start;help").exit(), "main;join").exit()
    plan.write(path, lost=1, keep=lambda record, _, fields: fields.get("comm") != "late")
    assert by_sym(path) == {"job": 50 * MS, "help": 30 * MS}
    assert not warned(tool.report(path), "contradict")


def test_a_command_that_ran_on_and_the_recorders_cost(path):
    plain = tool.report(three_phases().write(path))
    assert not plain["command_ran_on"] and "recorder" not in text(path)
    report = tool.report(three_phases().write(path, end_flags=1, recorder_cpu=12 * MS))
    assert report["command_ran_on"] and warned(report, "The command ran on")
    assert (report["recorder_cpu_ns"], report["cpu_ns"]) == (12 * MS, plain["cpu_ns"])
    assert "500 ms of CPU time; the recorder took 12.0 ms more" in text(path)
    assert "cannot judge" in tool.run("diff", "--fail-above=5", path, path, status=1).stderr


@pytest.mark.parametrize("major, minor", itertools.permutations(["net", "sleep", None], 2))
def test_classes_never_merge(path, major, minor):
    """None is the function's own code."""
    plan = Schedule()
    main = plan.thread("main", root=True)
    expected = [(major, 85 * MS), (minor, 15 * MS)]
    for kind, ns in expected:
        if kind:
            main.wait(ns, "main;mixed;call@/lib/libc.so.6", kind)
        else:
            main.run(ns, "main;mixed")
    main.exit()
    report = tool.report(plan.write(path), "--tree", "bottom-up")
    assert [(fix["class"], fix["saving_ns"]) for fix in report["verdict"]["fixes"]] == expected
    assert [(node["class"], node["wall_ns"]) for node in report["tree"]
            if not node["parent"]] == expected
    assert report["rows"][0]["waiting_ns"] == {kind: ns for kind, ns in expected if kind}
    rows = re.findall(r"^ +(\d+)\.00%.* mixed(?:  \[wait:(\w+)\])?$", text(path), re.M)
    assert rows == [("85", major or ""), ("15", minor or "")]
    if major:
        assert f"[wait:{major}] 85%" in text(path, "--sort", "comm")
    changes = json.loads(tool.run("diff", "--json", path, path).stdout)["functions"]
    assert sorted(change["after"]["wall_ns"] for change in changes) == [15 * MS, 85 * MS]
