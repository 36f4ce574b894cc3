# SPDX-License-Identifier: GPL-2.0-only
"""Real recordings of programs with a planted bottleneck. tests/vm has those that need quiet."""

import contextlib
import os
import subprocess

import pytest

from support import tool
from support.synth import MS


def go_first():
    """Otherwise the bottleneck on a busy machine really is the lack of a free CPU."""
    with contextlib.suppress(OSError):
        os.nice(-20)
    with contextlib.suppress(OSError), open("/proc/self/autogroup", "w") as group:
        group.write("-20")


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, start_new_session=True,
                          preexec_fn=go_first).stdout


def record(path, *command):
    return run(tool.PARPROF, "record", "-o", path, "--", *command)


@pytest.mark.parametrize("program", ["relay", "quick-relay"])
def test_a_spinner_beside_hand_offs_is_not_critical(program, tmp_path):
    path = tmp_path / "data"
    record(path, tool.workload("planted"), program)
    assert tool.share(path, "cpu", "spinner") > 0.2
    assert tool.share(path, "critical", "spinner") < 0.05
    assert tool.share(path, "critical", "runner") > 0.9
    report = tool.report(path)
    assert sum(row["critical_ns"] for row in report["rows"]) == report["elapsed_ns"]


def test_make_and_gcc_are_not_blamed_for_their_children(tmp_path):
    (tmp_path / "Makefile").write_text("all: a.o b.o c.o d.o\n\tsleep 0.5\n"
                                       "a.o b.o c.o d.o: source.c\n\tgcc -O2 -c -o $@ $<\n")
    (tmp_path / "source.c").write_text("".join(
        f"int f{i}(int n) {{ int s = 0; while (n--) s += n % {i + 2}; return s; }}\n"
        for i in range(40)))
    path = tmp_path / "make.data"
    record(path, "env", "-u", "MAKEFLAGS", "make", "-C", tmp_path, "-j2")
    report = tool.report(path, "--sort", "comm,class")
    parents = [row for row in report["rows"]
               if row["comm"] in ("make", "gcc") and row["class"] not in (None, "cpu", "io")]
    assert sum(row["wait_ns"] for row in parents) > 0.5 * report["elapsed_ns"]
    for metric in ("wall_ns", "critical_ns"):
        assert sum(row[metric] for row in parents) < 0.02 * report["elapsed_ns"]
        assert sum(row[metric] for row in report["rows"] if row["comm"] == "sleep") >= 495 * MS
