# SPDX-License-Identifier: GPL-2.0-only
"""The source bpf on this machine, against what workloads measured themselves."""

import json
import re

import pytest

from support import situations, tool, wakers

BPF = ["--source", "bpf"]


@pytest.mark.parametrize("name", situations.SITUATIONS)
def test_situation(name, tmp_path):
    situations.play_here(name, "bpf", tmp_path)


@pytest.mark.parametrize("name", ["phases", "a_long_wait_off_the_main_thread"])
def test_situation_without_a_return_hook(name, tmp_path):
    situations.play_here(name, "bpf", tmp_path, PARPROF_WITHOUT="sched_exit_tp,schedule")


@pytest.mark.parametrize("run", range(10))
def test_a_sleep_is_one_sample_in_time_order(run, tmp_path):
    tool.record(tmp_path / "data", "sleep", "0.6", options=BPF)
    text = tool.run("script", "-i", tmp_path / "data").stdout
    events = re.findall(r"^ *sleep +\d+ \[\d+\] +([\d.]+): +(\d+) (\S+):", text, re.M)
    times = [float(time) for time, _, _ in events]
    assert times == sorted(times)
    assert len([1 for _, ns, name in events if name == "offcpu-time" and int(ns) > 599e6]) == 1
    [wait] = [e for e in tool.script(tmp_path / "data") if e.get("class") == "sleep"]
    assert 599e6 < wait["blocked_ns"] < 700e6


def test_the_file_does_not_grow_with_the_switch_rate(tmp_path):
    out = tool.record(tmp_path / "data", tool.workload("pingpong"), 200000, options=BPF)
    report = tool.report(tmp_path / "data")
    assert json.loads(out)["all_switches"] >= 400000
    assert report["switches"] == pytest.approx(json.loads(out)["all_switches"], rel=0.001)
    assert (tmp_path / "data").stat().st_size <= 1000000
    stacks = tool.folded(tmp_path / "data", "thread")
    assert tool.time_under(stacks, "bounce") > 0.95 * report["thread_ns"]


@pytest.mark.parametrize("threshold, waits", [("5s", 0), ("10", 10)])
def test_the_threshold_decides_which_waits_stand_alone(threshold, waits, tmp_path):
    tool.record(tmp_path / "data", tool.workload("situations"), "pinned-sleep", 10,
                options=[*BPF, "--off-cpu-thresh", threshold])
    events = [e for e in tool.script(tmp_path / "data") if e["event"] == "offcpu-time"]
    assert len([event for event in events if event["class"] == "sleep"]) == waits
    stacks = tool.folded(tmp_path / "data", "thread")
    assert tool.time_under(stacks, "timed_sleep", "[wait:sleep]") >= 195e6


WAITS = """
import os, select, socket, threading, time
def later(action):
    threading.Timer(0.5, action).start()
r, w = os.pipe(); later(lambda: os.write(w, b'x')); os.read(r, 1)
a, b = socket.socketpair(); later(lambda: a.send(b'x')); b.recv(1)
lock = threading.Lock(); lock.acquire(); later(lock.release); lock.acquire()
select.select([], [], [], 0.5)
time.sleep(0.5)
os.system('exec sleep 0.5')
"""


def test_waits_get_their_class_and_waker(tmp_path):
    tool.record(tmp_path / "data", "/usr/bin/python3", "-c", WAITS, options=BPF)
    waits = [e for e in tool.script(tmp_path / "data")
             if e.get("blocked_ns", 0) > 300e6 and e["comm"] == "python3" and e["pid"] == e["tid"]
             and e["class"] != "io"]
    assert [wait["class"] for wait in waits] == "pipe net lock poll sleep child".split()
    wakers.check([*zip(waits, "thread thread thread timer timer thread".split())], on_host=True)


def test_a_call_that_wakes_thousands_of_threads_loses_none(tmp_path):
    tool.record(tmp_path / "data", tool.workload("situations"), "herd", 5000, 2500, options=BPF)
    report = tool.report(tmp_path / "data", "--locks")
    assert report["lost"] == 0
    waits = {(each["sym"], each["waker_sym"]): each["waits"]
             for each in report["locks"][0]["wakers"]}
    assert waits["herd_member", "first_opener"] == waits["herd_member", "second_opener"] == 5000


def test_stat_agrees_with_the_workload():
    out = tool.run("stat", "--json", *BPF, "--", tool.workload("pingpong"), 20000).stdout
    truth, counts = map(json.loads, out.splitlines())
    assert counts["context_switches"] == pytest.approx(truth["all_switches"], rel=0.001)
    assert counts["elapsed_ns"] >= truth["ns"]
    assert sum(row["wall_ns"] for row in counts["parallelism"]) == pytest.approx(
        counts["elapsed_ns"], rel=0.001)


def test_stat_text_shows_a_stall():
    text = tool.run("stat", "--", "sleep", "0.3").stderr
    assert float(re.search(r"([\d.]+) ms +stalled", text)[1]) >= 299
    assert re.search(r"mean parallelism.*context switches.*cgroup switches", text, re.S)


def test_samples_in_a_ring_of_their_own_keep_their_place_among_the_other_records(tmp_path):
    """One that came before its process's mappings or after its exit would have no names."""
    job = f"for i in $(seq 40); do {tool.workload('situations')} work 10; done"
    tool.record(tmp_path / "data", "sh", "-c", job, options=[*BPF, "-e", "cpu-clock:p"])
    assert not tool.report(tmp_path / "data")["lost"]
    samples = [event for event in tool.script(tmp_path / "data")
               if any(frame["sym"] == "worker" for frame in event["stack"])]
    assert len({sample["pid"] for sample in samples}) == 40


def test_a_loop_in_step_with_the_sampling_clock_is_sampled_fairly(tmp_path):
    """At a fixed period, every sample would fall into the same part of the turn."""
    truth = json.loads(tool.record(tmp_path / "data", tool.workload("metronome"), 499, 1500,
                                   options=[*BPF, "-e", "cpu-clock"]))
    stacks = tool.folded(tmp_path / "data", "cpu")
    for part, ns in truth.items():
        assert tool.time_under(stacks, part) == pytest.approx(ns, abs=0.15 * sum(truth.values()))
