# SPDX-License-Identifier: GPL-2.0-only
"""Schedules that several tests share, and ways to read a report."""

from support import tool
from support.synth import MS, Schedule


def by_sym(path, metric="wall", *options):
    """{function: nanoseconds}, without those that have none."""
    rows = tool.report(path, "--sort", "sym", *options)["rows"]
    return {row["sym"]: row[f"{metric}_ns"] for row in rows if row[f"{metric}_ns"]}


def levels(report):
    return {each["level"]: each["wall_ns"] for each in report["parallelism"] if each["wall_ns"]}


def warned(report, words):
    return any(words in warning for warning in report["warnings"])


def three_phases(ns=100 * MS, **options):
    """Serial code, four threads, and a sleep, each for `ns`, beside eight parked threads."""
    plan = Schedule(**options)
    main = plan.thread("main", root=True)
    parked = [plan.thread("pool", main) for _ in range(8)]
    main.run(ns, "main;serial")
    workers = [plan.thread("worker", main).run(ns, "work;parallel").exit() for _ in range(4)]
    main.wait_for(workers[-1], "main;join", waker_stack="work")
    main.wait(ns, "main;rest;nanosleep@/lib/libc.so.6;schedule_[k]").exit()
    for thread in parked:
        thread.wait_for(main, "park", lock=0x1000).exit(killed=True)
    return plan
