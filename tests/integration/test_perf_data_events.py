# SPDX-License-Identifier: GPL-2.0-only
"""perf.data from events that are no clock, and from precise ones."""

import collections
import subprocess

import pytest

from support import perfdata as pd
from support import perfdata_cases as cases
from support import tool
from support.perfdata import CONTEXT_KERNEL, CONTEXT_USER, MS, Event
from support.perfdata_cases import MAIN, A, B, C

AT_FREQUENCY = pd.SAMPLE_ID_ALL | pd.INHERIT | pd.FREQ
PRECISE = pd.SAMPLE_ID_ALL | pd.INHERIT | 2 << 15
FAULTS = Event("page-faults", pd.SOFTWARE, 2, period=1)
NO_CLOCKS = [
    FAULTS,
    Event("cache-misses", pd.HARDWARE, 3, period=10_000),
    Event("cycles", pd.HARDWARE, period=1_000_000),
    Event("cache-misses", pd.HARDWARE, 3, period=100, flags=AT_FREQUENCY),
    Event("cycles", pd.HARDWARE, period=100, flags=AT_FREQUENCY),
]
no_clocks = pytest.mark.parametrize(
    "event", NO_CLOCKS, ids=lambda event: event.name + "/freq" * (event.flags == AT_FREQUENCY))


def save(file, directory):
    path = directory / "perf.data"
    path.write_bytes(file.bytes())
    return path


def possible_report(file, directory):
    report = tool.report(save(file, directory))
    for thread in report["threads"]:
        assert thread["running_ns"] <= thread["lifetime_ns"], thread
    assert any("estimates" in warning for warning in report["warnings"])
    return report


def shares(report):
    totals = collections.Counter()
    for row in report["rows"]:
        totals[row["dso"].rsplit("/", 1)[-1]] += row["cpu_ns"] / report["cpu_ns"]
    return dict(totals)


@no_clocks
@pytest.mark.parametrize("tids", [(60, 61), (60, 60)], ids=["two tids", "a reused tid"])
def test_a_burst_fits_in_its_thread_and_keeps_its_share(tmp_path, event, tids):
    file = cases.started(event)
    for index in range(300):
        file.sample(10 * index, MAIN, A)
    for start, tid in zip((500, 2500), tids):
        file.fork(start, tid, MAIN)
        for index in range(50):
            file.sample(start + index / 50, tid, B, cpu=1)
        file.exit(start + 1, tid, 1)
    assert shares(possible_report(file, tmp_path)) == pytest.approx({"a": .75, "b": .25}, abs=1e-4)


@no_clocks
def test_threads_together_fit_on_their_cpus(tmp_path, event):
    file = cases.started(event)
    for tid in range(60, 80):
        file.fork(0, tid, MAIN, thread=True)
    for index in range(1, 401):
        file.sample(index, 60 + index % 20, A, cpu=index % 2)
    report = possible_report(file, tmp_path)
    assert 0 < report["cpu_ns"] <= 2 * report["elapsed_ns"]


@pytest.mark.parametrize("event", NO_CLOCKS[:3], ids=lambda event: event.name)
def test_a_single_sample_fits_in_a_brief_thread(tmp_path, event):
    file = cases.started(event)
    for index in range(9):
        file.sample(10 * index, MAIN, A)
    file.fork(20, 60, MAIN)
    file.sample(20.05, 60, B)
    file.exit(20.1, 60)
    assert shares(possible_report(file, tmp_path)) == pytest.approx({"a": .9, "b": .1})


def test_cycles_at_a_frequency_shrink_for_the_main_thread_but_not_for_chance(tmp_path):
    event = NO_CLOCKS[-1]
    file = cases.started(event)
    for index in range(1, 6):
        file.sample(index, MAIN, A)
    possible_report(file, tmp_path)

    file = cases.started(event)
    for index in range(100):
        file.sample(20 * index, MAIN, A)
    file.fork(20, 60, MAIN)
    file.sample(21, 60, B)
    file.exit(22, 60)
    assert tool.report(save(file, tmp_path))["cpu_ns"] == 101 * 10 * MS


def test_sleep_between_events_is_not_taken_for_work(tmp_path):
    file = cases.started(FAULTS)
    for time in [*range(0, 1000, 10), 990.002]:
        file.sample(time, MAIN, A)
    report = possible_report(file, tmp_path)
    assert report["cpu_ns"] == 101 * 2000
    assert any("not of CPU time" in warning for warning in report["warnings"])


def test_cycles_at_a_fixed_period_tell_their_own_rate(tmp_path):
    """The thread works for 100 ms of each 200, and changes CPU. The file has each CPU apart."""
    user, kernel = (Event(f"cycles:{mode}", pd.HARDWARE, period=3_000_000, flags=pd.INHERIT | flag
                          | pd.SAMPLE_ID_ALL)
                    for mode, flag in (("u", pd.EXCLUDE_KERNEL), ("k", pd.EXCLUDE_USER)))
    file = cases.started(user, kernel)
    for cpu in range(2):
        for time in range(cpu, 1000, 2):
            if time % 200 < 100:
                in_user = time % 5 > 0
                file.sample(time, MAIN, A if in_user else B, cpu=cpu,
                            event=user if in_user else kernel)
    report = possible_report(file, tmp_path)
    assert report["cpu_ns"] == pytest.approx(500 * MS, abs=500)
    assert shares(report) == pytest.approx({"a": .8, "b": .2})


