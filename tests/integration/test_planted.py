# SPDX-License-Identifier: GPL-2.0-only
"""Real recordings of programs with a planted bottleneck, against their own clocks."""

import contextlib
import functools
import json
import os
import subprocess

import pytest

from support import tool
from support.profiles import warned
from support.synth import MS

# Two runs of one program differ by this much, and a sample's weight is about 2 ms.
RUN_TO_RUN, SAMPLING = 0.02, 6 * MS
CROWDED = "relay", "quick-relay", "crowded"


def go_first():
    """Otherwise the bottleneck on a busy machine really is the lack of a free CPU."""
    with contextlib.suppress(OSError):
        os.nice(-20)
    with contextlib.suppress(OSError), open("/proc/self/autogroup", "w") as group:
        group.write("-20")


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, start_new_session=True,
                          preexec_fn=go_first).stdout


def record(path, *command):
    return run(tool.PARPROF, "record", "-o", path, "--", *command)


def queued(path):
    report = tool.report(path, "--class", "cpu")
    return report["critical_ns"] / report["elapsed_ns"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Gives a program's recording, and what the program measured.

    A run that others kept off the CPU cannot be compared with one that they left alone, so this
    takes the least disturbed of a few.
    """
    directory = tmp_path_factory.mktemp("planted")

    @functools.cache
    def get(name):
        runs = []
        for attempt in range(1 if name in CROWDED else 5):
            path = directory / f"{name}.{attempt}"
            truth = json.loads(record(path, tool.workload("planted"), name))
            runs.append((queued(path), path, truth))
            if runs[-1][0] < RUN_TO_RUN:
                break
        return min(runs)[1:]
    return get


def share(path, metric, name):
    stacks = tool.folded(path, metric)
    return tool.time_under(stacks, name) / sum(ns for _, ns in stacks)


@pytest.mark.parametrize("program, function", [
    ("sleeper", "planted_sleep"), ("requests", "planted_request"), ("holder", "planted_sleep")])
def test_the_wait_that_holds_the_run_up_gets_the_wall_time(planted, program, function):
    path, _ = planted(program)
    assert share(path, "wall", function) > 0.9
    assert share(path, "wall", "ticker") + share(path, "wall", "waiter") < 0.05


@pytest.mark.parametrize("program", ["relay", "quick-relay"])
def test_a_spinner_beside_hand_offs_is_not_critical(planted, program):
    path, _ = planted(program)
    assert share(path, "cpu", "spinner") > 0.2
    assert share(path, "critical", "spinner") < 0.05
    assert share(path, "critical", "runner") > 0.9
    report = tool.report(path)
    assert sum(row["critical_ns"] for row in report["rows"]) == report["elapsed_ns"]


def test_short_waits_are_declared_as_estimates(planted):
    report = tool.report(planted("requests")[0])
    assert report["critical_estimated_ns"] > 1000 * 0.6 * MS / 4
    assert tool.report(planted("holder")[0])["critical_estimated_ns"] < 60 * MS


def test_a_lock_names_the_code_that_released_it(planted):
    path, truth = planted("holder")
    lock = tool.report(path, "--locks")["locks"][0]
    assert lock["blocked_ns"] > 0.9 * 4 * truth["planted_ns"]
    assert {(each["sym"], each["waker_sym"]) for each in lock["wakers"]} == {
        ("want_lock", "hold_lock"), ("want_lock", "want_lock")}


@pytest.mark.parametrize("program, function, kinds", [
    ("sleeper", "planted_sleep", "wait"),
    ("requests", "planted_request", "wait"),
    ("holder", "planted_sleep", "wait"),
    ("pipeline", "planted_sleep", "wait"),
    ("overlapped", "planted_sleep", "wait"),
    ("serial", "planted_work", "serial"),
    ("straggler", "planted_work", "serial"),
    ("parallel", "planted_work", "parallel serial"),
])
def test_the_first_fix_is_the_planted_one_and_its_bound_is_tight(planted, program, function, kinds):
    path, slow = planted(program)
    fix = tool.report(path)["verdict"]["fixes"][0]
    assert fix["sym"] == function and fix["kind"] in kinds.split()
    fixed = min(json.loads(run(tool.workload("planted"), program, "1"))["elapsed_ns"]
                for _ in range(3))
    saved = slow["elapsed_ns"] - fixed
    noise = RUN_TO_RUN * slow["elapsed_ns"] + SAMPLING
    print(f"{program}: saved {saved / MS:.1f} ms of at most {fix['saving_ns'] / MS:.1f}")
    assert 0.8 * fix["saving_ns"] <= saved <= fix["saving_ns"] + noise


def test_threads_on_one_cpu_need_more_cpus(planted):
    report = tool.report(planted("crowded")[0])
    assert report["verdict"]["fixes"][0]["kind"] == "cpus"
    assert warned(report, "CPUs were short")


def test_make_and_gcc_are_not_blamed_for_their_children(tmp_path):
    (tmp_path / "Makefile").write_text("all: a.o b.o c.o d.o\n\tsleep 0.5\n"
                                       "a.o b.o c.o d.o: source.c\n\tgcc -O2 -c -o $@ $<\n")
    (tmp_path / "source.c").write_text("".join(
        f"int f{i}(int n) {{ int s = 0; while (n--) s += n % {i + 2}; return s; }}\n"
        for i in range(40)))
    path = tmp_path / "make.data"
    record(path, "env", "-u", "MAKEFLAGS", "make", "-C", tmp_path, "-j2")
    report = tool.report(path, "--sort", "comm,class")
    parents = [row for row in report["rows"]
               if row["comm"] in ("make", "gcc") and row["class"] not in (None, "cpu", "io")]
    assert sum(row["wait_ns"] for row in parents) > 0.5 * report["elapsed_ns"]
    for metric in ("wall_ns", "critical_ns"):
        assert sum(row[metric] for row in parents) < 0.02 * report["elapsed_ns"]
        assert sum(row[metric] for row in report["rows"] if row["comm"] == "sleep") >= 495 * MS
