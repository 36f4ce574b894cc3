# SPDX-License-Identifier: GPL-2.0-only
"""Programs with a planted bottleneck or change, against another run of theirs.

Two runs can be compared only where nothing else takes their CPUs, so time counts instructions.
"""

import json

import pytest

from support import guest, tool
from support.profiles import warned
from support.synth import MS

SCRIPT = """
cd out
for name in sleeper requests holder pipeline overlapped serial straggler parallel crowded; do
    parprof record -q -o $name -- planted $name >$name.json
    planted $name 1 >$name.fixed
done
for run in first:50 again:50 shifted:54; do
    parprof record -q -o ${run%:*} -F 999 -- callees ${run#*:}
done
"""


@pytest.fixture(scope="module")
def runs():
    return guest.run(SCRIPT, icount=True, cpus=3, no_module=True, workloads=["planted", "callees"])


@pytest.fixture
def planted(runs, tmp_path):
    """Gives a program's recording, and what the program measured."""
    return lambda name: (runs.save(name, tmp_path), runs.json(f"{name}.json"))


@pytest.mark.parametrize("program, function", [
    ("sleeper", "planted_sleep"), ("requests", "planted_request"), ("holder", "planted_sleep")])
def test_the_wait_that_holds_the_run_up_gets_the_wall_time(planted, program, function):
    path, _ = planted(program)
    assert tool.share(path, "wall", function) > 0.9
    assert tool.share(path, "wall", "ticker") + tool.share(path, "wall", "waiter") < 0.05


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
def test_the_first_fix_is_the_planted_one_and_saves_what_it_says(runs, planted, program, function,
                                                                 kinds):
    path, slow = planted(program)
    fix = tool.report(path)["verdict"]["fixes"][0]
    assert fix["sym"] == function and fix["kind"] in kinds.split()
    saved = slow["elapsed_ns"] - runs.json(f"{program}.fixed")["elapsed_ns"]
    print(f"{program}: saved {saved / MS:.1f} ms for a predicted {fix['saving_ns'] / MS:.1f}")
    assert fix["saving_ns"] == pytest.approx(saved, abs=0.05 * slow["elapsed_ns"])


def test_threads_on_one_cpu_need_more_cpus(planted):
    report = tool.report(planted("crowded")[0])
    [cpus] = [fix for fix in report["verdict"]["fixes"] if fix["kind"] == "cpus"]
    assert cpus["saving_ns"] == pytest.approx(0.75 * report["elapsed_ns"], rel=0.05)
    assert warned(report, "CPUs were short")


def test_diff_finds_a_shift_of_four_points_and_nothing_else(runs, tmp_path):
    def flagged(after):
        files = (runs.save(name, tmp_path) for name in ("first", after))
        result = json.loads(tool.run("diff", "--json", *files).stdout)
        return {";".join(each["path"]): each["points"]
                for each in result["functions"] + result["paths"] if each["significant"]}

    assert flagged("shifted") == pytest.approx(
        {"first": 4, "main;first": 4, "second": -4, "main;second": -4}, abs=1)
    assert flagged("again") == {}
