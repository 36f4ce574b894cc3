# SPDX-License-Identifier: GPL-2.0-only
"""`make demo` on a real job, and the check of the folders' dependencies."""

import os
import re
import shutil
import subprocess

from support import tool


def test_the_serial_step_has_more_of_the_wall_time_than_of_the_cpu_time(tmp_path):
    shutil.copy(tool.PARPROF, tmp_path)
    done = subprocess.run([tool.ROOT / "scripts/demo", tmp_path], capture_output=True, text=True,
                          env={**os.environ, "CC": "gcc"})
    assert done.returncode == 0, done.stderr
    wall, cpu = map(float, re.search(r"([\d.]+)% +([\d.]+)% .* xz\b", done.stdout).groups())
    assert wall > cpu > 0
    assert "cc1" in done.stdout


def test_an_include_against_the_flow_is_caught(tmp_path):
    for folder in ("module", "bpf", "include", "user/model"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "user/model/a.c").write_text('#include "file/records.h"\n#include "view/json.h"\n')
    done = subprocess.run([tool.ROOT / "scripts/lint-layers", tmp_path], capture_output=True,
                          text=True)
    assert (done.returncode, done.stderr) == (1, "user/model/a.c:2: user/model may not use view\n")
