# SPDX-License-Identifier: GPL-2.0-only
"""Benchmarks in a guest with one CPU, where a nanosecond is an instruction."""

import concurrent.futures
import functools
import shutil
import subprocess
from pathlib import Path

from bench.running import ours, peer
from bench.table import print_table
from support import guest, tool

# The first five seconds use up parprof's allowance of stacks for short runs, and let it meet all
# the code. All busy time counts, the recorder's too. A real disk would answer in the host's time,
# so fio gets one with a timer.
MEASURE = """
cat >measure <<'END'
clocks() {
    awk '/^now at/ { now = $3 } /idle_sleeptime|iowait_sleeptime/ { idle += $3 }
         /^ctxt/ { printf "%.0f %s\\n", now - idle, $2 }' /proc/timer_list /proc/stat
}
warm=$(($(date +%s) + 5))
while [ "$(date +%s)" -le $warm ]; do { clocks; "$@"; } >/dev/null; done
clocks; "$@" >/dev/null; clocks
END
rmmod null_blk; insmod /usr/lib/drivers/null_blk.ko irqmode=2 completion_nsec=100000
echo never >/sys/kernel/mm/transparent_hugepage/enabled  # khugepaged would land in some runs
sleep 20
"""
LOADS = {
    "ping-pong": "pingpong 50000",
    "hackbench": "hackbench --pipe --groups 1 --fds 4 --loops 30000",
    "fio": "fio --name=job --filename=/dev/nullb0 --ioengine=libaio --direct=1 --rw=randread"
           " --numjobs=4 --io_size=24m --thread --output=/dev/null",
    "10,000 threads": "situations idlers 10000 200",
    "build": "make -s -B -j2 -C project",
}
MAKEFILE = """
all: $(patsubst %.i,%.o,$(wildcard *.i))
%.o: %.i; gcc -O2 -g -c $<
"""


def output(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


@functools.cache
def project():
    """The sources of our file format, preprocessed, so that the guest needs no headers."""
    folder = Path("project").resolve()
    folder.mkdir(exist_ok=True)
    (folder / "Makefile").write_text(MAKEFILE)
    flags = ["-D_GNU_SOURCE", f"-I{tool.ROOT}/user", f"-I{tool.ROOT}/include",
             *output("pkg-config", "--cflags", "glib-2.0").split()]
    for source in (tool.ROOT / "user/file").glob("*.c"):
        (folder / f"{source.stem}.i").write_text(output("gcc", "-E", *flags, source))
    return folder


def run(perf, script):
    programs = [*map(shutil.which, ("hackbench", "fio", "make", "gcc", "as")),
                output("gcc", "-print-prog-name=cc1").strip()]
    return guest.run(script, icount=True, perf=perf, driver="null_blk", memory=4096, add=programs,
                     data=[project()], workloads=["pingpong", "situations"])


def cost(perf, command):
    """Returns the instructions and the switches of the last run."""
    result = run(perf, MEASURE + command)
    before, switches_before, after, switches_after = map(int, result.stdout.split()[-4:])
    return after - before, switches_after - switches_before


def added(perf, commands):
    """Returns the plain cost of a switch, and {name: what that command adds to it}."""
    project()
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        costs = dict(zip(commands, pool.map(lambda text: cost(perf, text), commands.values())))
    base, switches = costs.pop("none")
    return base / switches, {name: (ns - base) / switches for name, (ns, _) in costs.items()}


def recorder(source, call_graph):
    return " ".join(ours("--source", source, "--call-graph", call_graph, program="parprof"))


def instructions(perf, rounds, loads=("ping-pong",)):
    wrappers = {"none": "", "peer": " ".join(peer("perf")), **{
        f"`{source}`, {call_graph}": recorder(source, call_graph)
        for call_graph in ("fp", "dwarf") for source in ("module", "bpf")}}
    rows, shares = [], []
    for load in loads:
        base, more = added(perf, {name: f"{wrapper} sh measure {LOADS[load]}"
                                  for name, wrapper in wrappers.items()})
        peers = more.pop("peer")
        rows.append([load, f"{base:,.0f}", f"{peers:,.0f}",
                     *(f"{each:,.0f} ({each / peers:.2f})" for each in more.values())])
        shares.append([load, *(f"{each / base:.1%}" for each in (peers, *more.values()))])
    print_table(["Load", "Instructions a switch", "Peer adds", *[*wrappers][2:]], rows)
    print_table(["Share added to the load", *[*wrappers][1:]], shares)


def other_instructions(perf, rounds):
    instructions(perf, rounds, [*LOADS][1:])


def bystanders(perf, rounds):
    load = "sh measure pingpong 20000"
    commands = {"none": f"rmmod parprof; {load}", "the module, unused": load}
    for source in ("module", "bpf"):
        commands[f"`stat --source {source}`"] = f"parprof stat --source {source} -- {load}"
        commands[f"outside `record --source {source}`"] = (
            f"{recorder(source, 'dwarf')} sleep 1000 >/dev/null & sleep 10; {load};"
            " kill $!; sleep 5")
    print_table(["Ping-pong under", "Added instructions a switch"],
                [[name, f"{each:.0f}"] for name, each in added(perf, commands)[1].items()])
