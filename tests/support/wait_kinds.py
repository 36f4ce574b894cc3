# SPDX-License-Identifier: GPL-2.0-only
"""Checks a recording of tests/workloads/wait_kinds.c, whose functions begin with their class."""

import json

from support import tool, wakers

BY_TIMER = {"sleep_nanosleep", "sleep_futex_timeout", "sleep_semop_timeout", "sleep_timerfd",
            "sleep_signalfd", "lock_futex_interrupted_by_a_timer", "net_timeout",
            "poll_ring_timeout", "poll_epoll"}


def longest_waits(path, output):
    """{function: the main thread's longest wait in it}"""
    names = [name for line in output.splitlines() for name in json.loads(line)]
    waits = [event for event in tool.script(path)
             if event["event"] == "offcpu-time" and event["pid"] == event["tid"]]
    first = min(wait["pid"] for wait in waits)
    return {name: max((wait for wait in waits if wait["pid"] == first
                       and any(frame["sym"] == name for frame in wait["stack"])),
                      key=lambda wait: wait["blocked_ns"]) for name in names}


def check(path, output, on_host=False):
    """The device answers from a timer. No wait may be put down to the thread that only spins."""
    waits = longest_waits(path, output)
    assert BY_TIMER < waits.keys()
    assert {name: wait["class"] for name, wait in waits.items()} == {
        name: name.split("_")[0] for name in waits}
    wakers.check([(wait, "timer" if name in BY_TIMER or "device" in name else "thread")
                  for name, wait in waits.items()], on_host)
    return waits
