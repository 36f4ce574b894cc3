# SPDX-License-Identifier: GPL-2.0-only
"""Reading perf.data that only a guest may record: every CPU, tracepoints, the module's counters."""

import pytest

from support import guest, tool

RECORDINGS = {
    "system": "record -a -g -e cpu-clock -F 199 --switch-events",
    "sched": "sched record -g -m 4M",
    "siblings": "record -a -F 199"
                " -e {cpu-clock,parprof/wall/,parprof/running/,parprof/parallelism/}:S",
}


@pytest.fixture(scope="module")
def result():
    return guest.run("\n".join(
        f"perf {command} -N --no-bpf-event -o out/{name}.data -- medley 200 5 >out/{name}.json"
        for name, command in RECORDINGS.items()), workloads=["medley"], icount=True, cpus=2)


def workload_threads(report):
    return [thread for thread in report["threads"] if thread["comm"] == "medley"]


@pytest.mark.parametrize("name", RECORDINGS)
def test_times_match_the_workloads_clocks(result, tmp_path, name):
    report, truth = tool.report(result.save(f"{name}.data", tmp_path)), result.json(f"{name}.json")
    main, helper = sorted(workload_threads(report), key=lambda thread: thread["tid"])
    assert report["complete"]
    assert main["running_ns"] + helper["running_ns"] >= 0.9 * sum(truth["cpu"].values())
    assert main["blocked_ns"] >= 0.95 * 200_000_000
    assert sum(entry["wall_ns"] for entry in report["parallelism"]) == report["elapsed_ns"]
    assert not any(entry["wall_ns"] for entry in report["parallelism"] if entry["level"] > 2)
    assert not any("contradict" in text for text in report["warnings"])


def test_perf_sched_shows_who_woke_whom(result, tmp_path):
    path = result.save("sched.data", tmp_path)
    main = min(thread["tid"] for thread in workload_threads(tool.report(path)))
    waits = [event for event in tool.script(path)
             if event["event"] == "offcpu-time" and event["tid"] == main]
    rest = [wait for wait in waits if wait["blocked_ns"] >= 190_000_000][-1]
    assert rest["waker"]["kind"] in ("timer", "interrupt") and rest["runnable_ns"] > 0


def test_the_modules_counters_divide_wall_time(result, tmp_path):
    report = tool.report(result.save("siblings.data", tmp_path))
    running = sum(thread["running_ns"] for thread in report["threads"])
    # Each sample's mean level is rounded, so this holds only roughly.
    assert sum(entry["level"] * entry["wall_ns"] for entry in report["parallelism"]) == (
        pytest.approx(running, rel=0.15))
    assert any("module's counters" in text for text in report["warnings"])
