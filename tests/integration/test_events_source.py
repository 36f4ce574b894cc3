# SPDX-License-Identifier: GPL-2.0-only
"""The events source on this machine. tests/vm/test_events_source.py has what needs a guest."""

import json
import os
import subprocess

import pytest

from support import agreement, tool

EVENTS = ("--source", "events")


def test_bpf_and_events_agree(tmp_path):
    sources = ("bpf", "events")
    # A turn of 3 ms. One of 2 ms, the mean sampling period, can miss many samples in a row.
    script = agreement.script(sources, 400, 120, 499, tool.PARPROF, tool.workload("medley"))
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, timeout=300)
    agreement.check({source: tmp_path / f"{source}.data" for source in sources},
                    json.loads((tmp_path / "truth.json").read_text()))


@pytest.mark.parametrize("call_graph", ["dwarf", "fp", "none"])
def test_waits_have_classes_and_with_dwarf_their_callers(tmp_path, call_graph):
    path = tmp_path / "parprof.data"
    truth = json.loads(tool.record(path, tool.workload("medley"), 100,
                                   options=(*EVENTS, "--call-graph", call_graph)))
    wall = tool.folded(path)
    assert tool.time_under(wall, "[wait:sleep]") >= 95_000_000
    assert tool.time_under(wall, "serial") > 0
    assert bool(tool.time_under(wall, "main", "serial")) == (call_graph != "none")
    if call_graph == "dwarf":
        assert tool.time_under(wall, "main", "rest") == pytest.approx(truth["rest"], rel=0.05)


def test_the_file_does_not_grow_with_the_switch_rate(tmp_path):
    path = tmp_path / "parprof.data"
    tool.record(path, tool.workload("pingpong"), 100_000, options=EVENTS)
    report = tool.report(path)
    waits = [event for event in tool.script(path) if event["event"] == "offcpu-time"]
    assert len(waits) <= 2 * report["elapsed_ns"] / 1e6  # each process, once a millisecond
    assert path.stat().st_size < 20_000 + 60_000 * report["elapsed_ns"] / 1e9
    stacks = tool.folded(path, "thread")
    assert tool.time_under(stacks, "bounce", "[wait:pipe]") > 0


def test_a_long_wait_keeps_its_stack_in_a_flood_of_switches(tmp_path):
    """The stopped recorder's buffer of stacks is full by the time that sleep blocks."""
    path = tmp_path / "parprof.data"
    command = (f"kill -STOP $PPID; {tool.workload('pingpong')} 1000; sleep 3 &"
               " until grep -q '(sleep) S' /proc/$!/stat; do :; done; kill -CONT $PPID; wait")
    tool.record(path, "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", command,
                options=EVENTS)
    assert tool.time_under(tool.folded(path, "thread"), "sleep", "[wait:sleep]") >= 2.9e9
    assert any("stacks were dropped" in text for text in tool.report(path)["warnings"])


def test_records_that_are_lost_while_the_recorder_is_stopped_are_counted(tmp_path):
    path = tmp_path / "parprof.data"
    command = f"kill -STOP $PPID; {tool.workload('pingpong')} 60000; kill -CONT $PPID"
    tool.record(path, "sh", "-c", command, options=EVENTS)
    report = tool.report(path)
    assert report["lost"] > 50_000
    assert any("lost" in warning for warning in report["warnings"])
    assert sum(entry["wall_ns"] for entry in report["parallelism"]) == report["elapsed_ns"]
