# SPDX-License-Identifier: GPL-2.0-only
"""The kernel's records know nothing of a time namespace, so the tool's clock must not either."""

import json
import subprocess
import time

import pytest

from support import tool


def in_namespace(offset, *argv):
    """Returns the output, and how long it took by the clock outside."""
    start = time.monotonic_ns()
    done = subprocess.run(["unshare", "--time", "--fork", f"--monotonic={offset}",
                           f"--boottime={offset}", tool.PARPROF, *argv],
                          check=True, stdout=subprocess.PIPE)
    return done.stdout, time.monotonic_ns() - start


@pytest.mark.parametrize("offset", [100000, -10])
@pytest.mark.parametrize("source", ["bpf", "events"])
def test_a_recording_lasts_as_long_as_outside(source, offset, tmp_path):
    _, took = in_namespace(offset, "record", "--source", source, "-o", tmp_path / "data", "--",
                           "sleep", "0.7")
    report = tool.report(tmp_path / "data")
    assert 0.7e9 <= report["elapsed_ns"] <= took
    assert sum(row["wall_ns"] for row in report["parallelism"]) == pytest.approx(
        report["elapsed_ns"], rel=0.01)
    assert tool.time_under(tool.folded(tmp_path / "data"), "[wait:sleep]") > 0.69e9


def test_stat_of_a_running_process():
    with subprocess.Popen(["sleep", "600"]) as sleeper:
        try:
            output, took = in_namespace(100000, "stat", "--json", "--source", "bpf", "-p",
                                        str(sleeper.pid), "--", "sleep", "0.2")
        finally:
            sleeper.kill()
    counts = json.loads(output)
    assert 0.1e9 <= counts["stall_ns"] <= counts["elapsed_ns"] <= took