def test_a_real_perfs_page_faults_fit_in_their_threads(tmp_path):
    path = tmp_path / "perf.data"
    slow = "import mmap, time\nfor _ in range(2000): mmap.mmap(-1, 1)[0] = 1; time.sleep(2e-4)"
    subprocess.run(["perf", "record", "-qN", "--no-bpf-event", "-e", "page-faults", "-c", "8", "-o",
                    path, "sh", "-c", '/usr/bin/python3 -Sc "$0"; ls /; ls /; :', slow],
                   check=True, stdout=subprocess.DEVNULL)
    threads = tool.report(path)["threads"]
    assert len(threads) >= 3
    assert all(thread["running_ns"] <= thread["lifetime_ns"] for thread in threads), threads


K1, K2, K3 = (2**64 - 2**31 + address for address in (A, B, C))
KERNEL = "[kernel.kallsyms]"


def stack_of(file, directory):
    (event,) = tool.script(save(file, directory))
    return event["stack"]


@pytest.mark.parametrize("event", [
    Event("cycles:pp", pd.HARDWARE, fields=pd.USUAL | pd.CALLCHAIN, flags=PRECISE),
    Event("ibs_op//", 11, fields=pd.USUAL | pd.CALLCHAIN)], ids=["pebs", "ibs"])
@pytest.mark.parametrize("mode, ip, chain, expected", [
    (pd.USER, A + 4, [CONTEXT_USER, B, C + 1], ["a", "c"]),
    (pd.USER, A + 4, [CONTEXT_KERNEL, K1, K2, CONTEXT_USER, A + 8, C + 1], ["a", "c"]),
    (pd.USER, A + 4, [CONTEXT_KERNEL, K1, K2], ["a"]),
    (pd.KERNEL, K1, [CONTEXT_USER, B, C + 1], [KERNEL, "b", "c"]),
    (pd.KERNEL, K1, [CONTEXT_KERNEL, K2, K3, CONTEXT_USER, B], [KERNEL, KERNEL, "b"]),
], ids=["to another library", "into the kernel", "no user chain", "out of the kernel",
        "within the kernel"])
def test_the_leaf_is_the_samples_own_address(tmp_path, event, mode, ip, chain, expected):
    file = cases.started(event)
    file.sample(1, MAIN, ip, mode=mode, chain=chain)
    stack = [frame for frame in stack_of(file, tmp_path) if frame["sym"] != "[truncated]"]
    assert [frame["dso"].rsplit("/", 1)[-1] for frame in stack] == expected
    assert int(stack[0]["addr"], 16) == (ip if mode == pd.KERNEL else ip - A)


@pytest.fixture(scope="module")
def functions():
    """Where the functions of a real program are, if it is mapped at 1 MiB."""
    table = subprocess.run(["nm", "--defined-only", tool.workload("medley")], check=True,
                           capture_output=True, text=True).stdout
    return {name: (1 << 20) + int(address, 16)
            for address, _, name in map(str.split, table.splitlines())}


@pytest.mark.parametrize("late, expected", [
    (["serial", "main"], ["serial", "main"]),
    (["stutter", "serial", "main"], ["serial", "main"]),
    (["parallel", "stutter", "serial", "main"], ["serial", "main"]),
    (["stutter", "main"], ["serial", "main"]),
    (["serial", "serial", "main"], ["serial", "serial", "main"]),
], ids=["same function", "a call", "two calls", "a return and a call", "recursion"])
def test_what_was_called_during_the_skid_is_no_caller(tmp_path, functions, late, expected):
    file = cases.started(Event("cycles:pp", pd.HARDWARE, fields=pd.USUAL | pd.CALLCHAIN,
                               flags=PRECISE))
    file.mmap_file(None, MAIN, 1 << 20, tool.workload("medley"))
    file.sample(1, MAIN, functions["serial"],
                chain=[CONTEXT_USER, *(functions[name] + 1 for name in late)])
    names = [frame["sym"] for frame in stack_of(file, tmp_path)]
    assert [name for name in names if name != "[truncated]"] == expected


def test_the_leaf_is_not_that_of_the_registers(tmp_path):
    event = Event("cycles:pp", pd.HARDWARE, flags=PRECISE, regs=0xff01ff,
                  fields=pd.USUAL | pd.CALLCHAIN | pd.REGS_USER | pd.STACK_USER)
    file = cases.started(event)
    file.features[pd.FEATURE_ARCH] = pd.counted("x86_64")
    file.mmap(None, MAIN, 0, "/none/late")  # The registers hold small numbers.
    file.sample(1, MAIN, A, stack=bytes(64))
    assert stack_of(file, tmp_path)[0]["dso"] == "/none/a"
