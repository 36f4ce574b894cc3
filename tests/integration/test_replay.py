# SPDX-License-Identifier: GPL-2.0-only
"""Seeded random programs: what whatif predicts, against a simulator that runs them again."""

import random
import statistics

import pytest
from pytest import approx

from support import mixes, tool
from support.simulator import Machine, Semaphore
from support.synth import MS, Schedule


def random_graph(rng):
    """Steps (thread, name, ns, sleeps, the earlier step that it needs). Every wait blocks."""
    steps, ends, clocks = [], [], [0] * 5
    for index in range(60):
        thread = rng.randrange(5) if index < 55 else 0
        later = [each for each in range(index) if ends[each] > clocks[thread]]
        needs = rng.choice(later) if later and (rng.random() < 0.4 or index >= 55) else None
        if index >= 55 and later:
            needs = max(later, key=ends.__getitem__)
        steps.append((thread, rng.choice("fgh"), rng.randrange(5, 30) * 2 * MS, rng.random() < 0.3,
                      needs))
        clocks[thread] = max(clocks[thread], 0 if needs is None else ends[needs]) + steps[-1][2]
        ends.append(clocks[thread])
    return steps


def longest_path(steps, kept):
    ends, clocks = [], [0] * 5
    for thread, name, ns, _, needs in steps:
        start = max(clocks[thread], 0 if needs is None else ends[needs])
        clocks[thread] = start + ns * kept.get(name, 1)
        ends.append(clocks[thread])
    return clocks[0]


def as_schedule(steps):
    """No stack recurs and no thread is joined, so that nothing is there to be inferred."""
    plan, ends = Schedule(cpus=8), []
    threads = [plan.thread("main", root=True)]
    threads += [plan.thread(name, threads[0], fork=True) for name in "abcd"]
    for index, (number, name, ns, sleeps, needs) in enumerate(steps):
        thread = threads[number]
        if needs is not None:
            thread.wait(ends[needs] - thread.now, f"w{index}", "pipe", threads[steps[needs][0]])
        (thread.wait if sleeps else thread.run)(ns, f"{name};s{index}")
        ends.append(thread.now)
    for thread in threads[1:]:
        thread.wait(threads[0].now - thread.now, "end")
    threads[0].exit()
    return plan


@pytest.mark.parametrize("seed", range(20))
def test_dependencies_that_were_all_seen_give_the_longest_path(tmp_path, seed):
    steps = random_graph(random.Random(seed))
    path = as_schedule(steps).write(tmp_path / "graph.data")
    for kept in ({"f": 1}, {"f": 0}, {"g": 0.5}, {"f": 0.5, "h": 0}):
        changes = [f"{name}={100 - 100 * share}" for name, share in kept.items()]
        assert tool.predict(path, *changes) == longest_path(steps, kept)


def answers(tmp_path, seed, cpus):
    """Yields (answer, truth) for each step at 50% and 100%. Odd seeds go through the wait log."""
    program = mixes.Program(seed)
    options = dict(threshold=MS, quantum=MS // 8, logged=True) if seed % 2 else {}
    path = Machine(cpus, **options).run(program()).write(tmp_path / "mix.data")
    for step in program.steps:
        for percent in (50, 100):
            answer = tool.whatif(path, "--faster", f"{step}={percent}")
            assert answer["replayed_ns"] == approx(answer["elapsed_ns"], rel=0.02)
            yield answer, Machine(cpus, {step: 1 - percent / 100}).run(program()).end


@pytest.mark.parametrize("seed", range(24))
def test_nested_programs_with_enough_cpus(tmp_path, seed):
    for answer, truth in answers(tmp_path, seed, cpus=16):
        assert answer["predicted_ns"] == approx(truth, abs=0.05 * answer["elapsed_ns"])
        assert answer["low_ns"] <= truth <= answer["high_ns"]


def test_nested_programs_on_two_cpus(tmp_path):
    """The simulator lets no woken thread preempt, as Linux may, so single answers can be off."""
    pairs = [pair for seed in range(16) for pair in answers(tmp_path, seed, cpus=2)]
    errors = [abs(answer["predicted_ns"] - truth) / answer["elapsed_ns"] for answer, truth in pairs]
    inside = [answer["low_ns"] <= truth <= answer["high_ns"] for answer, truth in pairs]
    assert statistics.quantiles(errors, n=10)[-1] < 0.05 and statistics.mean(inside) > 0.9


def pool_with_logger():
    """The logger goes back to sleep while the worker that woke it is idle."""
    todo, done, lines = Semaphore(), Semaphore(), Semaphore()

    def serve(rounds, source, step, *results):
        for _ in range(rounds):
            yield "down", source, "idle"
            yield "work", step, 2 * MS
            for result in results:
                yield "up", result

    yield "start", "logger", serve(40, lines, "log")
    for _ in range(2):
        yield "start", "worker", serve(20, todo, "job", done, lines)
    for _ in range(20):
        yield "work", "plan", 20 * MS
        for operation in [("up", todo)] * 2 + [("down", done, "collect")] * 2:
            yield operation
    yield "work", "finish", 10 * MS


def test_an_idle_worker_is_not_tied_to_its_recorded_time(tmp_path):
    path = Machine(8).run(pool_with_logger()).write(tmp_path / "pool.data")
    truth = Machine(8, {"plan": 0.5}).run(pool_with_logger()).end
    assert tool.predict(path, "plan=50") == approx(truth, rel=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_more_cpus(tmp_path, seed):
    program = mixes.Program(seed)
    path = Machine(2).run(program()).write(tmp_path / "mix.data")
    for cpus in (4, 8):
        assert tool.whatif(path, "--cpus", cpus)["predicted_ns"] == \
            approx(Machine(cpus).run(program()).end, rel=0.1)
