# SPDX-License-Identifier: GPL-2.0-only
"""Every format, read by somebody else's program."""

import json
import re
from collections import Counter

import pytest

from support import readers, scenes, tool
from support.browser import Page
from support.synth import MS, T0, Schedule

METRICS = ["wall", "cpu", "thread", "critical"]
BUILD_TOTALS = {"wall": 1000 * MS, "cpu": 1900 * MS, "thread": 3600 * MS, "critical": 1000 * MS}


def export(recording, form, *options):
    path = recording.with_name(f"out.{form}")
    tool.run("export", "-i", recording, "--format", form, "-o", path, *options)
    return path


def speedscope_stacks(path):
    data = json.loads(path.read_text(encoding="utf-8"))
    (profile,), frames = data["profiles"], data["shared"]["frames"]
    assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
    return [([frames[i]["name"] for i in sample], weight)
            for sample, weight in zip(profile["samples"], profile["weights"], strict=True)]


TOTALS = {
    "folded": lambda path, _: sum(int(line.split()[-1]) for line in path.read_bytes().splitlines()),
    "svg": lambda path, _: readers.svg_boxes(path)[0].ns,
    "html": lambda path, _: Page(path).total(),
    "pprof": lambda path, _: readers.pprof_top(path)[0],
    "perfetto": lambda path, metric: readers.Trace(path).total(metric),
    "speedscope": lambda path, _: sum(ns for _, ns in speedscope_stacks(path)),
}


@pytest.fixture
def build(tmp_path):
    return scenes.build(tmp_path / "in")


@pytest.mark.parametrize("form", TOTALS)
@pytest.mark.parametrize("metric", METRICS)
def test_totals_are_the_planned_ones(build, form, metric):
    assert TOTALS[form](export(build, form, "--metric", metric), metric) == BUILD_TOTALS[metric]


@pytest.mark.parametrize("form", TOTALS)
@pytest.mark.parametrize("scene, options", [
    (scenes.build, ["--time", "0.1234567,0.7777777", "--comms", "main"]),
    (scenes.rough, []),
    (scenes.without_switches, []),
])
def test_totals_equal_the_reports(tmp_path, form, scene, options):
    recording = scene(tmp_path / "in")
    rows = tool.report(recording, *options)["rows"]
    total = sum(row["wall_ns"] for row in rows)
    assert TOTALS[form](export(recording, form, *options), "wall") == total > 0


def perfetto_functions(path):
    trace, sums = readers.Trace(path), Counter()
    for track in trace.threads:
        for piece in trace.slices(track):
            sums[piece.name] += (piece.end - piece.start) * (piece.depth == 1)
    return +sums


def test_samples_count_by_weight(tmp_path):
    recording = scenes.unequal_weights(tmp_path / "in")
    assert tool.report(recording)["samples"] == 101
    truth = {"light": 100 * MS, "heavy": 900 * MS}

    assert {frames[-1]: ns for frames, ns in tool.folded(recording)} == truth
    assert readers.pprof_top(export(recording, "pprof"))[1] == truth | {"main": 0}
    assert perfetto_functions(export(recording, "perfetto")) == truth
    assert Page(export(recording, "html")).rows() == {"light": "10.0%", "heavy": "90.0%"}
    boxes = {box.name: box.width for box in readers.svg_boxes(export(recording, "svg"))}
    assert [boxes[name] / boxes["all"] for name in truth] == pytest.approx([0.1, 0.9], abs=1e-3)
    table = readers.speedscope_table(export(recording, "speedscope"))
    assert [table[name][1] for name in truth] == ["100.00ms (10%)", "900.00ms (90%)"]


def test_names_stay_text(tmp_path):
    recording = scenes.hostile_names(tmp_path / "in")
    names, comm = set(scenes.NAMES.values()), scenes.SHOWN_COMM

    assert [len(frames) for frames, _ in tool.folded(recording)] == [3] * len(names)
    assert ({box.name for box in readers.svg_boxes(export(recording, "svg"))} ==
            names | {"all", "main", comm})
    assert set(readers.pprof_top(export(recording, "pprof"))[1]) == names | {"main"}
    assert set(perfetto_functions(export(recording, "perfetto"))) == names
    assert set(readers.speedscope_table(export(recording, "speedscope"))) == names | {"main", comm}

    page = Page(export(recording, "html", "--argv", "full"))
    assert set(page.rows()) == names
    assert page.text("title") == " ".join(scenes.NAMES.values()) + " – parprof"
    assert page.hover("#lanes canvas", 0.01, 8)[0] == f"{comm} 101"
    assert len(page.texts("script")) == 1


@pytest.mark.parametrize("form", TOTALS)
def test_extreme_stacks(tmp_path, form):
    """The deepest stack, a huge name, and a letter that XML cannot hold."""
    plan = Schedule()
    thread = plan.thread("main", root=True).run(2 * MS, ["x" * 4000, "\uffff"])
    thread.wait(8 * MS, [f"f{depth % 7}" for depth in range(4096)]).exit()
    assert TOTALS[form](export(plan.write(tmp_path / "in"), form), "wall") == 10 * MS


