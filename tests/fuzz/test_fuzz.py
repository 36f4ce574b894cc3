# SPDX-License-Identifier: GPL-2.0-only
"""A short, seeded run of each fuzzer. FUZZ_SECONDS asks for a longer, random one."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest

from support import tool

HERE = Path(__file__).parent
RUNS = 3000
# Memory that is kept for each new name shows only after thousands of them.
MORE_RUNS = {"options": 20000}


@pytest.mark.parametrize("name", sorted(path.stem for path in HERE.glob("*.c")))
def test_fuzzer(name, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    runpy.run_path(HERE / f"seeds_{name}.py")["seeds"](corpus)
    for finding in HERE.glob(f"findings/{name}-*"):
        (corpus / finding.name).write_bytes(finding.read_bytes())
    seconds = os.environ.get("FUZZ_SECONDS")
    runs = MORE_RUNS.get(name, RUNS)
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={runs}"]
    done = subprocess.run([tool.BUILD / "fuzz" / f"fuzz-{name}", *length, "-timeout=60",
                           "-close_fd_mask=3", corpus], cwd=tmp_path, capture_output=True,
                          errors="replace", env={**os.environ, "G_SLICE": "always-malloc"})
    assert done.returncode == 0, f"in {tmp_path}:\n{done.stderr[-6000:]}"
    assert int(re.search(r"Done (\d+) runs", done.stderr)[1]) >= (1 if seconds else runs)
