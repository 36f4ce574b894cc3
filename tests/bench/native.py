# SPDX-License-Identifier: GPL-2.0-only
"""Benchmarks on this machine. Each takes the peer's path and a number of rounds."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from bench.running import build, in_turn, measure, ours, peer
from bench.table import print_table, ratio, spread
from support import tool

PINGPONG = [tool.workload("pingpong"), 500000]
LOADS = {
    "ping-pong": PINGPONG,
    "hackbench": ["hackbench", "--pipe", "--groups", 4, "--loops", 3000],
    "fio": ["fio", "--name=job", "--filename=fio.img", "--size=64m", "--io_size=160m",
            "--ioengine=libaio", "--direct=1", "--rw=randread", "--numjobs=4",
            "--output=/dev/null"],
    "10,000 threads": [tool.workload("situations"), "idlers", 10000],
    "build": build(),
}
# Prints the command's times, between two readings of the CPU time of the recorder, our parent.
TIMED = """
ticks() { awk '{ print $14 + $15 }' /proc/$PPID/stat; }
TIMEFORMAT='%R %U %S'
ticks; { time "$@" >/dev/null; } 2>&1 && ticks
"""


def switches(perf, rounds):
    """The CPU time that each profiler adds, its own included and its start-up left out."""
    wrappers = {"none": [], "peer": peer(perf), "fp": ours("--source", "bpf", "--call-graph", "fp"),
                "dwarf": ours("--source", "bpf")}
    idle = in_turn({name: [*argv, "true"] for name, argv in wrappers.items()}, rounds)
    rows = []
    for load, command in LOADS.items():
        measure(*command)
        costs = in_turn({name: [*argv, *command] for name, argv in wrappers.items()}, rounds)
        count = statistics.median(cost.switches for cost in costs["none"])
        cpu = {name: [c.cpu - statistics.median(i.cpu for i in idle[name]) for c in costs[name]]
               for name in wrappers}
        plain = cpu.pop("none")
        added = {name: [(c - base) / count * 1e6 for c, base in zip(each, plain)]
                 for name, each in cpu.items()}
        rows.append([load, f"{count:,.0f}", f"{statistics.median(plain) / count * 1e6:.2f}",
                     *map(spread, added.values()), ratio(added["fp"], added["peer"]),
                     ratio(added["dwarf"], added["peer"]),
                     sum(cost.lost for each in costs.values() for cost in each)])
    print_table(["Load", "Switches", "CPU µs a switch", "Peer adds", "`bpf`, fp adds",
                 "`bpf`, DWARF adds", "fp / peer", "DWARF / peer", "Records lost"], rows)


def slowdown(perf, rounds):
    """Of the build itself, with the defaults. The recorder's share is the less noisy figure."""
    timed = ["bash", "-c", TIMED, "-", *build()]
    defaults = [tool.PARPROF, "record", "-q", "--"]
    costs = in_turn({"none": timed, "parprof": [*defaults, *timed], "peer": [*peer(perf), *timed]},
                    rounds)
    seconds, shares = {}, {}
    for name, each in costs.items():
        runs = [map(float, cost.output.split()) for cost in each]
        seconds[name], shares[name] = zip(*(
            (elapsed, 100 * (after - before) / os.sysconf("SC_CLK_TCK") / (user + system))
            for before, elapsed, user, system, after in runs))
    print_table(["Build under", "Seconds", "Slowdown in each round, %",
                 "Recorder's CPU time, % of the build's"],
                [[name, spread(each), spread([100 * (a / b - 1) for a, b
                                              in zip(each, seconds["none"])], "{:.1f}"),
                  spread(shares[name], "{:.1f}")] for name, each in seconds.items()])


def size(perf, rounds):
    sizes = {}
    for name, wrapper, path in (("parprof", ours(), "ours.data"), ("peer", peer(perf), "peer.data"),
                                ("peer `-z`", peer(perf, "-z"), "peer.data")):
        sizes[name] = [measure(*wrapper, *PINGPONG) and os.stat(path).st_size / 1e3
                       for _ in range(min(rounds, 3))]
    print_table(["A million switches", "kB", "parprof / this"],
                [[name, spread(each, "{:,.0f}"), ratio(sizes["parprof"], each)]
                 for name, each in sizes.items()])


