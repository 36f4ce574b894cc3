# SPDX-License-Identifier: GPL-2.0-only
"""`make demo` on a real job."""

import os
import re
import shutil
import subprocess

from support import tool


def test_the_serial_step_has_more_of_the_wall_time_than_of_the_cpu_time(tmp_path):
    shutil.copy(tool.PARPROF, tmp_path)
    done = subprocess.run([tool.ROOT / "scripts/demo", tmp_path], capture_output=True, text=True,
                          env={**os.environ, "CC": "gcc", "CFLAGS": "-O0"})
    assert done.returncode == 0, done.stderr
    wall, cpu = map(float, re.search(r"([\d.]+)% +([\d.]+)% .* xz\b", done.stdout).groups())
    assert wall > cpu > 0
    assert "cc1" in done.stdout
