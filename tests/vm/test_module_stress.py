# SPDX-License-Identifier: GPL-2.0-only
"""The module under real concurrency and at scale, and what it costs."""
import json

import pytest

from support import guest

# Some loads are used, and unloaded while a context may still be waiting to be freed.
CYCLES = """
echo 1 >/sys/kernel/rcu_expedited
for round in 1 2 3 4; do module_lab on_exec; module_lab reload 25; done
"""


def torture(rounds):
    return f"module_lab torture {rounds}; module_lab nothing_left; cat /sys/module/parprof/refcnt"


def assert_survived(result, rounds):
    assert result.status == 0, result.stderr
    summary, references = result.stdout.splitlines()
    assert int(summary.split()[0]) > 16 * rounds
    assert references == "0"


def test_torture_and_reloading_under_sanitizers_leak_nothing():
    results = guest.run_each({"torture": torture(3), "cycles": CYCLES}, kernel="debug",
                             parallel=True, leaks=True, workloads=["module_lab"])
    assert_survived(results["torture"], 3)
    assert results["cycles"].status == 0, results["cycles"].stderr


@pytest.mark.parametrize("kernel", ["6.1", "latest", "rt"])
def test_torture(kernel):
    assert_survived(guest.run(torture(3), kernel=kernel, cpus=4, parallel=True,
                              workloads=["module_lab"]), 3)


def test_64_cpus():
    assert guest.run("module_lab all_cpus", cpus=64, workloads=["module_lab"]).stdout == "64\n"


def test_10000_threads():
    script = "ulimit -u 30000; module_lab many_threads 10000; module_lab nothing_left"
    assert guest.run(script, workloads=["module_lab"]).stderr == ""


@pytest.fixture(scope="module")
def added_instructions():
    """For each switch of a ping-pong. They are counted, not timed, and so they repeat."""
    result = guest.run("module_lab cost", icount=True, no_module=True, workloads=["module_lab"])
    cost = json.loads(result.stdout)
    return {name: value - cost["unloaded"] for name, value in cost.items()}


@pytest.mark.parametrize("state", ["unused", "unused_again"])
def test_unused_module_adds_nothing_to_a_switch(added_instructions, state):
    assert abs(added_instructions[state]) < 10 < added_instructions["outside"]


@pytest.mark.parametrize("case", ["inside", "across", "outside", "cgroup", "outside_cgroup",
                                  "system"])
def test_counters_add_at_most_250_instructions(added_instructions, case):
    assert 0 < added_instructions[case] <= 250
