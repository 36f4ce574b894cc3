# SPDX-License-Identifier: GPL-2.0-only
"""Checks what ended each wait.

A sandbox's kernel may run no BPF while one of its own tasks has the CPU. A timer that fires just
then is not seen at all, so the wait has no runnable part, and "unknown" is the true answer.
"""


def check(expected, on_host):
    """`expected` is [(wait, kind)]. In a guest every wake-up is seen."""
    timers = [wait for wait, kind in expected if kind == "timer"]
    unseen = [wait for wait in timers if on_host and wait["waker"]["kind"] == "unknown"
              and not wait["runnable_ns"]]
    assert 2 * len(unseen) <= len(timers) > 0
    assert [(wait["waker"], kind) for wait, kind in expected
            if wait["waker"]["kind"] != kind and wait not in unseen] == []
