# SPDX-License-Identifier: GPL-2.0-only
"""Threads whose birth or end did not fit in the buffer."""

import json
import signal
import subprocess

import pytest

from support import tool


def recorded_ns(path):
    done = tool.run("report", "-i", path, "--json", status=None)
    return json.loads(done.stdout)["elapsed_ns"] if done.returncode == 0 else 0


@pytest.fixture(scope="module")
def overrun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overrun")
    path = folder / "parprof.data"
    argv = [tool.PARPROF, "record", "--source", "bpf", "--", tool.workload("latecomers")]
    with subprocess.Popen(argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as recorder:
        try:
            tool.wait_for(lambda: (folder / "ready").exists() and recorded_ns(path) > 0.9e9)
            recorder.send_signal(signal.SIGSTOP)
            print(file=recorder.stdin, flush=True)
            tool.wait_for((folder / "full").exists)
        finally:
            recorder.send_signal(signal.SIGCONT)
        tool.wait_for(lambda: tool.report(path)["lost"])
        output = recorder.communicate("\n")[0]
    truth = {key: value for line in output.splitlines() for key, value in json.loads(line).items()}
    return path, tool.report(path), truth


def test_a_thread_is_introduced_again(overrun):
    path, report, truth = overrun
    [thread] = [each for each in report["threads"] if each["tid"] == truth["tid"]]
    assert thread["comm"] == "latecomer"
    assert thread["lifetime_ns"] >= truth["lived"]
    assert thread["running_ns"] >= 0.99 * truth["cpu"]
    assert tool.time_under(tool.folded(path, "cpu"), "start_thread", "latecomer") > truth["cpu"] / 2


def test_a_thread_whose_end_was_lost_does_not_wait_on(overrun):
    _, report, truth = overrun
    [thread] = [each for each in report["threads"] if each["comm"] == "leaver"]
    assert 0 < thread["lifetime_ns"] <= truth["left_at"] - report["start_ns"]
