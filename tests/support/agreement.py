# SPDX-License-Identifier: GPL-2.0-only
"""Lets several sources record the very same run, so that noise cannot come between them."""

import itertools

import pytest

from support import tool

TOLERANCE = 0.02


def script(sources, ms, naps, hz, parprof="parprof", medley="medley"):
    """Leaves SOURCE.data and truth.json in the working directory.

    Each recorder's command is the next recorder, and the last command lets the workload go.
    """
    recorders = " ".join(f"{parprof} record --source {source} -F {hz} -o {source}.data -p $! --"
                         for source in sources)
    return f"""mkfifo gate
        {medley} {ms} {naps} gate &
        trap "kill $! 2>/dev/null || :" EXIT
        until grep -q '(medley) S' /proc/$!/stat; do sleep 0.01; done
        {recorders} cat gate >truth.json
        wait $!"""


def window(path, truth):
    """The workload's own run. Recordings differ in how long they waited for it to begin."""
    first = next(event for event in tool.script(path) if event["event"] == "offcpu-time")
    assert "await_reader" in [frame["sym"] for frame in first["stack"]]
    start = truth["start"] - (first["time_ns"] - first["period"])
    return f"{start}ns,{start + truth['elapsed']}ns"


def shares(path, truth):
    """On-CPU shares by function; and the histogram and the sleep, as shares of the run."""
    report = tool.report(path, "--time", window(path, truth), "--children", "--sort", "sym")
    assert report["complete"] and not report["lost"]
    rows = {row["sym"]: row for row in report["rows"]}
    running = sum(thread["running_ns"] for thread in report["threads"])
    found = {name: rows[name]["children_cpu_ns"] / running for name in truth["cpu"]}
    levels = {entry["level"]: entry["wall_ns"] for entry in report["parallelism"]}
    found.update({f"level {level}": levels.get(level, 0) / truth["elapsed"] for level in range(4)})
    found["rest"] = rows["rest"]["children_wall_ns"] / truth["elapsed"]
    return found


def check(paths, truth):
    found = {source: shares(path, truth) for source, path in paths.items()}
    for source, values in found.items():
        print(source, {name: round(100 * value, 2) for name, value in values.items()})
        assert values["rest"] == pytest.approx(truth["rest"] / truth["elapsed"], abs=TOLERANCE)
    for one, other in itertools.combinations(found, 2):
        assert found[one] == pytest.approx(found[other], abs=TOLERANCE), (one, other)
