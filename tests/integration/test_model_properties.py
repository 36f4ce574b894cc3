# SPDX-License-Identifier: GPL-2.0-only
"""Seeded random schedules, against a model that simply visits every millisecond."""

import random
from collections import Counter

import pytest
from pytest import approx

from support import naive, synth, tool
from support.profiles import by_sym, levels
from support.synth import MS, US, Run, Schedule


def check_every_stack(path, expected, name_of=lambda node: node["name"]):
    """Shares of wall time are rounded down, and the nanoseconds left over are [unknown]."""
    tree, stacks = tool.report(path, "--tree", "top-down")["tree"], {0: ()}
    for node in tree:
        stacks[node["id"]] = stacks[node["parent"]] + (name_of(node),)
    for metric, times in expected.items():
        found = Counter()
        for node in tree:
            stack = tuple(name for name in stacks[node["id"]] if name != "[truncated]")
            found[stack] += node[f"self_{metric}_ns"]
        slack = US if metric == "wall" else 0
        assert not {stack: (found[stack], times[stack]) for stack in {*found, *times}
                    if abs(found[stack] - times[stack]) > slack}, metric


@pytest.mark.parametrize("seed", range(25))
def test_every_stack_of_a_recording_has_the_naive_models_times(tmp_path, seed):
    rng = random.Random(seed)
    tasks = naive.random_program(rng)
    path = naive.as_schedule(tasks).write(tmp_path / "random.data",
                                          chunk_ns=rng.choice([7, 1000]) * MS)
    check_every_stack(path, naive.profile(tasks))


@pytest.mark.parametrize("switch_records", [True, False])
@pytest.mark.parametrize("seed", range(100, 115))
def test_every_stack_of_replayed_switches_has_the_naive_models_times(tmp_path, seed,
                                                                     switch_records):
    """Without a kernel stack a wait has no class, and without symbols a function has no name."""
    tasks = naive.random_program(random.Random(seed))
    path = tmp_path / "perf.data"
    path.write_bytes(naive.as_perf_data(tasks, switch_records).bytes())
    check_every_stack(path, naive.profile(tasks, class_of=lambda step: "other"),
                      lambda node: node["name"] if node["name"] != "[unknown]" else node["dso"])


def random_plan(rng, unit, **options):
    """Any waker at all, so the path meets waits that contradict each other."""
    plan = Schedule(target=rng.choice(["command", "cgroup"]), **options)
    plan.thread("t1", root=plan.start["target_kind"] == 0)
    for index in range(rng.randrange(8)):
        plan.thread(f"t{index + 2}", rng.choice(plan.threads), at=rng.randrange(50) * unit,
                    fork=rng.random() < 0.3)
    for thread in plan.threads:
        for _ in range(rng.randrange(1, 40)):
            ns, name, luck = rng.randrange(1, 12) * unit, f"f{rng.randrange(6)}", rng.random()
            if luck < 0.5:
                thread.run(ns, ["main", name])
            elif luck < 0.6:
                thread.queue(ns, "preempted")
            else:
                thread.wait(ns, "waiting", rng.choice(synth.CLASSES[:-1]),
                            rng.choice(["timer", *plan.threads]), runnable=rng.randrange(3) * unit)
        thread.exit(killed=rng.random() < 0.2)
    return plan


def brute_force(plan, t0, t1):
    wall, cpu, histogram = Counter(), Counter(), Counter()
    for time in range(t0, t1, MS):
        running = [step.stack[-1] for thread in plan.threads for step in thread.steps
                   if isinstance(step, Run) and step.t0 <= time < step.t1]
        histogram[len(running)] += MS
        for name in running:
            wall[name] += MS / len(running)
            cpu[name] += MS
    return wall, cpu, histogram


@pytest.mark.parametrize("seed", range(40))
def test_times_match_the_brute_force_model(tmp_path, seed):
    rng = random.Random(seed)
    plan = random_plan(rng, MS, threshold=rng.choice([0, 5 * MS]))
    path = plan.write(tmp_path / "random.data", chunk_ns=rng.choice([7, 50, 1000]) * MS)
    t0 = rng.randrange(0, plan.end, 10 * MS)
    for window in ((0, plan.end), (t0, min(plan.end, t0 + 30 * MS))):
        report = tool.report(path, "--sort", "sym,class", "--time", "%dns,%dns" % window)
        wall, cpu, histogram = brute_force(plan, *window)
        code = [row for row in report["rows"] if row["cpu_ns"]]
        assert {row["sym"]: row["cpu_ns"] for row in code} == cpu
        assert {row["sym"]: row["wall_ns"] for row in code} == approx(dict(wall), abs=US)
        assert levels(report) == histogram
    stalls = sum(row["wall_ns"] for row in tool.report(path, "--sort", "sym,class")["rows"]
                 if not row["cpu_ns"])
    assert stalls == approx(brute_force(plan, 0, plan.end)[2][0], abs=US)


@pytest.mark.parametrize("seed", range(40))
def test_everything_adds_up(tmp_path, seed):
    rng = random.Random(seed)
    plan = random_plan(rng, 137 * US, threshold=rng.choice([0, MS]),
                       features=rng.choice([synth.ALL_FEATURES, synth.SWITCHES]))
    path = plan.write(tmp_path / "random.data", chunk_ns=rng.choice([3, 1000]) * MS)
    report = tool.report(path, "--critical-path")
    for metric in ("wall_ns", "critical_ns"):
        assert sum(row[metric] for row in report["rows"]) == report["elapsed_ns"] == plan.end
    assert all(row["wall_ns"] <= row["thread_ns"] for row in report["rows"] if row["thread_ns"]
               and row["sym"] != "[unknown]")
    ends = [0] + [segment["to_ns"] for segment in report["critical_path"]]
    assert [segment["from_ns"] for segment in report["critical_path"]] + [plan.end] == ends
    verdict = report["verdict"]
    assert plan.end == verdict["parallel_ns"] + verdict["serial_ns"] + \
        sum(verdict["waiting_ns"].values()) + verdict["unexplained_ns"]
    threads = {each["tid"]: each for each in report["threads"]}
    for thread in plan.threads:
        found = threads[thread.tid]
        assert found["running_ns"] == sum(step.t1 - step.t0 for step in thread.steps
                                          if isinstance(step, Run))
        assert found["running_ns"] + found["runnable_ns"] + found["blocked_ns"] == \
            found["lifetime_ns"] == thread.now - thread.born


@pytest.mark.parametrize("seed", range(20))
def test_the_path_finds_a_random_chain_among_bystanders(tmp_path, seed):
    rng = random.Random(seed)
    plan, chain = Schedule(), Counter()
    holder = main = plan.thread("main", root=True)
    runners = [main] + [plan.thread("runner", main) for _ in range(4)]
    for leg in range(30):
        runner = main if leg == 29 else rng.choice(runners)
        ns, name = rng.randrange(1, 20) * MS, f"leg{leg}"
        runner.wait_for(holder, "baton")
        if rng.random() < 0.5:
            runner.run(ns, name)
        else:
            runner.wait(ns, name, "io", "interrupt")
        chain[name], holder = ns, runner
    for _ in range(3):
        bystander = plan.thread("bystander", main, at=0)
        while bystander.now < main.now - 20 * MS:
            bystander.run(rng.randrange(1, 9) * MS, "noise").wait(rng.randrange(1, 9) * MS, "noise")
    for thread in plan.threads:
        thread.exit(killed=thread is not main)
    assert by_sym(plan.write(tmp_path / "chain.data"), "critical") == chain
