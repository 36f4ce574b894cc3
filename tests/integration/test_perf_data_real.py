# SPDX-License-Identifier: GPL-2.0-only
"""Reading what a real perf writes, against that perf and the workload's own clocks.

PARPROF_TEST_PERF names another perf than the one on the PATH. PARPROF_TEST_PERF_DATA names a folder
of further files, whose INDEX.tsv has a column "file" and one that begins with "sample records".
"""

import collections
import csv
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import tool

PERF = os.environ.get("PARPROF_TEST_PERF", "perf")
MEDLEY = tool.workload("medley")
FUNCTIONS = ("serial", "parallel", "stutter")


def perf(*args, **kwargs):
    kwargs.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([PERF, *map(str, args)], stderr=subprocess.PIPE, text=True, **kwargs)
    assert done.returncode == 0, done.stderr
    return done.stdout


def record(path, *options, ms=100):
    return json.loads(perf("record", "-o", path, "--no-buildid-cache", "--no-bpf-event", *options,
                           "--", MEDLEY, ms))


def count_samples(path):
    return int(re.search(r"SAMPLE events: +(\d+)", perf("report", "-i", path, "--stats"))[1])


def periods_by_symbol(path):
    totals = collections.Counter()
    for line in perf("script", "-i", path, "-G", "-F", "period,ip,sym").splitlines():
        period, _, symbol = line.split(maxsplit=2)
        totals[symbol] += int(period)
    return totals


@pytest.mark.parametrize("options", [
    "-e cpu-clock:u", "-e task-clock:u -c 300000 -z", "-e cpu-clock:u --per-thread --no-timestamp",
    "-e cpu-clock:u -g -R -d -W --sample-cpu --buildid-mmap --all-cgroups",
    "-e cpu-clock:u --no-buildid", "-e cpu-clock:u --overwrite"])
def test_cpu_time_is_that_of_perf(tmp_path, options):
    path = tmp_path / "perf.data"
    record(path, *options.split(), ms=40)
    report, theirs = tool.report(path), periods_by_symbol(path)
    assert report["complete"] and report["samples"] == count_samples(path)
    for symbol in FUNCTIONS:
        ours = sum(row["cpu_ns"] for row in report["rows"] if row["sym"] == symbol)
        assert ours == theirs[symbol] > 0


@pytest.mark.parametrize("options", ["--call-graph fp", "--call-graph dwarf -z -m 8M"])
def test_switches_and_stacks_match_the_workloads_clocks(tmp_path, options):
    path = tmp_path / "perf.data"
    truth = record(path, "-e", "cpu-clock", "-F", 999, "--switch-events", *options.split(), ms=200)
    report, cpu = tool.report(path), tool.folded(path, "cpu")
    # Frame pointers skip the caller of a libc function, so some samples are under none of these.
    named = sum(tool.time_under(cpu, name) for name in FUNCTIONS)
    assert named > 0.8 * tool.time_under(cpu)
    for name, ns in truth["cpu"].items():
        assert tool.time_under(cpu, name) / named == pytest.approx(
            ns / sum(truth["cpu"].values()), abs=0.03)
    assert tool.time_under(cpu, "main", "serial") > 0.9 * tool.time_under(cpu, "serial")
    assert sum(entry["wall_ns"] for entry in report["parallelism"]) == report["elapsed_ns"]
    assert report["elapsed_ns"] >= truth["elapsed"]
    assert report["parallelism"][0]["wall_ns"] >= 0.99 * truth["rest"]
    assert not any(entry["wall_ns"] for entry in report["parallelism"] if entry["level"] > 2)


def test_a_sample_at_each_switch_gives_waits_their_stacks(tmp_path):
    path = tmp_path / "perf.data"
    truth = record(path, "-e", "cpu-clock/freq=499/,context-switches/period=1/", "--switch-events",
                   "--call-graph", "dwarf", "-m", "16M")
    wall = tool.folded(path)
    assert tool.time_under(wall, "main", "rest") == pytest.approx(truth["rest"], rel=0.05)
    assert tool.time_under(wall, "rest", "[wait:sleep]") >= 95_000_000


def test_pipe_mode_and_a_cut_in_it(tmp_path):
    path = tmp_path / "perf.data"
    with path.open("wb") as out:
        perf("record", "-o", "-", "--no-bpf-event", "-e", "{cpu-clock,page-faults}:Su", "--",
             MEDLEY, 40, stdout=out)
    whole = tool.report(path)
    assert whole["complete"] and whole["samples"] == count_samples(path)
    assert "serial" in [row["sym"] for row in whole["rows"]]
    assert all(any(name.startswith("page-faults") for name in event["values"])
               for event in tool.script(path))
    path.write_bytes(path.read_bytes()[:-5001])
    cut = tool.report(path)
    assert not cut["complete"] and 0 < cut["samples"] < whole["samples"]


@pytest.mark.parametrize("command, feature", [
    ("stat record -e task-clock", "perf stat"), ("record --threads -e cpu-clock", "--threads")])
def test_refusals(tmp_path, command, feature):
    perf(*command.split(), "-o", tmp_path / "perf.data", "true")
    assert feature in tool.run("report", "-i", tmp_path / "perf.data", status=1).stderr


def further_files():
    folder = Path(os.environ["PARPROF_TEST_PERF_DATA"])
    with open(folder / "INDEX.tsv", newline="") as index:
        for row in csv.DictReader(index, delimiter="\t"):
            (count,) = [value for key, value in row.items() if key.startswith("sample records")]
            yield pytest.param(folder / row["file"], int(count), id=row["file"])


if "PARPROF_TEST_PERF_DATA" in os.environ:
    @pytest.mark.parametrize("path, samples", list(further_files()))
    def test_further_file(path, samples):
        report = tool.report(path)
        assert (report["complete"], report["samples"]) == (True, samples)
        assert any(row["cpu_ns"] for row in report["rows"])


if "PARPROF_TEST_PERF" in os.environ and "--latency" in subprocess.run(
        [PERF, "record", "-h"], capture_output=True, text=True).stderr:
    def test_busy_time_splits_as_in_perf_report_latency(tmp_path):
        path = tmp_path / "perf.data"
        record(path, "--latency", ms=1000)
        out = perf("report", "-i", path, "--latency", "--stdio", "-q", "-F", "latency,sym")
        theirs = {name: float(share) for share, name in re.findall(r"([\d.]+)% +\[.\] (\S+)", out)}
        busy = collections.Counter()
        for frames, ns in tool.folded(path):
            if not frames[-1].startswith("[wait:"):
                busy[frames[-1]] += ns
        for name in FUNCTIONS:
            ours = 100 * busy[name] / busy.total()
            print(f"{name}: parprof {ours:.2f}%, perf {theirs[name]:.2f}%")
            assert ours == pytest.approx(theirs[name], abs=1)