def start(perf, rounds):
    costs = in_turn({"parprof": [tool.PARPROF, "record", "true"], "peer": [*peer(perf), "true"]},
                    3 * rounds)
    seconds = {name: [cost.seconds for cost in each] for name, each in costs.items()}
    print_table(["`record -- true`", "Seconds", "parprof / this"],
                [[name, spread(each, "{:.3f}"), ratio(seconds["parprof"], each)]
                 for name, each in seconds.items()])


def report(perf, rounds):
    job = ["sh", "-c", 'timeout "$@"; test $? = 124', "-"]
    endless = build(3600)
    for seconds in (6, 60):
        measure(tool.PARPROF, "record", "-o", f"{seconds}.data", *job, seconds, *endless)
    measure(perf, "record", "-q", "-F", 499, "--call-graph", "dwarf", "-o", "peer.data", *job, 60,
            *endless)
    costs = in_turn({f"parprof, {seconds} s": [tool.PARPROF, "report", "-i", f"{seconds}.data"]
                     for seconds in (6, 60)}, rounds)
    costs["perf, 60 s"] = [measure(perf, "report", "--stdio", "--no-inline", "-i", "peer.data")]
    seconds = {name: [cost.seconds for cost in each] for name, each in costs.items()}
    print_table(["`report` of a build", "Seconds", "MB", "Time / that of parprof, 60 s"],
                [[name, spread(seconds[name], "{:.3f}"), f"{each[0].megabytes:.0f}",
                  ratio(seconds[name], seconds["parprof, 60 s"])] for name, each in costs.items()])


def watch_memory(command):
    """The recorder's own peak so far, in MB, about five times a second."""
    peaks = []
    with subprocess.Popen(list(map(str, [tool.PARPROF, "record", "--", *command])),
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None:
            status = Path(f"/proc/{recorder.pid}/status").read_text().split()
            if "VmHWM:" in status:
                peaks.append(int(status[status.index("VmHWM:") + 1]) / 1024)
            time.sleep(0.2)
    assert recorder.returncode == 0
    return peaks


def memory(perf, rounds):
    print_table(["Load", "Recorder's peak, MB"],
                [[load, f"{watch_memory(command)[-1]:.0f}"] for load, command in LOADS.items()])


def endurance(perf, rounds):
    """Ten minutes of building."""
    peaks = watch_memory(build(600))
    print_table(["Tenth of the run", *range(1, 11)],
                [["Peak so far, MB", *(f"{peaks[len(peaks) * i // 10 - 1]:.0f}"
                                       for i in range(1, 11))]])


def contention(perf, rounds):
    """Pairs on CPUs of their own, so that every switch changes the level. Run it on many CPUs."""
    cpus = sorted(os.sched_getaffinity(0))
    status = json.loads(measure(tool.PARPROF, "status", "--json").output)
    wrappers = {"none": [], **{
        source["name"]: [tool.PARPROF, "stat", "--source", source["name"], "--"]
        for source in status["sources"][:2] if source["works"]}}
    rows, pairs = [], 1
    while 2 * pairs <= len(cpus):
        script = "".join(f"taskset -c {a},{b} {tool.workload('pingpong')} 50000 1000 2 & "
                         for a, b in zip(cpus[:pairs], cpus[pairs:])) + "wait"
        costs = in_turn({name: [*argv, "sh", "-c", script] for name, argv in wrappers.items()},
                        rounds)
        firsts = {name: [json.loads(cost.output.splitlines()[0]) for cost in each]
                  for name, each in costs.items()}
        rows.append([2 * pairs, *(spread([run["ns"] / run["switches"] for run in each], "{:.0f}")
                                  for each in firsts.values())])
        pairs *= 2
    print_table(["CPUs", *(f"ns a hand-over, {name}" for name in wrappers)], rows)
