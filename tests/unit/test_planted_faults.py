# SPDX-License-Identifier: GPL-2.0-only
"""The tests of the scheduling core notice a fault that is planted in it."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REPLAY = ["tests/unit/replay.c", "user/perf/replay/clocks.c", "user/perf/abi/order.c"]
LEVEL, LOCKLESS, BUDGET, THREAD = ([f"tests/unit/sched_{name}.c"]
                                   for name in ("level", "lockless", "budget", "thread"))
FAULTS = {
    "no carry": (LEVEL, "level.h", "elapsed + clock->carry", "elapsed"),
    "one too many": (REPLAY, "level.h", "shared / clock->level", "shared / (clock->level + 1)"),
    "time goes back": (LEVEL, "level.h", "(int64_t)elapsed <= 0", "!elapsed"),
    "a stale read": (LEVEL, "level.h", "pp_level_advance(&clock, now);", ""),
    "the level leaks": (LOCKLESS, "lockless.h", "line - pp_line_level(line) +", "line +"),
    "an open stopwatch": (LOCKLESS, "lockless.h", "pp_stopwatch_runs(watch) *", "0 *"),
    "wall while waiting": (REPLAY, "thread.h", "thread->since = *at;",
                           "thread->since.time = at->time; thread->since.stall = at->stall;"),
    "runnable is blocked": (REPLAY, "thread.h", "thread->clocks.runnable += at->time - ready",
                            "thread->clocks.blocked += at->time - ready"),
    "stall before the wake": (REPLAY, "thread.h", "pp_clamp(thread->woken_stall, first, last)",
                              "first"),
    "an old wake-up": (THREAD, "thread.h", "thread->woken >= thread->since.time", "true"),
    "lost fractions": (THREAD, "thread.h", "wall & PP_WALL_FRACTION", "0"),
    "carry paid twice": (BUDGET, "budget.h", "before - waits->pending,", "before,"),
    "a rhythm": (BUDGET, "budget.h", "quantum * die", "0 * die"),
    "no backlog": (BUDGET, "budget.h", "pp_budget_backlog(budget, now) + cost", "cost"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(fault, tmp_path):
    sources, name, right, wrong = FAULTS[fault]
    header = shutil.copytree(ROOT / "include/sched", tmp_path / "sched") / name
    assert header.read_text().count(right) == 1
    header.write_text(header.read_text().replace(right, wrong))
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0", "check"],
                                    text=True)
    subprocess.run(["cc", "-I", tmp_path, "-Iuser", *sources, *shlex.split(flags),
                    "-o", tmp_path / "test"], cwd=ROOT, check=True)
    run = subprocess.run([tmp_path / "test"], stdout=subprocess.PIPE, text=True)
    assert run.returncode == 1 and ":F:" in run.stdout, run.stdout
