# SPDX-License-Identifier: GPL-2.0-only
"""`make demo` on a real job."""

import os
import re
import shutil
import subprocess

import pytest

from support import tool


def test_the_serial_step_counts_in_full_and_the_parallel_one_in_part(tmp_path):
    shutil.copy(tool.PARPROF, tmp_path)
    done = subprocess.run([tool.ROOT / "scripts/demo", tmp_path], capture_output=True, text=True,
                          env={**os.environ, "CC": "gcc", "CFLAGS": "-O0"})
    assert done.returncode == 0, done.stderr
    report = tool.report(tmp_path / "demo.data", "--sort", "comm")
    [xz] = [row for row in report["rows"] if row["comm"] == "xz"]
    shown = re.search(r"([\d.]+)% +([\d.]+)% .* xz\b", done.stdout).groups()
    assert [*map(float, shown)] == pytest.approx(
        [100 * xz[metric] / report[metric] for metric in ("wall_ns", "cpu_ns")], abs=0.01)
    # Not shares, which depend on how long others kept each step from a CPU.
    assert xz["wall_ns"] > 0.9 * xz["cpu_ns"] > 0
    pairs = tool.report(tmp_path / "demo.data", "--sort", "comm", "--parallelism", "2")["rows"]
    [cc1] = [row for row in pairs if row["comm"] == "cc1"]
    assert cc1["wall_ns"] < 0.9 * cc1["cpu_ns"] and "cc1" in done.stdout
    answer = tool.whatif(tmp_path / "demo.data", "--faster", "comm:xz")
    assert answer["replayed_ns"] == pytest.approx(answer["elapsed_ns"], rel=0.02)
