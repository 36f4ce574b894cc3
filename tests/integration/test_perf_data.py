# SPDX-License-Identifier: GPL-2.0-only
"""Reading perf.data: files that are built here, so that every answer is known exactly."""

import collections
import json
import resource
import struct

import pytest

from support import perfdata as pd
from support import perfdata_cases as cases
from support import tool
from support.perfdata import MS, Event
from support.perfdata_cases import MAIN, WORKER, A, B

THREE_PHASES = {0: 100 * MS, 1: 100 * MS, 2: 100 * MS}


@pytest.fixture
def save(tmp_path):
    def write(file):
        path = tmp_path / "perf.data"
        path.write_bytes(file if isinstance(file, bytes) else file.bytes())
        return path
    return write


def by_library(report, key):
    totals = collections.Counter()
    for row in report["rows"]:
        totals[row["dso"].rsplit("/", 1)[-1]] += row[key]
    return +totals


def levels(report):
    return {entry["level"]: entry["wall_ns"] for entry in report["parallelism"] if entry["wall_ns"]}


def thread(report, tid):
    (found,) = [entry for entry in report["threads"] if entry["tid"] == tid]
    return found


def says(report, *words):
    return any(all(word in warning for word in words) for warning in report["warnings"])


def libraries(event):
    return [frame["dso"].rsplit("/", 1)[-1] for frame in event["stack"] if "/none/" in frame["dso"]]


def compressed(kind, form):
    def encode(file):
        file.compress(kind)
        return form(file)
    return encode


def unaligned(file):
    file.records.insert(0, pd.record(73, b"odd"))
    return file.bytes()


