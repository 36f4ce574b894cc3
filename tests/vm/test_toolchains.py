# SPDX-License-Identifier: GPL-2.0-only
"""Builds on a newer Debian, and loads the BPF of each supported clang on each kernel.

What the verifier accepts depends on the code that clang chose, and on the paths that the
recording's settings leave open. So every clang's programs record in every mode.
"""
import functools
import json
import os
import re

import pytest

from support import guest
from vm.runner import build, kernels, toolchain

SUITE = os.environ.get("PARPROF_SUITE", toolchain.STABLE)
BPFTOOL = "/usr/sbin/bpftool"
# Reading them takes as long as the loads, and changes none.
HIDE_SYMBOLS = "echo 2 >/proc/sys/kernel/kptr_restrict"

# Each call graph, each source, each kind of target, and each way to see a thread's return.
MODES = {
    "dwarf": "{} record --source bpf --call-graph dwarf",
    # The most that the verifier has to go through.
    "most": "{} record --source module -e cpu-clock:p -G / --with-bpf address_space.o --with "
            "code_page_size,data_page_size,vma_dirty_pages,wall,stall,level,bpf",
    "fp": "PARPROF_WITHOUT=sched_exit_tp {} record --source module --call-graph fp -a "
          "--with code_page_size --with-bpf address_space.o",
    "none": "{} record --source bpf --call-graph none -G / -C 0-1",
}
# The others have the verifier of 6.12, so the clangs in between need not be tried on them.
VERIFIERS = ("6.1", "6.12", "latest")


def tools_for(kernel):
    arch = kernels.get(kernel).arch
    newer = toolchain.get(SUITE)
    clangs = newer.clangs if kernel in VERIFIERS else newer.clangs[-1:]
    return [build.tool(arch), *(build.tool_with_bpf(arch, newer, clang) for clang in clangs)]


@functools.cache
def recordings(kernel):
    """{(tool, mode): Result}. On VERIFIERS, the recorded command lists the loaded programs."""
    tools = tools_for(kernel)
    example = build.example(kernels.get(kernel).arch, "address_space")
    job, helpers = ("bpftool --json prog", [BPFTOOL]) if kernel in VERIFIERS else ("true", [])
    trials = [(tool, mode) for tool in tools for mode in MODES]
    if kernel == "debug":
        # A load is slow there. test_record_siblings.py loads the oldest clang's.
        trials = [(tools[-1], "dwarf")]
    scripts = {(tool.name, mode): f"{HIDE_SYMBOLS}; PARPROF_DEBUG=1 "
               f"{MODES[mode].format(tool.name)} -F 20 -qo /tmp/data -- {job}"
               for tool, mode in trials}
    return guest.run_each(scripts, kernel=kernel, add=[*tools[1:], *helpers], data=[example])


@pytest.mark.parametrize("kernel", guest.KERNELS)
def test_bpf_of_every_clang_loads(kernel):
    results = recordings(kernel)
    assert any("clang" in tool for tool, _ in results)
    refused = [f"{tool}, {mode}: {result.stderr[-2000:]}"
               for (tool, mode), result in results.items() if result.status]
    assert not refused, "\n".join(refused)


def test_the_modes_leave_no_program_untried():
    skeleton = (build.BUILD / "gen/parprof.skel.h").read_text()
    programs = set(re.findall(r"struct bpf_program \*(\w+);", skeleton))
    loaded = {}
    for kernel in VERIFIERS:
        for (tool, _), result in recordings(kernel).items():
            names = {program.get("name") for program in json.loads(result.stdout)}
            loaded.setdefault(tool, set()).update(names)
    assert "on_switch" in programs
    assert loaded
    for tool, names in loaded.items():
        assert programs <= names, tool


def test_a_newer_debian_builds_a_tool_that_records():
    newer = toolchain.get(SUITE)
    output = f"build/{SUITE}"
    newer.make(f"O={output}", "CFLAGS=-O0", "all", "man", "completions")
    tool, data = f"/mnt/{output}/parprof", f"/mnt/{output}/sleep.data"
    newer.run(tool, "record", "-o", data, "--", "sleep", "0.2")
    report = json.loads(newer.run(tool, "report", "-i", data, "--json"))
    assert report["complete"]
    assert [thread["comm"] for thread in report["threads"]] == ["sleep"]
    assert report["threads"][0]["blocked_ns"] > 100e6
