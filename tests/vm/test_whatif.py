# SPDX-License-Identifier: GPL-2.0-only
"""Predictions, against the changed program run again.

Time counts instructions, for quiet. The guest's CPUs take turns, which blurs a step of work by a
millisecond. So every shape runs with sleeps for its steps, and those with long steps also with
work. The guest has CPUs to spare, which keeps the recorder off those of the program.
"""

import functools

import pytest

from support import guest, shapes, tool

REPLAY, CHANGE, OTHER_CPUS = 0.02, 0.05, 0.10
PROGRAMS = {f"{shape}-asleep": (shape, f"shapes --asleep {shape}") for shape in shapes.STEPS} | {
    shape: (shape, f"shapes {shape}") for shape in ["arms", "long-main", "overlap", "backlog"]}
SCALED = {"crawlers": "shapes crawlers", "wide-pool": "shapes wide-pool",
          "crawlers-asleep": "shapes --asleep crawlers"}
# Nothing in a recording shows where its last join is, so only the range can be right.
UNKNOWABLE = "late-join-asleep"


def in_guest(lines, cpus):
    return guest.run("\n".join(["cd out", *lines]), icount=True, cpus=cpus, no_module=True,
                     workloads=["shapes"])


def recording(name, command):
    return f"parprof record -q -o {name} -- {command} >{name}.json"


@pytest.fixture(scope="module")
def runs():
    return in_guest([recording(name, command) for name, (_, command) in PROGRAMS.items()] +
                    [f"{command} {change} >{name}.{change}"
                     for name, (shape, command) in PROGRAMS.items()
                     for change in shapes.changes(shape)], cpus=3)


@functools.cache
def scaled_runs():
    return in_guest([recording(name, f"taskset 3 {command}") for name, command in SCALED.items()] +
                    [f"taskset {2**cpus - 1:x} {command} >{name}.{cpus}"
                     for name, command in SCALED.items() for cpus in (1, 4, 8)], cpus=8)


def ask(runs, tmp_path, name, rerun, *options):
    """Returns the answer and the truth. The program's own clock leaves out its start and exit."""
    answer = tool.whatif(runs.save(name, tmp_path), *options)
    truth = answer["elapsed_ns"] - runs.json(f"{name}.json")["elapsed_ns"] + \
        runs.json(f"{name}.{rerun}")["elapsed_ns"]
    print(f"{name} {rerun}: {(answer['predicted_ns'] - truth) / answer['elapsed_ns']:+.1%}")
    assert answer["replayed_ns"] == pytest.approx(answer["elapsed_ns"], rel=REPLAY)
    return answer, truth


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_faster_step(runs, tmp_path, name):
    for change in shapes.changes(PROGRAMS[name][0]):
        answer, truth = ask(runs, tmp_path, name, change, "--faster", change)
        assert answer["low_ns"] <= truth <= answer["high_ns"], change
        assert name == UNKNOWABLE or \
            answer["predicted_ns"] == pytest.approx(truth, abs=CHANGE * answer["elapsed_ns"])


@pytest.mark.parametrize("name", sorted(PROGRAMS.keys() - {UNKNOWABLE, "metronome-asleep"}))
def test_the_first_fix_is_the_best(runs, tmp_path, name):
    """The best for the metronome is its own sleep, which is no step."""
    report = tool.report(runs.save(name, tmp_path))
    left = {step: runs.json(f"{name}.{step}=100")["elapsed_ns"]
            for step in shapes.STEPS[PROGRAMS[name][0]].split()}
    first = report["verdict"]["fixes"][0]["sym"]
    assert left[first] <= min(left.values()) + CHANGE * report["elapsed_ns"]


@pytest.mark.parametrize("cpus", [1, 4, 8])
@pytest.mark.parametrize("name", SCALED)
def test_another_number_of_cpus(tmp_path, name, cpus):
    answer, truth = ask(scaled_runs(), tmp_path, name, cpus, "--cpus", cpus)
    print(f"{answer['predicted_ns'] / truth - 1:+.1%} of the rerun")
    assert answer["predicted_ns"] == pytest.approx(truth, rel=OTHER_CPUS)