CONTAINERS = {
    "file": pd.File.bytes,
    "pipe": pd.File.piped,
    "perf 3.2": lambda file: file.bytes(attr_size=72, magic=b"PERFFILE"),
    "first attr": lambda file: file.piped(attr_size=64),
    "future attr": lambda file: file.bytes(attr_size=256),
    "zstd": compressed(81, pd.File.bytes),
    "zstd, padded": compressed(83, pd.File.bytes),
    "zstd in a pipe": compressed(83, pd.File.piped),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_cpu_profile(save, container):
    report = tool.report(save(CONTAINERS[container](cases.weighted())))
    assert (report["source"], report["complete"], report["samples"]) == ("perf.data", True, 101)
    assert by_library(report, "cpu_ns") == {"a": 100_000, "b": 900_000}
    assert says(report, "switch")


def test_a_pipe_can_be_standard_input():
    out = tool.run("report", "-i", "-", "--json", input=cases.weighted().piped(), text=False).stdout
    assert json.loads(out)["samples"] == 101


@pytest.mark.parametrize("event", [
    Event("cycles", pd.HARDWARE, period=4000, flags=pd.SAMPLE_ID_ALL | pd.FREQ),
    Event("cache-misses", pd.HARDWARE, 3, period=1000),
    Event(flags=0),
    Event(fields=pd.IP | pd.TID | pd.PERIOD),
    Event(fields=pd.IP | pd.TID | pd.TIME | pd.ID | pd.STREAM_ID | pd.ADDR | pd.PERIOD),
], ids=["frequency", "fixed period", "no trailers", "no times", "old ids"])
def test_shares_follow_the_periods(save, event):
    report = tool.report(save(cases.weighted(event, Event("dummy", config=9, fields=event.fields))))
    cpu = by_library(report, "cpu_ns")
    assert cpu["b"] / (cpu["a"] + cpu["b"]) == pytest.approx(0.9, abs=0.001)
    assert says(report, "estimates") == (event.type == pd.HARDWARE)


def test_cycles_become_time_by_their_frequency(save):
    file = cases.started(Event("cycles", pd.HARDWARE, period=1000,
                               flags=pd.SAMPLE_ID_ALL | pd.FREQ))
    for index, period in enumerate([1, 1, 10, 300] + [3_000_000] * 50):
        file.sample(index, MAIN, A, period=period)
    assert by_library(tool.report(save(file)), "cpu_ns")["a"] == pytest.approx(50 * MS, rel=0.001)


def check_three_phases(report):
    assert report["elapsed_ns"] == 300 * MS
    assert levels(report) == THREE_PHASES
    assert by_library(report, "cpu_ns") == {"a": 100 * MS, "b": 200 * MS}
    wall = by_library(report, "wall_ns")
    assert (wall["a"], wall["b"]) == (100 * MS, 100 * MS)
    assert thread(report, MAIN)["blocked_ns"] == 100 * MS


@pytest.mark.parametrize("cpu_wide", [False, True])
@pytest.mark.parametrize("container", ["file", "zstd in a pipe"])
def test_switches_give_wall_time_and_parallelism(save, container, cpu_wide):
    check_three_phases(tool.report(save(CONTAINERS[container](cases.phases(cpu_wide=cpu_wide)))))


@pytest.mark.parametrize("options", [{}, {"pmu": 0x70617270}, {"names": ("wall",)}])
def test_the_modules_counters_give_wall_time_and_parallelism(save, options):
    check_three_phases(tool.report(save(cases.siblings(**options))))


def test_records_are_ordered_however_far_apart(save):
    file = cases.started()
    for cpu, tid in enumerate((MAIN, WORKER)):
        for index in range(3000):
            file.switch(index + cpu / 4, tid, "in", cpu)
            file.switch(index + cpu / 4 + 0.5, tid, "out", cpu)
            file.add(68)
    assert levels(tool.report(save(file))) == {0: 2999 * MS // 4, 1: 1500 * MS, 2: 750 * MS}


def test_attached_threads_start_in_the_state_that_their_first_record_implies(save):
    file = cases.started()
    for tid, name in ((51, "sleeper"), (52, "waker"), (53, "spinner")):
        file.comm(None, tid, name, pid=MAIN)
    file.comm(None, 90, "stranger")
    file.sample(0, 53, A, cpu=2)
    file.switch(10, MAIN, "out")
    file.switch(10, 52, "in", 1)
    file.sample(20, 53, A, cpu=2)
    report = tool.report(save(file))
    assert levels(report) == {2: 20 * MS}
    assert {entry["comm"]: entry["blocked_ns"] for entry in report["threads"]} == {
        "main": 10 * MS, "sleeper": 20 * MS, "waker": 10 * MS, "spinner": 0}


def test_other_counters_of_a_group_become_values(save):
    group = dict(fields=pd.USUAL | pd.READ,
                 read_format=pd.FORMAT_GROUP | pd.FORMAT_ID | pd.FORMAT_TIMES | pd.FORMAT_LOST)
    file = cases.started(Event(**group), Event("faults", config=2, **group),
                         Event("parprof/code_page_size/", 77, 5, **group))
    file.sample(1, MAIN, A, counts=[1, 5, 4096])
    file.sample(2, MAIN, A, counts=[2, 12, 4096])
    assert [event["values"] for event in tool.script(save(file))] == [
        {"faults": 5, "code_page_size": 4096}, {"faults": 7, "code_page_size": 4096}]


@pytest.mark.parametrize("switches, raw", [(True, True), (False, True), (False, False)])
def test_off_cpu_samples_become_waits_of_their_own_threads(save, switches, raw):
    report = tool.report(save(cases.off_cpu(switches, raw)))
    assert report["samples"] == 5
    assert by_library(report, "wait_ns") == {"a": 60 * MS, "b": 30 * MS, "c": 20 * MS}
    assert thread(report, WORKER)["blocked_ns"] == 60 * MS
    assert thread(report, MAIN)["blocked_ns"] == 50 * MS


@pytest.mark.parametrize("container", ["file", "pipe"])
def test_scheduler_tracepoints_give_waits_and_wakers(save, container):
    path = save(CONTAINERS[container](cases.scheduler()))
    report, events = tool.report(path), tool.script(path)
    main, worker = thread(report, MAIN), thread(report, WORKER)
    assert [main[f"{state}_ns"] for state in ("running", "runnable", "blocked")] == [
        15 * MS, 5 * MS, 40 * MS]
    assert (worker["running_ns"], worker["runnable_ns"]) == (35 * MS, 5 * MS)
    (wait,) = [event for event in events if event["period"] == 35 * MS]
    assert (libraries(wait), wait["waker"]["tid"]) == (["b"], WORKER)
    (waking,) = [event for event in events if event["event"] == "sched:sched_waking"]
    assert waking["values"] == {"pid": MAIN}


def test_scheduler_tracepoints_of_a_few_tasks_are_not_taken_for_every_switch(save):
    file = cases.scheduler()
    file.records = [record for record in file.records
                    if record[0] != 9 or struct.unpack_from("<I", record, 28) != (0,)]
    report = tool.report(save(file))
    assert thread(report, MAIN)["blocked_ns"] == 0 and says(report, "switch")


def test_hybrid_cores_make_one_profile_and_other_events_carry_no_time(save):
    options = dict(period=1000, flags=pd.SAMPLE_ID_ALL | pd.FREQ)
    misses = Event("cpu_core/cache-misses/", pd.HARDWARE, 4 << 32 | 3, **options)
    core = Event("cpu_core/cycles/", pd.HARDWARE, 4 << 32, **options)
    atom = Event("cpu_atom/cycles/", pd.HARDWARE, 8 << 32, fields=pd.USUAL | pd.ADDR, **options)
    file = cases.started(misses, core, atom)
    file.sample(1, MAIN, A, event=core, period=4_000_000)
    file.sample(2, MAIN, B, event=atom, period=2_000_000)
    file.sample(3, MAIN, cases.C, event=misses)
    report = tool.report(save(file))
    assert by_library(report, "cpu_ns") == {"a": MS, "b": MS}
    assert report["samples"] == 3 and says(report, "cache-misses", "no time")


@pytest.mark.parametrize("case, callers", [
    (cases.every_field, ["a", "b"]), (cases.deferred, ["a", "b"]),
    (cases.branch_stack, ["a", "b", "c"])])
def test_call_chains(save, case, callers):
    (event,) = tool.script(save(case()))
    assert libraries(event) == callers


def test_the_cgroup_is_found_behind_every_other_field(save):
    report = tool.report(save(cases.every_field()), "--sort", "cgroup")
    assert [row["cgroup"] for row in report["rows"] if row["cpu_ns"]] == ["/shop"]


def test_the_idle_task_is_counted_and_carries_no_time(save):
    file = cases.weighted()
    file.sample(50, 0, 2**63, mode=pd.KERNEL)
    report = tool.report(save(file))
    assert report["samples"] == 102 and says(report, "idle")
    assert sum(by_library(report, "cpu_ns").values()) == MS


def test_children_inherit_names_and_mappings_even_with_a_reused_pid(save):
    file = cases.started()
    for time, name in ((1, "first"), (5, "second")):
        file.fork(time, 60, MAIN)
        file.sample(time + 1, 60, A)
        file.comm(time + 1.5, 60, name, is_exec=True)
        file.mmap(time + 1.5, 60, A, f"/none/{name}")
        file.sample(time + 2, 60, A)
        file.exit(time + 3, 60)
    assert [(event["comm"], *libraries(event)) for event in tool.script(save(file))] == [
        ("main", "a"), ("first", "first"), ("main", "a"), ("second", "second")]


def test_children_that_perf_did_not_follow_are_mentioned_and_never_wait(save):
    file = cases.started(Event(flags=pd.SAMPLE_ID_ALL))
    file.sample(0, MAIN, A)
    file.fork(1, WORKER, MAIN, thread=True)
    file.switch(9, MAIN, "out")
    report = tool.report(save(file))
    assert [entry["tid"] for entry in report["threads"]] == [MAIN]
    assert says(report, "did not follow")


def test_losses_are_counted_once(save):
    file = cases.weighted()
    file.side(2, pd.words(100, 7), 50, MAIN)
    file.side(13, pd.words(7), None, MAIN)
    file.side(13, pd.words(2), 60, MAIN)
    file.side(13, pd.words(1000), None, MAIN, misc=1 << 15)
    assert tool.report(save(file))["lost"] == 9


def test_unknown_records_and_traces_are_skipped_and_counted(save):
    file = cases.weighted()
    trace = pd.record(9, bytes(48)) * 3
    file.records[5:5] = [pd.record(41, bytes(16)), pd.record(200),
                         pd.record(71, pd.words(len(trace), 0, 0, 0, 0)) + trace]
    report = tool.report(save(file))
    assert (report["complete"], report["samples"]) == (True, 101)
    assert says(report, "Unknown records", ": 2,", "41") and says(report, "AUX")


@pytest.mark.parametrize("container", ["file", "pipe"])
def test_a_truncated_file_gives_its_whole_samples(save, container):
    file = cases.weighted()
    data, size = CONTAINERS[container](file), len(file.records[-1])
    end = data.index(file.records[-1]) + size
    for cut, samples in [(end - 1, 100), (end - size + 3, 100), (end - 50 * size - 9, 50)]:
        report = tool.report(save(data[:cut]))
        assert (report["complete"], report["samples"]) == (False, samples)
        assert says(report, "truncated")


def test_a_file_whose_perf_was_killed_or_whose_tail_is_missing(save):
    unfinished = bytearray(cases.weighted(names=False).bytes())
    unfinished[48:56] = bytes(8)
    for data in (bytes(unfinished), cases.weighted().bytes()[:-1]):
        report = tool.report(save(data))
        assert (report["complete"], report["samples"]) == (False, 101)


def test_no_cut_is_mistaken_for_a_whole_file(save):
    file = cases.deferred()
    file.compress(83)
    data = file.bytes()
    for cut in range(8, len(data), 13):
        done = tool.run("report", "-i", save(data[:cut]), "--json", status=None)
        if done.returncode:
            assert done.returncode == 1 and "cut short" in done.stderr, cut
        else:
            assert not json.loads(done.stdout)["complete"], cut


@pytest.mark.parametrize("bad, samples, word", [
    (struct.pack("<IHH", 9, 0, 0), 10, "damaged"),
    (pd.record(81, b"not zstd"), 10, "damaged"),
    (pd.record(9, bytes(16)), 101, "Malformed")])
def test_damage_is_reported(save, bad, samples, word):
    file = cases.weighted()
    file.records.insert(14, bad)
    report = tool.report(save(file))
    assert (report["complete"], report["samples"]) == (False, samples) and says(report, word)


def with_feature(number, body):
    file = cases.weighted()
    file.features[number] = body
    return file.bytes()


def only(*records):
    file = pd.File()
    file.records = list(records)
    return file


def bomb(record, count):
    file = only(record * count)
    file.compress(83, piece=60000)
    return file.bytes()


REFUSALS = {
    "big-endian": lambda: b"2ELIFREP" + struct.pack(">Q", 104) + bytes(200),
    "big-endian byte": lambda: b"PERFFILE" + struct.pack(">Q", 104) + bytes(200),
    "--threads": lambda: with_feature(pd.FEATURE_DIRECTORY, pd.words(1)),
    "perf stat": lambda: with_feature(pd.FEATURE_STAT, b""),
    "other than zstd": lambda: with_feature(pd.FEATURE_COMPRESSED, pd.ints(0, 2, 1, 1, 1)),
    "sample_type bit 40": lambda: cases.weighted(Event(fields=pd.USUAL | 1 << 40)).bytes(),
    "read_format bit 9": lambda: pd.File(Event(fields=pd.READ, read_format=1 << 9)).piped(),
    "AUX area trace": lambda: only(pd.record(71, pd.words(0, 0, 0, 0, 0))).bytes(),
    "4,096 events": lambda: pd.File(*(Event() for _ in range(4097)), names=False).piped(),
    "2,048 times": lambda: bomb(pd.record(200, bytes(65000)), 2000),
    "2 records a byte": lambda: bomb(pd.record(68), 2_000_000),
    "512 times": lambda: bomb(pd.record(7, pd.ints(1, 1, 1, 1) + bytes(40)), 200_000),
}


@pytest.mark.parametrize("feature", REFUSALS)
def test_what_cannot_be_read_is_refused_by_name_in_little_memory(save, feature):
    done = tool.run("report", "-i", save(REFUSALS[feature]()), "--json", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (256 << 20,) * 2))
    assert feature in done.stderr and not done.stdout
