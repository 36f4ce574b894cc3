# SPDX-License-Identifier: GPL-2.0-only
"""What report makes of files that are missing, cut short, damaged or hostile."""

import json
import random
import resource

import pytest

from support import synth, tool
from support.profiles import by_sym, three_phases, warned
from support.synth import MS, SEC, T0, Schedule, Writer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bad.data"


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)


@pytest.mark.parametrize("command", ["report", "script"])
@pytest.mark.parametrize("name, words", [
    ("absent", "No such file or directory; make one with 'parprof record"),
    ("empty", "is empty"), ("text", "is not a recording"), (".", "Is a directory"),
    ("/dev/zero", "is not a recording"),
])
def test_what_is_no_recording_gets_one_message(tmp_path, command, name, words):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("hello\n")
    done = tool.run(command, "-i", name, cwd=tmp_path, status=1, preexec_fn=capped)
    assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_standard_input(path):
    data = three_phases().write(path).read_bytes()
    piped = tool.run("report", "--json", "-i", "-", input=data, text=False).stdout
    assert json.loads(piped) == tool.report(path)


def test_a_file_cut_anywhere_reports_its_whole_chunks(path):
    writer = three_phases().encode(chunk_ns=50 * MS)
    data = writer.write(path).read_bytes()
    end = len(synth.HEADER)
    for index, chunk in enumerate(writer.chunks[:-1]):
        end += len(chunk)
        for extra in (0, 1, 35, 36, len(writer.chunks[index + 1]) - 1):
            path.write_bytes(data[:end + extra])
            report = tool.report(path)
            assert not report["complete"] and warned(report, "cut short")
            assert report["elapsed_ns"] == report["wall_ns"] == (index + 1) * 50 * MS
            assert not {"[lost]", "[unknown]"} & set(by_sym(path))


def test_a_recorder_killed_during_a_sleep_shows_that_sleep(path):
    plan = Schedule()
    shell = plan.thread("sh", root=True)
    shell.wait_for(plan.thread("sleep", shell, fork=True).wait(9 * SEC, "rest"), "wait", "child")
    writer = plan.encode()
    path.write_bytes(synth.HEADER + b"".join(writer.chunks[:5]))
    assert by_sym(path) == {"rest": 5 * SEC}
    assert by_sym(path, "wait") == {"rest": 5 * SEC, "wait": 5 * SEC}


def test_a_damaged_chunk_costs_only_its_own_records(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    for name in ("before", "within", "after"):
        main.run(50 * MS, name).wait(50 * MS, name)
    main.exit()
    writer = plan.encode(chunk_ns=100 * MS)
    writer.chunks[1] = writer.chunks[1][:-9] + b"scribbled"
    report = tool.report(writer.write(path))
    assert not report["complete"] and warned(report, "damaged in 1 place")
    assert by_sym(path) == {"before": 100 * MS, "[lost]": 100 * MS, "after": 100 * MS}


def test_an_overrun_is_shown_as_lost(path):
    def overrun(record, time, fields):
        if "clocks" in fields and time > 40 * MS:
            fields["clocks"] = (*fields["clocks"][:4], 30)
        return record != synth.SAMPLE or not 40 * MS < time <= 70 * MS

    plan = Schedule()
    plan.thread("main", root=True).run(100 * MS, "job").exit()
    report = tool.report(plan.write(path, keep=overrun, lost=30))
    assert report["lost"] == 30 and report["complete"]
    assert by_sym(path) == {"job": 70 * MS, "[lost]": 30 * MS}


def test_records_may_come_in_any_order(path):
    expected = tool.report(three_phases().write(path))
    plan, writer = three_phases(), Writer()
    plan.integrate()
    records = [(time, thread.id, record, fields) for thread in plan.threads
               for time, record, fields in plan.records_of(thread, [])]
    records += plan.level_records(plan.end)
    random.Random(1).shuffle(records)
    for time, thread, record, fields in sorted(records, key=lambda each: each[2] != synth.THREAD):
        writer.put(record, T0 + time, thread, **fields)
    writer.put(synth.END, T0 + plan.end)
    report = tool.report(writer.write(path))
    assert (report["rows"], report["threads"]) == (expected["rows"], expected["threads"])


def test_an_impossible_length_is_refused(path):
    writer = Writer()
    writer.put(synth.END, 2**63)
    assert "limit of 400 days" in tool.run("report", "-i", writer.write(path), status=1).stderr


def test_too_many_records_are_refused_under_a_memory_cap(path):
    writer = Writer()
    writer.payload += synth.entry(synth.WAIT, b"\0\1") * 1_000_000
    done = tool.run("report", "-i", writer.write(path), status=1, preexec_fn=capped)
    assert "more than the limit of" in done.stderr


def test_deep_stacks_fit_under_a_memory_cap(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    for index in range(20):
        main.run(MS, [f"f{depth}" for depth in range(4095)] + [f"leaf{index}"])
    main.exit()
    plan.write(path)
    for tree in ("top-down", "bottom-up"):
        assert "4096: " in tool.run("report", "-i", path, "--tree", tree, preexec_fn=capped).stdout


def hostile_record(rng, writer):
    def wild():
        return rng.choice([0, 1, rng.randrange(SEC), 2**62, 2**63, 2**64 - 1])

    record = rng.randrange(synth.THREAD, synth.NOTE)
    fields = {name: wild() for name, form in synth.FIELDS[record] if form in ("", "past", "stall")}
    fields.update(
        {name: rng.randrange(most) for name, most in dict(
            change=5, flags=4, parent=5, process=3, pid=3, tid=3, cpu=2, level=8192, kind=9,
            waker_kind=5, waker=5, state=3).items()},
        clocks=[wild() for _ in range(5)], stack=rng.choice([None, "a;b", "c_[k]", "d_[i]"]),
        levels={rng.randrange(8192): wild()}, values={"v": wild()})
    writer.put(record, rng.choice([0, T0, T0 + rng.randrange(SEC)]), rng.randrange(5), **fields)


@pytest.mark.parametrize("seed", range(30))
def test_hostile_clocks_give_bounded_times(path, seed):
    rng = random.Random(seed)
    writer = Writer(features=rng.randrange(32) | 1, period=rng.choice([0, 1, MS, 2**64 - 1]))
    for _ in range(200):
        hostile_record(rng, writer)
    writer.write(path)
    report = json.loads(tool.run(
        "report", "-i", path, "--json", "--critical-path", "--tree=bottom-up", "--wakers",
        "--locks", "--parallelism-of=process", preexec_fn=capped).stdout)
    assert warned(report, "contradict")
    assert report["critical_ns"] == report["elapsed_ns"] < SEC
    assert all(0 <= row["thread_ns"] < 13 * SEC for row in report["rows"])
    for arguments in (["script", "--json", "-i", path], ["diff", path, path]):
        assert tool.run(*arguments, preexec_fn=capped).stdout
