# SPDX-License-Identifier: GPL-2.0-only
"""Scripts rely on these keys. Add to the lists; never take from them."""

import json

from support import tool
from support.profiles import three_phases

TIMES = "wall_ns cpu_ns wait_ns thread_ns critical_ns"
WAKE = "comm sym class waker_kind waker waker_sym waits blocked_ns wall_ns critical_ns"
STRETCH = "from_ns to_ns comm sym class"
CHANGE = "sym path delta_ns points noise_ns kind significant before after"
RUN = f"target complete warnings elapsed_ns queued_ns parallelism {TIMES}"
DOUBTS = "lost unsampled estimated truncated shortened"
FRAME = "sym dso addr offset kernel inlined"


def prefixed(prefix):
    return " ".join(prefix + key for key in TIMES.split())


def keys(value, where="", found=None):
    """{"a.b": the keys of the objects under b in a}. Lists are looked through."""
    found = {} if found is None else found
    if isinstance(value, list):
        for each in value:
            keys(each, where, found)
    elif isinstance(value, dict):
        found.setdefault(where, set()).update(value)
        for key, each in value.items():
            keys(each, f"{where}.{key}".lstrip("."), found)
    return found


def check(value, expected):
    assert keys(value) == {where: set(text.split()) for where, text in expected.items()}


def test_report(tmp_path):
    check(tool.report(three_phases().write(tmp_path / "f"), "--children", "--critical-path",
                      "--tree=top-down", "--wakers", "--locks", "--parallelism-of=process"), {
        "": "version source complete elapsed_ns samples lost warnings parallelism threads rows "
            "target event kernel call_graph cpus start_ns switches expected_samples truncated_ns "
            f"critical_estimated_ns {TIMES} verdict phases critical_path tree wakers locks groups "
            "command_ran_on recorder_cpu_ns doubts",
        "doubts": DOUBTS,
        **{f"doubts.{doubt}": TIMES for doubt in DOUBTS.split()},
        "parallelism": "level wall_ns",
        "threads": "pid tid comm cgroup lifetime_ns running_ns runnable_ns blocked_ns wall_ns "
                   "critical_ns slack_ns",
        "rows": f"comm dso sym {TIMES} {prefixed('children_')} waiting_ns estimated_ns",
        "rows.waiting_ns": "sleep",
        "verdict": "summary parallel_ns serial_ns waiting_ns unexplained_ns fixes "
                   "combined_saving_ns together",
        "verdict.waiting_ns": "sleep lock io pipe net child poll cpu other",
        "verdict.fixes": "kind class comm sym path spread saving_ns estimated_ns text "
                         "saving_low_ns saving_high_ns",
        "phases": f"{STRETCH} sym_ns kind parallelism",
        "critical_path": f"{STRETCH} pid tid estimated_ns",
        "tree": f"id parent name dso class share parent_share {TIMES} {prefixed('self_')}",
        "wakers": WAKE,
        "locks": "pid lock blocked_ns wakers",
        "locks.wakers": WAKE,
        "groups": "name pid cpu_ns mean parallelism",
        "groups.parallelism": "level wall_ns",
    })


def test_script(tmp_path):
    check(tool.script(three_phases().write(tmp_path / "f")), {
        "": "time_ns comm pid tid cpu event period stack parallelism values class blocked_ns "
            "runnable_ns lock waker",
        "values": "", "stack": FRAME, "waker": "kind name tid stack", "waker.stack": FRAME,
    })


def test_whatif(tmp_path):
    path, figures = three_phases().write(tmp_path / "f"), "predicted_ns low_ns high_ns"
    top = f"version elapsed_ns replayed_ns {figures} assumptions complete faster cpus limit"
    check(tool.whatif(path, "--faster=rest"),
          {"": top, "faster": "name percent", "limit": "comm sym class"})
    check(tool.whatif(path), {
        "": f"{top} candidates scaling", "limit": "comm sym class",
        "candidates": f"name predictions {figures}",
        "candidates.predictions": "percent predicted_ns", "scaling": f"cpus {figures}",
    })


def test_diff(tmp_path):
    path = three_phases().write(tmp_path / "f")
    sides = {f"{table}.{side}": f"parallelism {TIMES}"
             for table in ("functions", "paths") for side in ("before", "after")}
    check(json.loads(tool.run("diff", "--json", path, path).stdout), sides | {
        "": "version metric failed delta_ns points before after functions paths",
        "before": RUN, "after": RUN, "functions": CHANGE, "paths": CHANGE,
    })
