# SPDX-License-Identifier: GPL-2.0-only
"""Prints the tables of docs/study.md."""

import json
import tempfile
from pathlib import Path

from bench.table import print_table
from support import guest, situations, tool

KERNELS = ("6.1", "6.12", "latest")
MAIN = "6.12"
LEVEL = {"level-sibling": ("sibling event", "module"), "level-bpf": ("BPF", "bpf"),
         "level-switches": ("switch records", "events")}
PAGE = {"page-bit": "`sample_type` bit", "page-sibling": "sibling event", "page-bpf": "BPF",
        "page-mmaps": "mmap records"}
COSTS = ["Bytes a sample", "Bytes a switch", "Instructions a sample", "Instructions a switch"]


def try_mechanisms(kernel):
    results = guest.run_each(
        {way: f"mechanisms {way} mechanisms_side.o"
         for way in ("unsampled", "plain", *LEVEL, *PAGE)},
        kernel=kernel, icount=True, add=[tool.BUILD / "bench/mechanisms"],
        data=[tool.BUILD / "tests/bench/mechanisms_side.o"])
    assert kernel != MAIN or not any(r.status for r in results.values()), results
    return {way: json.loads(result.stdout) for way, result in results.items() if not result.status}


def costs(trials, way):
    """What `way` adds to plain samples."""
    def of(trial):
        return (trial["sample_bytes"] / trial["samples"], trial["switch_bytes"],
                (trial["loops_ns"] - trials["unsampled"]["loops_ns"]) / trial["samples"],
                trial["switch_ns"])
    return [round(ours - plain) for ours, plain in zip(of(trials[way]), of(trials["plain"]))]


def worst_phase_errors():
    """By source, in points of the elapsed time."""
    sources = [source for _, source in LEVEL.values()]
    results = guest.run_each({s: f"parprof record -q --source {s} -o out/{s} -- phases 1500"
                              for s in sources}, kernel=MAIN, cpus=4, workloads=["phases"])
    with tempfile.TemporaryDirectory() as directory:
        for source, result in results.items():
            take = situations.Take(result.save(source, Path(directory)),
                                   [json.loads(result.stdout)], 0)
            yield source, max(abs(ns - take.truth[phase]) for phase, ns
                              in situations.phase_times(take).items()) / take.elapsed * 100


def main():
    trials = {kernel: try_mechanisms(kernel) for kernel in KERNELS}
    main_trials, errors = trials[MAIN], dict(worst_phase_errors())
    plain = main_trials["plain"]
    print(f"A plain sample is {plain['sample_bytes'] // plain['samples']} bytes and"
          f" {(plain['loops_ns'] - main_trials['unsampled']['loops_ns']) // plain['samples']}"
          f" instructions, and a plain switch {plain['switch_ns']:.0f} instructions.\n")
    print_table(["Parallelism from", *COSTS, "Worst phase error"],
                [[name, *costs(main_trials, way), f"{errors[source]:.2f} points"]
                 for way, (name, source) in LEVEL.items()])
    print_table(["Page size from", *COSTS, "Right: small", "hugetlb", "transparent"],
                [[name, *costs(main_trials, way),
                  *(f"{right / seen:.0%}" for right, seen
                    in zip(main_trials[way]["right"], main_trials[way]["seen"]))]
                 for way, name in PAGE.items()])
    print_table(["Way", *KERNELS],
                [[way, *("fails" if way not in trials[kernel] else
                         "works" if trials[kernel][way]["inherits"] else "no inheritance"
                         for kernel in KERNELS)] for way in (*LEVEL, *PAGE)])


if __name__ == "__main__":
    main()
