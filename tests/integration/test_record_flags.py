# SPDX-License-Identifier: GPL-2.0-only
"""perf record's flags. Those that reach other processes are in tests/vm/test_record_cpus.py."""

import json
import resource
import subprocess
import time
from pathlib import Path

import pytest

from support import tool

both = pytest.mark.parametrize("source", ["bpf", "events"])
EXTENT = 2 << 20  # as in toucher.c


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(source, *args):
    return tool.run("record", "--source", source, *args)


def samples():
    return [event for event in tool.script("parprof.data") if "class" not in event]


@both
@pytest.mark.parametrize("options, kernel", [(["-e", "cycles:uppp"], False),
                                             (["--all-kernel"], True)])
def test_only_user_or_only_kernel_code(source, options, kernel):
    script = f"{tool.workload('situations')} work 60; dd if=/dev/urandom of=/dev/null count=40000"
    record(source, *options, "sh", "-c", script)
    leaves = [event["stack"][0]["kernel"] for event in samples() if event["stack"]]
    # A counter's interrupt can come just after the thread has crossed over.
    assert leaves.count(kernel) > 0.95 * len(leaves)
    assert any("kernel code" in text for text in tool.report("parprof.data")["warnings"])


@pytest.mark.parametrize("source, options", [("events", ["-e", "page-faults", "-c", "1000"]),
                                             ("bpf", ["-e", "page-faults/period=1000/u"])])
def test_a_fixed_period_with_addresses(source, options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    truth = json.loads(record(source, *options, "-d", tool.workload("toucher")).stdout)
    faults = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before
    taken = samples()
    assert {event["period"] for event in taken} == {1000}
    assert len(taken) < faults / 100
    extents = {(event["stack"][0]["sym"], (event["values"]["addr"] - truth["start"]) // EXTENT)
               for event in taken if event["stack"][0]["sym"].endswith("_extent")}
    assert extents and extents <= {("in_fast_extent", 0), ("in_slow_extent", 2)}


def test_the_highest_frequency_is_the_kernels():
    limit = Path("/proc/sys/kernel/perf_event_max_sample_rate")
    before = int(limit.read_text())
    record("events", "-F", "max", "-e", "cpu-clock", "--call-graph", "none",
           tool.workload("situations"), "work", 20)
    [period] = {event["period"] for event in samples()}
    assert 10**9 // min(before, 100_000) <= period <= 10**9 // min(int(limit.read_text()), 100_000)


@both
def test_a_delay_skips_the_start_but_none_of_the_descendants(source):
    """They wait until the recording has its name, so they are older than the measurement."""
    Path("job").write_text(f"""
        until [ -e parprof.data ]; do sleep 0.05; done
        cp {tool.workload("situations")} $1; ./$1 work 30; : >$1.done""")
    script = """(sh job orphan &); sh job child &
        wait; until [ -e orphan.done ]; do sleep 0.05; done"""
    record(source, "-D", 300, "sh", "-c", script, "hunter2")
    report = tool.report("parprof.data")
    assert {"orphan", "child"} <= {thread["comm"] for thread in report["threads"]}
    assert tool.time_under(tool.folded("parprof.data"), "orphan", "worker")
    assert b"hunter2" not in tool.contents("parprof.data")


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_delay_leaves_out_that_much_of_the_run(command):
    before = time.monotonic_ns()
    tool.run(command, *["--json"] * (command == "stat"), "-o", "out", "-D", 600, "sleep", 1.5)
    whole = time.monotonic_ns() - before
    result = tool.report("out") if command == "record" else json.loads(Path("out").read_text())
    assert 0 < result["elapsed_ns"] < whole - 600e6


def test_a_range_ends_the_recording_and_not_the_command():
    done = record("events", "-D", "50-600", "sh", "-c",
                  f"until {tool.PARPROF} report --json | grep -q '\"complete\": *true'; do"
                  " sleep 0.1; done 2>/dev/null")
    assert "-D ended" in done.stderr and tool.report("parprof.data")["command_ran_on"]


def test_a_run_that_is_shorter_than_the_delay():
    Path("parprof.data").write_text("precious")
    done = tool.run("record", "-D", "10min", "sh", "-c", "exit 3", status=3)
    assert "nothing was measured" in done.stderr
    assert Path("parprof.data").read_text() == "precious"


def test_pids_as_an_unquoted_pgrep_gives_them():
    sleepers = [subprocess.Popen(["sleep", "600"]) for _ in range(3)]
    pids = [sleeper.pid for sleeper in sleepers]
    try:
        record("events", "-p", *pids, "-gTPsNB", "-m", "8", "--sample-cpu", "sleep", "0.1")
        counts = json.loads(tool.run("stat", "-p", *pids, "--json", "--", "true").stdout)
        update = json.loads(tool.run("top", "-p", *pids, "--no-system", "--json", "-n1",
                                     "-d10ms").stdout)
    finally:
        for sleeper in sleepers:
            sleeper.kill()
            sleeper.wait()
    assert {thread["pid"] for thread in tool.report("parprof.data")["threads"]} == {*pids}
    assert counts["target"] == update["targets"][0]["target"] == ",".join(map(str, pids))
