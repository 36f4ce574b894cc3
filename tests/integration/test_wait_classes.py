# SPDX-License-Identifier: GPL-2.0-only
"""Each way to wait gets its class and its waker, whether or not the kernel's names are shown."""

import subprocess

import pytest

from support import tool, wait_kinds

WITHOUT_NAMES = ["setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog"]


@pytest.mark.parametrize("hidden", [False, True])
def test_classes_and_wakers(hidden, tmp_path):
    argv = [*WITHOUT_NAMES * hidden, tool.PARPROF, "record", "--source", "bpf", "--",
            tool.workload("wait_kinds")]
    output = subprocess.run(argv, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout
    waits = wait_kinds.check(tmp_path / "parprof.data", output, on_host=True)
    frames = [frame["sym"] for frame in waits["sleep_nanosleep"]["stack"]]
    assert any("nanosleep" in name for name in frames[:frames.index("clock_nanosleep")]) != hidden


def test_a_timeout_is_no_lock_to_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tool.record("data", tool.workload("wait_kinds"), options=["--source", "bpf"])
    waiters = {each["sym"] for lock in tool.report("data", "--locks")["locks"]
               for each in lock["wakers"]}
    assert "lock_futex_posted_in_time" in waiters and "sleep_futex_timeout" not in waiters
