# SPDX-License-Identifier: GPL-2.0-only
"""Recordings with known answers, and their checks. The same ones run on the host and in guests.

A situation's script records with `record`, and what its workloads print is the truth.
"""

import dataclasses
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import guest, tool, wakers

MS = 10**6
WORKLOADS = ["phases", "situations"]
PRELUDE = """
source={source}; data=$PWD/out/{name}.data; exec >out/{name}.json; cd "$(mktemp -d)"
record() {{ parprof record -q --source $source -o "$data" "$@"; }}
start() {{
    "$@" &
    pid=$!
    trap 'kill -9 $pid 2>/dev/null || :' EXIT
    until [ -e ready ]; do sleep 0.05; done
    sleep 0.2
}}
"""
SITUATIONS = {}


@dataclasses.dataclass
class Take:
    """What one situation left."""
    path: Path
    lines: list
    points: int  # how far a share may be from the truth
    on_host: bool = False

    def __post_init__(self):
        self.truth = {key: value for line in self.lines for key, value in line.items()}
        self.report = tool.report(self.path)
        self.elapsed = self.report["elapsed_ns"]
        self.levels = {row["level"]: row["wall_ns"] for row in self.report["parallelism"]}

    def thread(self, **wanted):
        [found] = [t for t in self.report["threads"] if wanted.items() <= t.items()]
        return found

    def waits(self, function):
        return [event for event in tool.script(self.path) if event["event"] == "offcpu-time"
                and any(frame["sym"] == function for frame in event["stack"])]

    def share(self, ns):
        return pytest.approx(ns, abs=self.elapsed * self.points / 100)

    def check_sums(self, ever_empty=False):
        """While a cgroup is empty, no thread is to blame for the time."""
        assert self.report["complete"] and not self.report["lost"]
        whole = pytest.approx(self.elapsed, rel=0.01)
        assert sum(self.levels.values()) == whole
        assert sum(row["wall_ns"] for row in self.report["rows"]) == whole
        assert ever_empty or sum(thread["wall_ns"] for thread in self.report["threads"]) == whole
        for thread in self.report["threads"]:
            states = thread["running_ns"] + thread["runnable_ns"] + thread["blocked_ns"]
            assert states == pytest.approx(thread["lifetime_ns"], rel=0.01)
        # The histogram and the threads' clocks are kept apart, by the module and BPF if it is used.
        assert sum(thread["running_ns"] for thread in self.report["threads"]) == pytest.approx(
            sum(level * ns for level, ns in self.levels.items()), abs=self.elapsed / 100)


def situation(script):
    def register(check):
        SITUATIONS[check.__name__] = script, check
        return check
    return register


def script_of(name, source):
    return PRELUDE.format(name=name, source=source) + SITUATIONS[name][0]


def check(name, directory, **options):
    lines = Path(directory, f"{name}.json").read_text().splitlines()
    take = Take(Path(directory, f"{name}.data"), [json.loads(line) for line in lines], **options)
    take.check_sums()
    SITUATIONS[name][1](take)


def play_here(name, source, directory, **environment):
    (directory / "out").mkdir()
    path = f"{tool.BUILD}:{tool.BUILD}/workloads:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script_of(name, source)], cwd=directory, check=True, timeout=300,
                   env={**os.environ, **environment, "PATH": path, "TMPDIR": str(directory)})
    check(name, directory / "out", points=2, on_host=True)


def play_in_guest(names, source, directory, **options):
    """Returns a function that checks one of the situations.

    The guest counts instructions for time. Otherwise a busy host would stop its CPUs for longer
    than some of the waits.
    """
    results = guest.run_each({name: script_of(name, source) for name in names}, cpus=4,
                             icount=True, workloads=WORKLOADS, **options)

    def check_one(name):
        result = results[name]
        assert result.status == 0, result.stderr
        for suffix in ("data", "json"):
            result.save(f"{name}.{suffix}", directory)
        check(name, directory, points=3)
    return check_one


def phase_times(take):
    stacks = tool.folded(take.path)
    return {"serial": tool.time_under(stacks, "serial_phase"),
            "parallel": sum(tool.time_under(stacks, name)
                            for name in ("parallel_phase", "parallel_worker")),
            "sleep": tool.time_under(stacks, "sleep_phase", "[wait:sleep]")}


def check_phases(take, slow_cpus=False):
    """With `slow_cpus`, merely starting and ending the parked threads takes over 1% of the run."""
    for phase, ns in phase_times(take).items():
        assert ns == take.share(take.truth[phase]), phase
    parked = [thread for thread in take.report["threads"] if thread["comm"] == "parked"]
    assert len(parked) == 8
    blamed = [(frames[-1], ns) for frames, ns in tool.folded(take.path) if frames[0] == "parked"]
    # While others have the CPUs, the run really does wait for these threads to start.
    assert sum(ns for leaf, ns in blamed if (not slow_cpus or leaf == "[wait:lock]")
               and not (take.on_host and leaf == "[wait:cpu]")) < take.elapsed / 100
    assert max(take.levels) >= 2


@situation("record -- phases 1000")
def phases(take):
    check_phases(take)


