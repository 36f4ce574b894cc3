# SPDX-License-Identifier: GPL-2.0-only
"""Runs commands under each profiler, and measures the whole tree of processes."""

import dataclasses
import os
import subprocess
import tempfile
import time
from pathlib import Path

from support import tool

HZ = "999"


@dataclasses.dataclass
class Cost:
    seconds: float
    cpu: float
    switches: int
    megabytes: float  # the largest process
    output: str
    lost: int = 0  # records, if parprof recorded to ours.data


def measure(*argv):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        child = subprocess.Popen(list(map(str, argv)), stdin=subprocess.DEVNULL, stdout=out,
                                 stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        child.returncode = status
        out.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"bench: {' '.join(map(str, argv))} failed:\n{errors.read(2000)}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_nvcsw + usage.ru_nivcsw,
                    usage.ru_maxrss / 1024, out.read(4096))


def in_turn(commands, rounds):
    """Returns {name: [Cost]}. Taking turns spreads the machine's moods over all of them."""
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, argv in commands.items():
            costs[name].append(measure(*argv))
            if "ours.data" in argv:
                costs[name][-1].lost = tool.report("ours.data")["lost"]
            for old in Path().glob("*.old"):
                old.unlink()
    return costs


def peer(perf, *options):
    return [perf, "record", "-q", "-g", "--latency", "--off-cpu", "-F", HZ, "-o", "peer.data",
            *options, "--"]


def ours(*options, program=tool.PARPROF):
    return [program, "record", "-q", "-F", HZ, "-o", "ours.data", *options, "--"]


def build(seconds=0):
    """Builds parprof itself, at least once."""
    make = f"make -s -B -j{os.cpu_count()} -C {tool.ROOT} O=$PWD/tree CC=gcc"
    return ["env", "-u", "MAKEFLAGS", "bash", "-ec",
            f"while {make}; ((SECONDS < {seconds})); do :; done"]
