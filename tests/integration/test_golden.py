# SPDX-License-Identifier: GPL-2.0-only
"""A recording of each format version must open, whole, for ever.

v1.data is `record -F 199 --with level -- phases 300 2` with the source module. Beside it is what
that workload printed of its own phases.
"""

import json
import re

import pytest

from support import situations, tool

GOLDEN = tool.ROOT / "tests/golden"
SAMPLES = {1: 172}
FORMAT = (tool.ROOT / "user/file/format.h").read_text()
CURRENT = int(re.search(r"PP_FILE_VERSION (\d+)", FORMAT)[1])


@pytest.mark.parametrize("version", range(1, CURRENT + 1))
def test_a_golden_recording(version):
    path = GOLDEN / f"v{version}.data"
    assert path.read_bytes()[8] == version
    take = situations.Take(path, [json.loads(path.with_suffix(".json").read_text())], points=2)
    take.check_sums()
    situations.check_phases(take)
    assert (take.report["source"], take.report["target"]) == ("module", "phases 300 2")
    [sleep] = [wait for wait in take.waits("sleep_phase") if wait["class"] == "sleep"]
    assert sleep["waker"]["kind"] == "timer"
    samples = [event for event in tool.script(path) if "values" in event]
    assert {sample["values"]["level"] for sample in samples} == {1, 2}
    assert len(samples) == take.report["samples"] == SAMPLES[version]