@pytest.mark.parametrize("form", TOTALS)
def test_an_empty_selection_is_a_valid_file_and_says_so(build, form):
    path = build.with_name(f"out.{form}")
    done = tool.run("export", "-i", build, "--format", form, "-o", path, "--class", "net")
    assert "nothing" in done.stderr.lower()
    if form == "svg":
        assert readers.svg_boxes(path) == []
    else:
        assert TOTALS[form](path, "wall") == 0


def test_svg_boxes_lie_below_their_callers_and_waits_have_colours(build):
    boxes = {box.name: box for box in
             readers.svg_boxes(export(build, "svg", "--metric", "thread"))}
    for caller, callee in [("parse", "read"), ("flush", "[wait:io]"), ("flush", "[wait:cpu]")]:
        above, below = boxes[caller], boxes[callee]
        assert above.y < below.y
        assert above.x <= below.x < below.x + below.width <= above.x + above.width + 0.11
    names = ["[wait:io]", "[wait:lock]", "[wait:poll]", "[wait:cpu]", "flush", "parse", "read"]
    assert len({boxes[name].fill for name in names}) == len(names)


def test_pprof_has_every_metric(build):
    path = export(build, "pprof", "--metric", "cpu")
    for metric, total in BUILD_TOTALS.items():
        assert readers.pprof_top(path, f"-sample_index={metric}")[0] == total
    raw = readers.pprof(path, "-raw")
    assert "wall/nanoseconds cpu/nanoseconds[dflt] thread/nanoseconds critical/nanoseconds" in raw
    assert re.search(r"Mappings\n1: \S+ /bin/program 00ff \[FN\]", raw)
    assert "Time: 2023-11-1" in raw


def test_a_real_recording(tmp_path):
    recording, program = tmp_path / "in", tool.workload("phases")
    tool.record(recording, program, 100)
    total = sum(row["wall_ns"] for row in tool.report(recording)["rows"])
    for form, read in TOTALS.items():
        assert read(export(recording, form), "wall") == total > 300 * MS

    notes = readers.output_of("readelf", "--notes", program)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    assert f"{program} {build_id}" in readers.pprof(export(recording, "pprof"), "-raw")


@pytest.mark.parametrize("label, functions", [
    ("thread=worker", {"compile": 1600}),
    ("tid=102", {"[wait:poll]": 1000}),
    ("state=runnable", {"[wait:cpu]": 20}),
    ("wait=io", {"[wait:io]": 280}),
    ("parallelism=1", {"parse": 150, "read": 50, "link": 100}),
    ("code_page_size=2mb", {"read": 50}),
    ("tier=0", {"parse": 150}),
    ("tier=unknown", {"read": 50}),
    ("cgroup=/ci", {"parse": 150, "read": 50, "link": 100, "[wait:lock]": 400, "[wait:io]": 280,
                    "[wait:cpu]": 20}),
])
def test_pprof_labels_select(build, label, functions):
    own = readers.pprof_top(export(build, "pprof", "--metric", "thread"), f"-tagfocus={label}")[1]
    assert {name: ns / MS for name, ns in own.items() if ns} == functions


def test_perfetto_shows_states_flows_parallelism_and_the_path(build):
    trace = readers.Trace(export(build, "perfetto"))
    main = trace.track("main")

    def outline(track):
        return [(piece.name, (piece.start - T0) / MS, (piece.end - T0) / MS)
                for piece in trace.slices(track) if not piece.depth]

    assert outline(main) == [("running", 0, 200), ("blocked: lock", 200, 600),
                             ("blocked: io", 600, 880), ("runnable", 880, 900),
                             ("running", 900, 1000)]
    assert "read\nparse\nmain" in [piece.arguments.get("stack") for piece in trace.slices(main)]
    assert outline(trace.track("critical path")) == [("main", 0, 200), ("worker", 200, 600),
                                                     ("main", 600, 1000)]
    (waker, woke, woken, resumed), = trace.flows()
    assert trace.threads[waker]["tid"] == [106]
    assert (woken, woke - T0, resumed - T0) == (main, 600 * MS, 600 * MS)
    levels = {(time - T0) // MS: event["value"][0]
              for time, event in trace.events[trace.track("parallelism")]}
    assert [levels[ms] for ms in (100, 400, 700, 950)] == [1, 4, 0, 1]


def test_perfetto_slices_nest_despite_migrations_exits_and_losses(tmp_path):
    recording = scenes.rough(tmp_path / "in")
    report, trace = tool.report(recording), readers.Trace(export(recording, "perfetto"))
    assert report["lost"] and not report["complete"]
    lifetimes = {thread["tid"]: thread["lifetime_ns"] for thread in report["threads"]}
    assert len(trace.threads) > 8
    for track, thread in trace.threads.items():
        states = [piece for piece in trace.slices(track) if not piece.depth]
        # Begins and ends that crossed would pair up wrongly, and then lengths would be off.
        assert all(piece.end - piece.start == piece.arguments["thread_ns"] for piece in states)
        assert max(piece.depth for piece in trace.slices(track)) == 1
        assert sum(piece.end - piece.start for piece in states) == lifetimes[thread["tid"][0]]
    assert all(woke <= resumed for _, woke, _, resumed in trace.flows())
