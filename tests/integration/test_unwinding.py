# SPDX-License-Identifier: GPL-2.0-only
"""Stacks reach their root through code without frame pointers, or say that they do not."""

import json
import random
import re
import shutil
import subprocess

import pytest

from support import stacks, stepping, tool
from support.stacks import CALL_PATHS, TRUNCATED


def test_every_instruction_of_a_process_unwinds():
    command = [tool.workload("single_step"), "all", tool.workload("odd_frames")]
    stepping.check(subprocess.check_output(command, text=True))


@pytest.mark.parametrize("scene, callers", [
    ("outer", r"_start;.*;main;outer;inner;[^;]*nanosleep(;[^;]*nanosleep)*"),
    ("interrupted", r"_start;.*;main;interrupted;(raise|gsignal);.*;handler;[^;]*nanosleep.*"),
    ("threaded", r"[^[;]+;[^;]+;thread_main;[^;]*nanosleep.*"),
])
def test_exact_callers(tmp_path, scene, callers):
    assert re.fullmatch(callers, stacks.longest_sleep(tmp_path, CALL_PATHS, scene))


def test_a_wait_below_200_frames_is_whole(tmp_path):
    stack = stacks.longest_sleep(tmp_path, CALL_PATHS, "descend", 200)
    assert re.match(r"_start;.*;main;(descend;){200}[^;]*nanosleep", stack)


def test_a_stack_larger_than_the_copy_is_marked(tmp_path):
    stack = stacks.longest_sleep(tmp_path, CALL_PATHS, "descend", 2000)
    assert re.match(r"\[truncated\];(descend;){20,}[^;]*nanosleep", stack)


def test_20000_distinct_waits(tmp_path):
    done, folded = stacks.record(tmp_path, CALL_PATHS, "many", 20000,
                                 options=["--off-cpu-thresh", "0"])
    truth = json.loads(done.stdout)
    sleeps = stacks.sleeps(folded)
    heavy = max(sleeps, key=sleeps.get)
    assert re.match(r"_start;.*;main;many;heavy;", heavy)
    assert tool.time_under(folded, "heavy") == pytest.approx(truth["heavy_ns"], rel=0.02)
    assert tool.time_under(folded, "many") == pytest.approx(truth["elapsed_ns"], rel=0.02)
    assert len(sleeps) > 19000


@pytest.mark.parametrize("flags", [
    ["-static"], ["-static", "-s"], ["-no-pie"], ["-g", "-fno-asynchronous-unwind-tables"],
    ["-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"],
], ids=" ".join)
def test_ways_of_building(tmp_path, flags):
    stack = stacks.longest_sleep(tmp_path, stacks.build(tmp_path / "program", *flags))
    if "-s" in flags:
        assert re.fullmatch(r"(program\+0x\w+;){7,}program\+0x\w+", stack)
    else:
        assert re.match(r"_start;.*;main;outer;(middle;)?inner;", stack)


def test_neither_tables_nor_frame_pointers(tmp_path):
    program = stacks.build(tmp_path / "program", "-fno-asynchronous-unwind-tables")
    assert re.match(r"_start;.*;main;outer;inner;", stacks.longest_sleep(tmp_path, program))


def test_frame_pointer_chains(tmp_path):
    source = """
        static __attribute__((noipa)) void inner(void) { for (volatile int i = 0; i < 1e8; i++); }
        static __attribute__((noipa)) void outer(void) { inner(); }
        int main(void) { outer(); }"""
    program = stacks.build(tmp_path / "program", "-O0", source=source)
    _, folded = stacks.record(tmp_path, program, options=["--call-graph", "fp"], metric="cpu")
    frames, _ = max(folded, key=lambda stack: stack[1])
    assert frames[-3:] == ["main", "outer", "inner"] and TRUNCATED not in frames


PYTHON = """
import json, re, threading, time, zlib
def work():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        text = json.dumps([{"key": n} for n in range(2000)])
        re.findall(r"\\d+", text), zlib.compress(text.encode()), sorted(json.loads(text), key=str)
        time.sleep(0.002)
thread = threading.Thread(target=work)
thread.start(), work(), thread.join()
"""
DEBIAN = {
    "pigz": ["pigz", "-k", "-9", "-p", "3", "words"],
    "xz": ["xz", "-k", "-1", "-T3", "words"],
    "python3": ["/usr/bin/python3", "-c", PYTHON],
    "gcc": ["/usr/bin/gcc", "-O2", "-g", "program.c"],
}


@pytest.mark.parametrize("name", DEBIAN)
def test_debians_programs_reach_their_roots(tmp_path, name):
    rng = random.Random(1)
    words = [f"{rng.getrandbits(24):x} " for _ in range(5000)]
    # Enough that even the thread which only writes the output gets samples.
    (tmp_path / "words").write_text("".join(rng.choices(words, k=300_000)) * 24)
    (tmp_path / "program.c").write_text("#include <stdio.h>\nint main(void) {}\n" + "".join(
        f'void f{n}(int *a) {{ for (int i = 0; i < *a; i++) printf("%d", a[i] * {n} / 7); }}\n'
        for n in range(200)))
    _, folded = stacks.record(tmp_path, *DEBIAN[name], cwd=tmp_path)
    libc = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip()
    starts = outermost_functions(libc)

    def is_root(frames):
        # A main thread is known by its second frame, as the first has no name once stripped.
        return (frames[2:3] == ["__libc_start_main"] or frames[1] in starts
                or re.match(r"_start$|_dl_start_user$|ld-linux", frames[1]))

    for waiting in (False, True):
        chosen = [(f, ns) for f, ns in folded if f[-1].startswith("[wait:") == waiting]
        # A task in exit or exec has no user stack to reach the root of.
        missed = sorted((ns, f) for f, ns in chosen if not is_root(f) and not has_no_user_side(f))
        assert sum(ns for ns, _ in missed) <= 0.01 * sum(ns for _, ns in chosen), missed[-5:]
    assert sum(ns for _, ns in folded) > 200e6


def has_no_user_side(frames):
    return not stacks.is_user(frames[1]) and any(
        re.match(r"do_exit|.*execve|ret_from_fork", frame) for frame in frames)


def outermost_functions(library):
    """The names that clone() may have: binutils shows which functions have no return address."""
    table = subprocess.check_output(["readelf", "-wNf", library], text=True)
    starts = [int(match[1], 16) for entry in table.split("\n\n")
              if (match := re.search(r"pc=(\w+)", entry))
              and re.search(r"DW_CFA_undefined: r(16|30)\b", entry)]
    return {"clone", "clone3", "__clone3", "thread_start",
            *(f"libc.so.6+{start:#x}" for start in starts)}


def test_100_brief_programs_have_names(tmp_path):
    for n in range(100):
        shutil.copy(CALL_PATHS, tmp_path / f"brief{n}")
    _, folded = stacks.record(tmp_path, "sh", "-c", "for p in ./brief*; do $p compute 20; done",
                              cwd=tmp_path, metric="cpu")
    named = {frames[0] for frames, _ in folded if "compute" in frames and "main" in frames}
    assert named == {f"brief{n}" for n in range(100)}
    assert tool.time_under(folded, "[unknown]") < 0.01 * sum(ns for _, ns in folded)
