# SPDX-License-Identifier: GPL-2.0-only
"""Code that moves, and mappings that nobody reported."""

import resource

import pytest

from support import live, stacks, tool

REMAPPER = tool.workload("remapper")
UNKNOWN = "[unknown]"
BPF, EVENTS = ("--source", "bpf"), ("--source", "events")
SOURCES = pytest.mark.parametrize("options", [BPF, EVENTS], ids=["bpf", "events"])
# More than any buffer holds.
STORM = "storm:40000"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """The steps that load two libraries of one size, each with a function of its own name."""
    directory = tmp_path_factory.mktemp("libraries")
    return {name: "load:%s" % stacks.build(directory / f"{name}.so", "-shared", "-fPIC",
                                           source=f"void {name}(void (*f)(void)) {{ f(); }}")
            for name in ("first", "later")}


@pytest.mark.parametrize("start, options, steps", [
    (live.record, BPF, "mmap query rest impostor mmap query pause"),
    (live.record, EVENTS, "mremap query rest impostor mremap query pause"),
    (live.record, BPF, "query rest impostor mremap query pause"),
    (live.record, EVENTS, "all memfd query rest impostor memfd query pause"),
    (live.attach, EVENTS, "mmap pause query rest impostor mmap query pause"),
    (live.attach, BPF, "all mremap pause query rest impostor mremap query pause"),
])
def test_moved_code_keeps_its_names_and_other_code_does_not_get_them(data, start, options, steps):
    check_moved_code(data, start, options, REMAPPER, steps)


@pytest.mark.parametrize("start, steps", [
    (live.record, "all memfd query rest impostor memfd query pause"),
    (live.attach, "all mremap pause query rest impostor memfd query pause"),
])
def test_moved_code_that_starts_with_the_files_headers(data, start, steps):
    """The copy then looks like an ELF file, and only the data's mapping tells whose it is."""
    source = (tool.ROOT / "tests/workloads/remapper.c").read_text()
    program = stacks.build(data.with_name("program"), "-O1", "-D_GNU_SOURCE",
                           "-znoseparate-code", f"-I{tool.ROOT}/tests/workloads", source=source)
    check_moved_code(data, start, BPF, program, steps)


def check_moved_code(data, start, options, program, steps):
    with start(data, program, *steps.split(), options=options) as recording:
        if start is live.attach:
            recording.resume()
        for callee in ("at_rest", "in_impostor"):
            recording.wait_for(callee)
            recording.resume()
    assert any(";main;take_steps;run_query;in_query;" in path
               for path in stacks.sleeps(tool.folded(data, "thread")))
    assert set(live.callers(data, "in_query")) == {"run_query"}
    assert set(live.callers(data, "in_impostor")) == {UNKNOWN}


@SOURCES
def test_mappings_that_a_stopped_recorder_lost(data, libraries, options):
    steps = [libraries["first"], "pause", STORM, libraries["later"], "pause", "call:later", "pause"]
    with live.record(data, REMAPPER, *steps, options=options) as recording:
        recording.paused()
        with recording.stopped():
            recording.resume()
            recording.paused()
        recording.wait_for_checkpoints(2)
        recording.resume()
        recording.wait_for("in_library")
        recording.resume()
    assert set(live.callers(data, "in_library")) == {"later"}
    assert tool.report(data)["lost"] > 0


@SOURCES
def test_a_lost_mapping_of_a_process_that_is_gone_lends_no_name(data, libraries, options):
    steps = [libraries["first"], "pause", STORM, libraries["later"], "call:later"]
    with live.record(data, "sh", "-c", '"$@"; echo 0', "sh", REMAPPER, *steps,
                     options=options) as recording:
        recording.paused()
        with recording.stopped():
            recording.resume()
            recording.paused()
    assert not tool.time_under(tool.folded(data, "thread"), "first")
    assert tool.report(data)["lost"] > 0


@pytest.mark.parametrize("threads, files", [(1100, None), (200, 128)])
def test_a_mapping_by_the_last_of_many_threads(data, libraries, threads, files):
    """With few descriptors, perf's events cannot watch it, and /proc has to tell."""
    def limit():
        if files:
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))

    steps = [f"threads:{threads}", libraries["first"], "pause", libraries["later"], "call:later",
             "pause"]
    with live.attach(data, REMAPPER, *steps, options=BPF, preexec_fn=limit) as recording:
        recording.resume()
        recording.wait_for("in_library")
        recording.resume()
    assert set(live.callers(data, "in_library")) == {"later"}
    assert tool.report(data)["lost"] <= bool(files)
