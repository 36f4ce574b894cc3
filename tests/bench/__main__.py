# SPDX-License-Identifier: GPL-2.0-only
"""Measures parprof beside perf. docs/performance.md explains the tables."""

import argparse
import os
import shutil
import subprocess
import tempfile

from bench import counted, native, predictions
from support import tool

USUAL = [native.switches, native.slowdown, native.size, native.start, native.report, native.memory,
         counted.instructions, counted.bystanders, predictions.known_shapes,
         predictions.real_programs]
WITHOUT_PEER = [predictions.known_shapes, predictions.real_programs, predictions.whatif_speed,
                native.endurance, native.contention]
PARTS = {part.__name__: part for part in (*USUAL, counted.other_instructions, *WITHOUT_PEER)}


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--perf", required=True)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"there is no part '{unknown.pop()}'; choose from {', '.join(PARTS)}")
    perf = shutil.which(args.perf)
    about = subprocess.run([perf, "version", "--build-options"], capture_output=True,
                           text=True).stdout if perf else "no perf"
    parts = [PARTS[name] for name in args.parts] or USUAL
    if set(parts) - set(WITHOUT_PEER) and "bpf_skeletons: [ on" not in about:
        parser.error(f"{args.perf} has no --off-cpu; set PERF to a perf of 6.15 or later that was"
                     " built with BUILD_BPF_SKEL=1")
    print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs, {about.splitlines()[0]}\n")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=tool.BUILD) as directory:
        os.chdir(directory)
        for part in parts:
            print(f"## {part.__name__}\n", flush=True)
            part(perf, args.rounds)


main()