@situation("record --call-graph fp -- phases 1000")
def phases_with_frame_pointers(take):
    # The C library has none, so a stack loses the callers of a system call.
    stacks = tool.folded(take.path)
    assert sum(ns for frames, ns in stacks if frames[-1] == "[wait:sleep]") == take.share(
        take.truth["sleep"])
    assert tool.time_under(stacks, "main", "serial_phase") == take.share(take.truth["serial"])


@situation("""unshare -pf --mount-proc sh -ec \\
          'parprof record -q --source "$0" -o "$1" -- phases 1000' $source "$data" """)
def phases_in_a_pid_namespace(take):
    check_phases(take)
    assert all(1 < thread["tid"] < 100 for thread in take.report["threads"])


@situation("start situations flip; record -p $pid -- sh -c \"sleep 1; kill -USR1 $pid; sleep 1\"")
def attach_to_waits_that_cross_both_ends(take):
    start = take.report["start_ns"]
    a, b, c = (take.thread(comm=name) for name in "ABC")
    assert a["blocked_ns"] == pytest.approx(take.elapsed, rel=0.01)
    assert b["blocked_ns"] + b["runnable_ns"] >= take.truth["woke_at"] - start - take.elapsed / 100
    [wait] = [w for w in take.waits("wakes_later") if w["blocked_ns"] > take.elapsed / 4]
    assert wait["period"] == take.share(take.truth["woke_at"] - start)
    assert wait["waker"] == {**wait["waker"], "kind": "outside", "name": "sh"}
    assert c["blocked_ns"] == take.share(start + take.elapsed - take.truth["blocked_at"])
    stacks = tool.folded(take.path, "thread")
    assert tool.time_under(stacks, "always_blocked", "[wait:sleep]") == take.share(take.elapsed)
    assert tool.time_under(stacks, "blocks_later", "[wait:sleep]") == take.share(c["blocked_ns"])


@situation("start situations spin 600000; record -p $pid -- sleep 1")
def attach_to_one_running_thread(take):
    [thread] = take.report["threads"]
    assert max(take.levels) == 1
    assert thread["lifetime_ns"] == pytest.approx(take.elapsed, rel=0.01)
    assert thread["blocked_ns"] == 0
    assert tool.time_under(tool.folded(take.path), "lone_spinner") == take.share(take.elapsed)


@situation("start situations flip; record -t $pid -- sleep 0.5")
def attach_to_one_thread_of_three(take):
    assert len(take.report["threads"]) == 1


@situation("record -- situations crowd 2000")
def four_spinners_on_one_cpu(take):
    assert len(take.lines) == 4
    for truth in take.lines:
        thread = take.thread(tid=truth["tid"])
        assert thread["runnable_ns"] == take.share(truth["queued"])
        assert thread["running_ns"] == take.share(thread["lifetime_ns"] - truth["queued"])
    assert any("CPUs were short" in warning for warning in take.report["warnings"])


@situation("record --off-cpu-thresh 5 -- situations wander")
def a_sleeper_that_changes_cpu(take):
    sleeps = [wait for wait in take.waits("timed_sleep") if wait["class"] == "sleep"]
    assert take.truth["moves"] > 50
    assert len(sleeps) == 100
    assert tool.time_under(tool.folded(take.path, "thread"), "timed_sleep") == take.share(
        take.truth["slept"])
    assert 990 * MS <= sum(wait["period"] for wait in sleeps) <= take.truth["slept"]


@situation("record -- situations side 800")
def a_long_wait_off_the_main_thread(take):
    [wait] = [wait for wait in take.waits("side_sleeper") if wait["class"] == "sleep"]
    assert wait["comm"] == "side" and wait["tid"] != wait["pid"]
    assert wait["period"] == take.share(take.truth["slept"])
    assert take.thread(comm="side")["wall_ns"] >= wait["period"] * 0.99


@situation("""cp "$(command -v situations)" bystander; start ./bystander pinned-spin 600000
          record -- situations pinned-sleep 20""")
def a_sleeper_beside_an_unrelated_spinner(take):
    sleeps = [wait for wait in take.waits("timed_sleep") if wait["class"] == "sleep"]
    assert len(sleeps) == 20
    wakers.check([(wait, "timer") for wait in sleeps], take.on_host)
    assert len(take.report["threads"]) == 1 and max(take.levels) == 1
    assert take.levels[0] >= 400 * MS
    assert b"timed_sleep" in tool.contents(take.path)
    assert b"lone_spinner" not in tool.contents(take.path)


@situation("start situations poll 600; record -p $pid -- sleep 1.2; sleep 0.1; kill -0 $pid")
def a_poll_is_not_interrupted(take):
    first, second, *_ = (wait for wait in take.waits("poller") if wait["class"] == "poll")
    wakers.check([(first, "timer"), (second, "timer")], take.on_host)


@situation("record -- situations naps 4000")
def short_sleeps_at_the_same_depth(take):
    stacks = tool.folded(take.path, "thread")
    for name in ("brief_naps", "longer_naps"):
        assert tool.time_under(stacks, name) == pytest.approx(take.truth[name],
                                                              abs=take.elapsed * 0.03)
