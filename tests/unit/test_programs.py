# SPDX-License-Identifier: GPL-2.0-only
"""Runs each Check program in this folder."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import tool


@pytest.mark.parametrize("name", sorted(p.stem for p in Path(__file__).parent.glob("*.c")))
def test_program(name, tmp_path):
    done = subprocess.run([tool.BUILD / "unit" / name], capture_output=True, cwd=tmp_path,
                          errors="replace", env={**os.environ, "CK_TIMEOUT_MULTIPLIER": "50"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Checks: [1-9]\d*, Failures: 0, Errors: 0", done.stdout)
