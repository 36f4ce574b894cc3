# SPDX-License-Identifier: GPL-2.0-only
"""Lets several sources record the very same run, so that noise cannot come between them."""

import itertools

import pytest

from support import tool

TOLERANCE = 0.02


def script(sources, naps, hz, parprof="parprof", medley="medley"):
    """Leaves SOURCE.data and truth.json in the working directory.

    Each recorder's command is the next recorder, and the last command lets the workload go.
    """
    recorders = " ".join(f"{parprof} record --source {source} -F {hz} -o {source}.data -p $! --"
                         for source in sources)
    return f"""mkfifo gate
        {medley} 400 {naps} gate &
        trap "kill $! 2>/dev/null || :" EXIT
        until grep -q '(medley) S' /proc/$!/stat; do sleep 0.01; done
        {recorders} cat gate >truth.json
        wait $!"""


def shares(path, truth):
    """On-CPU shares by function; and the levels and the stall, as shares of the workload's run."""
    report, cpu, wall = tool.report(path), tool.folded(path, "cpu"), tool.folded(path)
    assert report["complete"] and not report["lost"]
    found = {name: tool.time_under(cpu, name) / tool.time_under(cpu) for name in truth["cpu"]}
    levels = {entry["level"]: entry["wall_ns"] for entry in report["parallelism"]}
    found.update({f"level {level}": levels.get(level, 0) / truth["elapsed"] for level in (1, 2, 3)})
    # Each recording also holds a stall of its own length, until the other recorders had started.
    stalls = [(frames, ns) for frames, ns in wall if frames[-1].startswith("[wait:")]
    before = tool.time_under(stalls, "await_reader")
    found["stall"] = (tool.time_under(stalls) - before) / truth["elapsed"]
    found["rest"] = tool.time_under(stalls, "rest") / truth["elapsed"]
    return found


def check(paths, truth):
    found = {source: shares(path, truth) for source, path in paths.items()}
    for source, values in found.items():
        print(source, {name: round(100 * value, 2) for name, value in values.items()})
        assert values["rest"] == pytest.approx(truth["rest"] / truth["elapsed"], abs=TOLERANCE)
    for one, other in itertools.combinations(found, 2):
        assert found[one] == pytest.approx(found[other], abs=TOLERANCE), (one, other)
