# SPDX-License-Identifier: GPL-2.0-only
"""The tables and filters of report, and script."""

import json
import os
import pty
import re
import subprocess

import pytest
from pytest import approx

from support import tool
from support.profiles import by_sym, levels, three_phases
from support.synth import MS, US, Schedule

SECTIONS = ["--critical-path", "--tree=top-down", "--wakers", "--locks", "--threads",
            "--parallelism-of=cgroup"]


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return three_phases().write(tmp_path_factory.mktemp("report") / "my récording.data")


@pytest.fixture(scope="module")
def tiers(tmp_path_factory):
    plan = Schedule()
    plan.thread("main", root=True).run(10 * MS, "near", tier=0, page=4096) \
        .run(20 * MS, "far", tier=1, page=2 << 20).run(5 * MS, "odd", tier=None).exit()
    return plan.write(tmp_path_factory.mktemp("report") / "tiers.data")


def table(path, key, *options):
    rows = tool.report(path, "--sort", key, *options)["rows"]
    return {row[key]: row["wall_ns"] // MS for row in rows if row["wall_ns"]}


@pytest.mark.parametrize("key, expected", [
    ("comm", {"main": 200, "worker": 100}),
    ("pid", {101: 300}),
    ("tid", {101: 200, 110: 25, 111: 25, 112: 25, 113: 25}),
    ("dso", {"program": 300}),
    ("parallelism", {0: 100, 1: 100, 4: 100}),
    ("class", {None: 200, "sleep": 100}),
    ("cgroup", {"/": 300}),
    ("waker", {None: 200, "[timer]": 100}),
])
def test_sort_keys(phases, key, expected):
    assert table(phases, key) == expected


@pytest.mark.parametrize("option, expected", [
    ("--parallelism=1-2", {"serial": 100}),
    ("--parallelism=0, 3-", {"parallel": 100, "rest": 100}),
    ("--comms=worker,pool", {"parallel": 100}),
    ("--tid=110", {"parallel": 25}),
    ("--symbols=rest", {"rest": 100}),
    ("--class=sleep", {"rest": 100}),
    ("--dsos=/bin/program", {"serial": 100, "parallel": 100, "rest": 100}),
    ("--time=,0.05", {"serial": 50}),
    ("--time=250ms,", {"rest": 50}),
    ("--time=50%,100%", {"parallel": 50, "rest": 100}),
    ("--time=0.25,1h", {"rest": 50}),
])
def test_filters(phases, option, expected):
    assert table(phases, "sym", option) == expected


@pytest.mark.parametrize("time", ["0.05,0.15", "50ms,150ms", " 50 ms , .15 s", "50000us,0.15S",
                                  "0.05-0.15", "1000.05,1000.15"])
def test_times_as_people_type_them(phases, time):
    environment = os.environ | {"LC_ALL": "de_DE.UTF-8"}
    report = json.loads(tool.run("report", "-i", phases, "--json", "--time", time,
                                 env=environment).stdout)
    assert report["elapsed_ns"] == report["wall_ns"] == 100 * MS
    assert levels(report) == {1: 50 * MS, 4: 50 * MS}


@pytest.mark.parametrize("arguments, words", [
    (["--sort", "comm,sim"], "did you mean 'sym'"),
    (["--sort", ""], "unknown sort key"),
    (["--metric", "crtical"], "did you mean 'critical'"),
    (["--class", "lok"], "did you mean 'lock'"),
    (["--tree", "topdown"], "did you mean 'top-down'"),
    (["--hierachy"], "did you mean '--hierarchy'"),
    (["--time", "1"], "FROM,TO"),
    (["--time", "0,1,0,2"], "FROM,TO"),
    (["--time", "0.2,0.1"], "not after its start"),
    (["--time", "5,6"], "lasts only 300 ms"),
    (["--parallelism", "2-1"], "such as 1, 1-2"),
    (["--pid", "me"], "needs numbers"),
    (["--percent-limit", "0,5"], "needs a percentage"),
    (["--where", "tier"], "needs a test"),
    (["--where", "tier=1"], "record with --with"),
    (["--children", "--hierarchy"], "exclude each other"),
    (["--json", "--tui"], "choose one"),
    (["other.data"], "with -i"),
])
def test_bad_usage(phases, arguments, words):
    done = tool.run("report", "-i", phases, *arguments, status=2)
    assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


@pytest.mark.parametrize("command", ["report", "script"])
def test_a_selection_that_matches_nothing_says_so(phases, command):
    assert "nothing matched" in tool.run(command, "-i", phases, "--comms", "nobody").stderr


def test_text_has_wall_and_cpu_side_by_side(phases):
    text = tool.run("report", "-i", phases).stdout
    assert re.search(r"33\.33% +80\.00% +- +worker +program +parallel\n", text)
    assert re.search(r"33\.33% +0\.00% +100 ms +main +program +rest +\[wait:sleep\]\n", text)
    assert "park" not in text
    assert "park" in tool.run("report", "-i", phases, "--percent-limit", "0%").stdout
    assert tool.report(phases, "--metric", "thread")["rows"][0]["sym"] == "park"


def test_hierarchy(phases):
    rows = tool.report(phases, "--hierarchy", "--sort", "comm,sym", "--percent-limit=1")["rows"]
    assert [(row["comm"], row["wall_ns"] // MS, [part["sym"] for part in row["rows"]])
            for row in rows] == [("main", 200, ["rest", "serial"]), ("worker", 100, ["parallel"])]
    text = tool.run("report", "-i", phases, "-H", "-s", "comm,sym").stdout
    assert re.search(r"66\.67% .*ms  main\n +33\.33% .*ms    rest", text)


def test_children_count_a_recursive_function_once(tmp_path):
    plan = Schedule()
    plan.thread("main", root=True).run(30 * MS, "main;walk;walk;visit;tiny_[i]") \
        .run(10 * MS, "main;walk").wait(60 * MS, "main;rest").exit()
    rows = tool.report(plan.write(tmp_path / "f"), "--children", "--sort", "sym")["rows"]
    assert [(row["sym"], row["children_wall_ns"] // MS, row["wall_ns"] // MS) for row in rows] == [
        ("main", 100, 0), ("rest", 60, 60), ("walk", 40, 10), ("tiny", 30, 0), ("visit", 30, 30)]


def test_call_trees(phases):
    nodes = tool.report(phases, "--tree", "top-down")["tree"]
    by_id = {node["id"]: node for node in nodes}
    [serial] = [node for node in nodes if node["name"] == "serial"]
    assert (serial["share"], serial["parent_share"]) == approx((1 / 3, 1 / 2), abs=1e-5)
    assert (by_id[serial["parent"]]["name"], by_id[serial["parent"]]["self_wall_ns"]) == ("main", 0)
    nodes = tool.report(phases, "--tree", "bottom-up", "--percent-limit", "1")["tree"]
    assert [node["name"] for node in nodes] == \
        "parallel work worker rest main main serial main main".split()
    assert re.search(r"33\.33% +50\.00% +33\.33% +100 ms +serial\n",
                     tool.run("report", "-i", phases, "--tree", "top-down").stdout)


def test_the_critical_path_lists_its_segments(phases):
    segments = tool.report(phases, "--critical-path")["critical_path"]
    assert [(each["to_ns"] // MS, each["tid"], each["sym"]) for each in segments] == [
        (100, 101, "serial"), (200, 113, "parallel"), (300, 101, "rest")]
    assert re.search(r"200 ms +100 ms +33\.3% +101 +rest \[wait:sleep\] \(main\)",
                     tool.run("report", "-i", phases, "--critical-path").stdout)


def test_what_came_before_a_window_does_not_name_its_path(tmp_path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    late = plan.thread("late", main, at=40 * MS, fork=False).run(60 * MS, "work").exit()
    main.wait(100 * MS, "main;ask", "pipe", late).exit()
    text = tool.run("report", "-i", plan.write(tmp_path / "f"), "--critical-path",
                    "--time", "70ms,").stdout
    assert re.search(r"Mostly\n +70.0 ms +30.0 ms +100.0% +\d+ +work ", text), text


def test_wakers_and_locks(tmp_path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    holder = plan.thread("holder", main).run(60 * MS, "hold").exit()
    for ms, lock, release in ((30, 0x10, "commit"), (20, 0x20, "log"), (10, 0x10, "abort")):
        main.wait(ms * MS, "main;take", "lock", holder, lock=lock,
                  waker_stack=f"hold;{release};pthread_mutex_unlock@libc.so.6;wake_[k]")
    main.wait(8 * MS, "main;ask", "net", "postgres").wait(4 * MS, "main;read", "io", "interrupt")
    main.exit()
    report = tool.report(plan.write(tmp_path / "f"), "--wakers", "--locks")
    assert [(each["lock"], each["blocked_ns"] // MS, [by["waker_sym"] for by in each["wakers"]])
            for each in report["locks"]] == [("0x10", 40, ["commit", "abort"]),
                                             ("0x20", 20, ["log"])]
    assert [(each["sym"], each["waker_kind"], each["waker"]) for each in report["wakers"][2:]] == [
        ("take", "thread", "holder"), ("ask", "outside", "postgres"),
        ("read", "interrupt", "[interrupt]")]
    assert "take [wait:lock] (main) <- commit (holder)" in \
        tool.run("report", "-i", tmp_path / "f", "--locks").stdout


def test_each_process_and_cgroup_has_its_own_parallelism(tmp_path):
    plan = Schedule(target="system")
    build = plan.thread("build", cgroup="/ci").run(100 * MS, "job").exit()
    plan.thread("helper", build, at=50 * MS, cgroup="/ci").run(50 * MS, "job").exit()
    plan.thread("lint", cgroup="/ci").run(20 * MS, "job").exit()
    plan.thread("db", cgroup="/db").run(200 * MS, "job").exit()
    path = plan.write(tmp_path / "f")
    groups = {each["name"]: levels(each) for each in tool.report(path)["groups"]}
    assert groups == {"db": {1: 200 * MS}, "build": {0: 100 * MS, 1: 50 * MS, 2: 50 * MS},
                      "lint": {0: 180 * MS, 1: 20 * MS}}
    groups = tool.report(path, "--parallelism-of", "cgroup")["groups"]
    assert levels(groups[1]) == {0: 100 * MS, 1: 30 * MS, 2: 70 * MS}
    assert "Each process's own parallelism" in tool.run("report", "-i", path).stdout


def test_named_values(tiers):
    assert table(tiers, "tier") == {0: 10, 1: 20, "unknown": 5}
    assert table(tiers, "page") == {4096: 10, 2 << 20: 20, None: 5}
    for test, expected in [("tier=1", "far"), ("tier < 1", "near"), ("tier=unknown", "odd"),
                           ("page>=2M", "far"), ("page==0x1000", "near"), ("page<=4k", "near")]:
        assert list(by_sym(tiers, "wall", "--where", test)) == [expected]
    assert "did you mean 'tier'" in tool.run("report", "-i", tiers, "--where", "teir=1",
                                             status=2).stderr
    assert [each["values"] for each in tool.script(tiers)][29:31] == [
        {"tier": 1, "page": 2 << 20}, {"tier": None}]
    text = tool.run("script", "-i", tiers, "--where", "tier=0").stdout
    assert text.count("cpu-clock: tier=0 page=4096\n") == text.count("cpu-clock") == 10


def test_script_has_perfs_layout_in_time_order(phases):
    events = tool.script(phases)
    assert [each["time_ns"] for each in events] == sorted(each["time_ns"] for each in events)
    assert sum(each["event"] == "cpu-clock" for each in events) == tool.report(phases)["samples"]
    lines = tool.run("script", "-i", phases, "--class", "sleep").stdout.splitlines()
    assert lines[0] == "main 101 [000] 1000.300000: 100000000 offcpu-time:"
    assert [line.split()[1:] for line in lines[1:]] == [
        ["schedule+0x4", "([kernel.kallsyms])"], ["nanosleep+0x4", "(/lib/libc.so.6)"],
        ["rest+0x4", "(/bin/program)"], ["main+0x4", "(/bin/program)"], []]


def test_script_weighs_sampled_waits(tmp_path):
    plan = Schedule(threshold=MS)
    main = plan.thread("main", root=True)
    for _ in range(100):
        main.wait(100 * US, "nap")
    main.exit()
    assert [(each["event"], each["period"], each["blocked_ns"])
            for each in tool.script(plan.write(tmp_path / "f"))] == \
        [("offcpu-short", MS, 100 * US)] * 10


def test_folded(phases):
    assert sorted(tool.folded(phases)) == [
        (["main", "main", "rest", "nanosleep", "schedule_[k]", "[wait:sleep]"], 100 * MS),
        (["main", "main", "serial"], 100 * MS), (["worker", "work", "parallel"], 100 * MS)]


@pytest.mark.parametrize("name", ["a;b <c> & \"d\" %s", "two\nlines\r", "\x1b[31mred", "cut\udcc3"])
def test_names_stay_text(tmp_path, name):
    plan = Schedule()
    main = plan.thread(name, root=True, cgroup=name).run(5 * MS, [name, name], **{name: 1})
    main.wait(5 * MS, [name], "lock", name, lock=1).exit()
    plan.start["target"] = name
    path = plan.write(tmp_path / "f")
    for arguments in (["report", "-i", path], ["report", "-i", path, *SECTIONS],
                      ["script", "-i", path], ["diff", "--percent-limit=0", path, path]):
        text = tool.run(*arguments, text=False).stdout.decode()
        assert not re.search(r"[\x00-\x08\x0b-\x1f]|^lines", text, re.M)
        assert name[-3:].strip("\r\udcc3") in text
    assert sorted(len(frames) for frames, _ in tool.folded(path)) == [3, 3]
    spelled = name.replace("\udcc3", "\\xc3")
    assert tool.report(path, *SECTIONS)["rows"][0]["sym"] == spelled
    assert tool.script(path)[0]["comm"] == spelled


def on_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    with subprocess.Popen([tool.PARPROF, *arguments], stdout=theirs, env=environment):
        os.close(theirs)
        text = b""
        while b"rows under" not in text:
            text += os.read(ours, 4096)
    os.close(ours)
    return text


def test_colour_is_only_for_terminals_that_want_it(phases):
    arguments = "report", "--stdio", "-i", phases
    assert b"\x1b[1m" in on_terminal(*arguments, TERM="xterm")
    assert b"\x1b" not in on_terminal(*arguments, TERM="xterm", NO_COLOR="1")
    assert b"\x1b" not in on_terminal(*arguments, TERM="dumb")
    assert "\x1b" not in tool.run(*arguments).stdout


@pytest.mark.parametrize("command", [["report"], ["report", "--json"], ["script"], ["diff"]])
def test_a_closed_pipe_is_no_failure_and_a_full_disk_is(phases, command):
    files = [phases, phases] if command == ["diff"] else ["-i", phases]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed, open("/dev/full", "w") as full:
        results = [subprocess.run([tool.PARPROF, *command, *files], stdout=out, text=True,
                                  stderr=subprocess.PIPE) for out in (closed, full)]
    assert (results[0].returncode, results[0].stderr) == (0, "")
    assert results[1].returncode == 1 and results[1].stderr.count("No space left") == 1
