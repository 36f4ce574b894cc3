# SPDX-License-Identifier: GPL-2.0-only
"""Generated code has the name that was true when it ran, or says that it has none."""

import os
from pathlib import Path

import pytest

from support import live, tool

COMPILER = tool.workload("compiler")
UNKNOWN, UNSURE = "[unknown]", "[unsure: jit_a or jit_b]"
SOURCES = pytest.mark.parametrize("options", [("--source", "bpf"), ("--source", "events")],
                                  ids=["bpf", "events"])


@pytest.fixture
def data(tmp_path):
    """The recording, whose processes' maps are removed afterwards."""
    path = tmp_path / "data"
    yield path
    for pid in {thread["pid"] for thread in tool.report(path)["threads"]}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def names(data):
    return set(live.callers(data, "in_a")), set(live.callers(data, "in_b"))


@SOURCES
def test_reused_memory(data, options):
    tool.record(data, COMPILER, "reuse:100", options=(*options, "-F", 2000))
    for function in "ab":
        callers = live.callers(data, f"in_{function}", "cpu")
        assert set(callers) <= {f"jit_{function}", UNSURE}
        assert callers[f"jit_{function}"] > callers.get(UNSURE, 0)


def test_reused_memory_and_a_buffered_map(data):
    """The lines arrive in blocks, long after their code has run."""
    tool.record(data, COMPILER, "buffer", "reuse:150")
    assert all(found - {UNKNOWN} == {UNSURE} for found in names(data))


def test_reused_memory_while_the_recorder_is_stopped(data):
    with live.record(data, COMPILER, *"put:a name:a pause reuse:20 pause".split()) as recording:
        recording.paused()
        with recording.stopped():
            recording.resume()
            recording.paused()
        recording.resume()
    assert names(data)[0] == {UNSURE} and names(data)[1] <= {UNSURE, "jit_b"}


@SOURCES
def test_a_map_that_is_written_at_exit(data, options):
    steps = "buffer put:a name:a run:a slot:1 put:b name:b run:b pause"
    with live.record(data, COMPILER, *steps.split(), options=options) as recording:
        recording.wait_for(f"{UNKNOWN};in_b")
        recording.resume()
    assert names(data) == ({"jit_a"}, {"jit_b"})


def test_a_map_at_exit_does_not_name_what_was_there_before(data):
    steps = "put:a run:a pause put:b pause run:b pause name:b"
    with live.record(data, COMPILER, *steps.split()) as recording:
        recording.wait_for("in_a")
        recording.resume()
        recording.paused()
        recording.paused()
        recording.wait_for_checkpoints(2)
        recording.resume()
        recording.wait_for("in_b")
        recording.resume()
    assert names(data) == ({UNKNOWN}, {"jit_b"})


def test_a_map_at_exit_in_a_container(data):
    """Its /tmp is gone by the time that we hear of the exit."""
    inside = "mount -t tmpfs none /tmp; exec /proc/self/fd/3 put:a run:a pause name:a"
    with live.record(data, "sh", "-c", f"exec unshare -mpf sh -ec '{inside}' 3<{COMPILER}") as run:
        run.wait_for("in_a")
        run.resume()
    assert set(live.callers(data, "in_a")) == {"jit_a"}


@SOURCES
@pytest.mark.parametrize("steps", [
    pytest.param("put:a name:a fork run:a slot:1 put:b name:b run:b exit", id="and its own"),
    pytest.param("put:a name:a fork fork run:a put:b name:b run:b exit", id="grandchild"),
    pytest.param("buffer put:a name:a slot:1 put:b name:b fork run:b slot:0 run:a exit",
                 id="written at exit"),
])
def test_a_child_inherits_names(data, steps, options):
    tool.record(data, COMPILER, *steps.split(), options=options)
    assert names(data) == ({"jit_a"}, {"jit_b"})


def test_a_child_does_not_get_the_name_of_its_parents_later_code(data):
    steps = "fork put:a run:a pause exit put:b name:b run:b"
    with live.record(data, COMPILER, *steps.split()) as recording:
        recording.wait_for("in_a")
        recording.resume()
    assert names(data) == ({UNKNOWN}, {"jit_b"})


def test_attaching_to_a_child(data):
    with live.attach(data, COMPILER, *"put:a name:a fork pause run:a pause exit".split()) as run:
        run.resume()
        run.wait_for("in_a")
        run.resume()
    Path(f"/tmp/perf-{run.target.pid}.map").unlink()
    assert set(live.callers(data, "in_a")) == {"jit_a"}


@SOURCES
def test_a_map_from_before_an_exec(data, options):
    """The new program appends to it."""
    steps = "put:a name:a run:a pause exec put:b run:b slot:1 put:a name:a run:a"
    with live.record(data, COMPILER, *steps.split(), options=options) as recording:
        recording.wait_for("jit_a;in_a")
        recording.resume()
    assert names(data) == ({"jit_a"}, {UNKNOWN})


@pytest.mark.parametrize("start", [live.record, live.attach])
def test_a_map_of_an_earlier_process(data, start):
    with start(data, COMPILER, *"pause put:b run:b".split()) as recording:
        pid = recording.paused() if start is live.record else recording.target.pid
        left = Path(f"/tmp/perf-{pid}.left")
        left.write_text("10000000 40 jit_a\n")
        os.utime(left, (1e9, 1e9))
        left.rename(left.with_suffix(".map"))
        recording.resume()
    assert set(live.callers(data, "in_b")) == {UNKNOWN}
