# SPDX-License-Identifier: GPL-2.0-only
"""parprof diff, on synthetic recordings."""

import json
import random

import pytest
from pytest import approx

from support import tool
from support.synth import MS, Schedule


def write(path, steps, comm="main", **options):
    plan = Schedule(**options)
    main = plan.thread(comm, root=True)
    for ms, stack in steps:
        (main.queue if stack == "queue" else main.run)(ms * MS, stack)
    main.exit()
    return plan.write(path)


@pytest.fixture
def pair(tmp_path):
    return lambda before, after: (write(tmp_path / "a", before), write(tmp_path / "b", after, "v2"))


def diff(*arguments, status=0):
    return json.loads(tool.run("diff", "--json", *arguments, status=status).stdout)


def flagged(result, table="functions"):
    return {";".join(each["path"]): each["points"] for each in result[table] if each["significant"]}


def test_a_shift_between_callers_of_one_helper_shows_in_the_paths(pair):
    files = pair([(500, "main;a;burn"), (500, "main;b;burn")],
                 [(540, "main;a;burn"), (460, "main;b;burn")])
    result = diff(*files)
    assert flagged(result) == {}
    assert flagged(result, "paths") == {"main;a": 4, "main;a;burn": 4,
                                        "main;b": -4, "main;b;burn": -4}
    lines = [line for line in tool.run("diff", *files).stdout.splitlines() if " changed  " in line]
    assert [(line.split()[0], line.split("changed  ")[1]) for line in lines] == [
        ("+4.00", "burn < a < main"), ("-4.00", "burn < b < main")]


def test_names_match_across_builds_and_kernels(pair):
    result = diff(*pair(
        [(100, "_start;main;parse.isra.0@/old/app"), (100, "_start;main;copy.part.3_[k]"),
         (100, "_start;main;tiny@/old/app")],
        [(100, "_start;__libc_start_main;main@/new/app2;parse.constprop.1@/new/app2"),
         (100, "main;copy_[k]"), (100, "main;tiny@/new/app2")]))
    for table in ("functions", "paths"):
        assert {each["delta_ns"] for each in result[table]} == {0}
    assert {each["sym"] for each in result["functions"]} == {"parse", "copy", "tiny"}


def shuffled(seed, share, count):
    rng = random.Random(seed)
    return [(1, "main;a" if rng.random() < share else "main;b") for _ in range(count)]


def test_the_noise_of_quickly_alternating_code_is_binomial(pair):
    results = [diff(*pair(shuffled(2 * seed, 0.5, 400), shuffled(2 * seed + 1, 0.5, 400)))
               for seed in range(10)]
    assert max(abs(result["functions"][0]["points"]) for result in results) > 4
    for result in results:
        assert result["functions"][0]["noise_ns"] == approx(3 * (2 * 400 / 4) ** 0.5 * MS, rel=0.1)
        assert flagged(result) == flagged(result, "paths") == {}
    result = diff(*pair(shuffled(1, 0.5, 10000), shuffled(2, 0.54, 10000)))
    assert flagged(result) == approx({"a": 4, "b": -4}, abs=1.5)


def test_a_slower_or_busier_machine_changes_no_function(pair):
    result = diff(*pair([(500, "a"), (500, "b")], [(550, "a"), (900, "queue"), (550, "b")]))
    assert [each["kind"] for each in result["functions"]] == ["scaled", "scaled"]
    assert (result["points"], result["after"]["queued_ns"]) == (10, 900 * MS)


def test_interrupts_count_as_the_code_that_they_interrupted(pair):
    result = diff(*pair([(500, "a")], [(400, "a"), (100, "a;asm_common_interrupt_[k];net_rx_[k]")]))
    assert [(each["sym"], each["delta_ns"]) for each in result["functions"]] == [("a", 0)]


def test_a_function_that_grows_does_not_flag_the_others(pair):
    assert flagged(diff(*pair([(500, "a"), (500, "b")], [(600, "a"), (500, "b")]))) == {"a": 10}
    assert flagged(diff(*pair([(500, "a")], [(1000, "a")]))) == {"a": 100}


def test_lost_parallelism(tmp_path):
    def threads(name, count):
        plan = Schedule()
        for index in range(count):
            plan.thread("main", root=not index).run(400 * MS // count, "job").exit()
        return plan.write(tmp_path / name)

    files = threads("a", 4), threads("b", 1)
    [job] = diff(*files)["functions"]
    assert (job["before"]["parallelism"], job["after"]["parallelism"], job["points"]) == (4, 1, 300)
    assert flagged(diff("--metric", "cpu", *files)) == {}


def test_the_gate(pair):
    before, after = pair([(500, "a"), (500, "b")], [(540, "a"), (460, "b")])
    assert diff("--fail-above", "3", before, after, status=1)["failed"]
    assert "a grew by 4.0%" in tool.run("diff", "--fail-above=3%", before, after, status=1).stderr
    assert not diff("--fail-above", "5", before, after)["failed"]
    before, after = pair([(500, "a"), (500, "b")], [(530, "a"), (530, "b")])
    assert "the total grew by 6.0%" in \
        tool.run("diff", "--fail-above=5", before, after, status=1).stderr
    assert not diff("--fail-above", "0", after, before)["failed"]


def test_the_gate_refuses_an_incomplete_recording(pair):
    before, after = pair([(1500, "a")], [(1900, "a")])
    after.write_bytes(after.read_bytes()[:-1])
    assert "incomplete" in tool.run("diff", "--fail-above=5", before, after, status=1).stderr
    assert not diff(before, after)["after"]["complete"]


def test_operands(tmp_path):
    write(tmp_path / "parprof.data.old", [(100, "a")])
    write(tmp_path / "parprof.data", [(150, "a")])
    assert "+50.0%" in tool.run("diff", cwd=tmp_path).stdout
    assert "two recordings" in tool.run("diff", "a", "b", "c", status=2).stderr
    assert "cannot read absent" in tool.run("diff", "absent", cwd=tmp_path, status=1).stderr
