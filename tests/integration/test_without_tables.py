# SPDX-License-Identifier: GPL-2.0-only
"""musl, which has no unwind tables, and 32-bit programs, against what the compiler knows."""

import re
import subprocess
from pathlib import Path

import pytest

from support import stacks, stepping, tool
from support.stacks import TRUNCATED, sh

WORKLOADS = Path(__file__).parents[1] / "workloads"
MUSL = ("musl-gcc",)
# Debian's gcc-multilib, which would link the kernel's headers, excludes the compiler for arm64.
GCC_32 = ("gcc", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")
NO_TABLES = "-fno-asynchronous-unwind-tables"

# One wait in each kind of context, each below a pair of functions that names the context.
WAITS = """
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#define OPAQUE static __attribute__((noipa))
OPAQUE void nap(void) { usleep(30000); }
OPAQUE void on_signal(int signal) { nap(); }
OPAQUE int compare(const void *a, const void *b) { nap(); return 0; }
OPAQUE void *in_thread(void *unused) { nap(); return 0; }
OPAQUE void at_exit(void) { nap(); }
OPAQUE void time_out(void) { poll(0, 0, 60); }
int main(void)
{
    int pair[2] = { 0 };
    pthread_t thread;

    time_out();
    qsort(pair, 2, sizeof(*pair), compare);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    atexit(at_exit);
    return 0;
}
"""
OURS = ["main", "nap", "on_signal", "compare", "in_thread", "at_exit", "time_out"]


def build(path, compiler, *flags, source=WAITS):
    return stacks.build(path, "-D_GNU_SOURCE", f"-I{WORKLOADS}", *flags, source=source,
                        compiler=(*compiler, "-xc"))


@pytest.mark.parametrize("compiler, flags, stripped, source", [
    (MUSL, [], False, "bpf"), (MUSL, [], True, "bpf"), (MUSL, ["-static"], False, "bpf"),
    (MUSL, ["-static"], True, "bpf"), (MUSL, [], False, "events"),
    (GCC_32, [], False, "bpf"), (GCC_32, ["-static"], False, "bpf"), (GCC_32, [], False, "events"),
], ids=lambda value: " ".join(value[:2]) if isinstance(value, (list, tuple)) else value)
def test_waits_have_their_callers(tmp_path, compiler, flags, stripped, source):
    program = build(tmp_path / "program", compiler, *flags)
    starts = stacks.symbols(program)
    shown = {name: f"program+{starts[name]:#x}" if stripped else name for name in OURS}
    ours = {text: name for name, text in shown.items()}
    if stripped:
        sh("strip program", tmp_path)
    _, folded = stacks.record(tmp_path, program, options=["--source", source])
    waits = [frames for frames, ns in folded
             if frames[-1].startswith("[wait:") and frames[-1] != "[wait:cpu]" and ns > 20e6]
    assert {";".join(ours[frame] for frame in frames if frame in ours) for frames in waits} == {
        "main;time_out", "main;compare;nap", "main;on_signal;nap", "in_thread;nap", "main",
        "at_exit;nap"}
    assert [frames for frames in waits if TRUNCATED in frames or "memset" in frames] == []
    # A row is named after the program's function, whatever the C library did for it.
    rows = tool.report(tmp_path / "stacks.data", "--metric", "thread")["rows"]
    assert {shown["nap"], shown["time_out"]} <= {row["sym"] for row in rows}


def step(program):
    command = [tool.workload("single_step"), "marked", program]
    return subprocess.check_output(command, text=True).splitlines()


def odd_frames(path, compiler, *flags):
    return build(path, compiler, *flags, source=(WORKLOADS / "odd_frames.c").read_text())


@pytest.mark.parametrize("compiler, flags", [(MUSL, []), (MUSL, ["-static"]), (GCC_32, [])],
                         ids=["musl", "static musl", "32-bit"])
def test_every_instruction_unwinds(tmp_path, compiler, flags):
    lines = step(odd_frames(tmp_path / "program", compiler, "-g", *flags))
    # These are the compiler's own, and not among the paths that the check knows.
    stepping.check("\n".join(line for line in lines if "get_pc_thunk" not in line))


def test_the_code_tells_as_much_as_tables_do(tmp_path):
    """The same instructions three times: with tables, without, and without symbols too."""
    truth = step(odd_frames(tmp_path / "tables", MUSL, "-static"))
    bare = odd_frames(tmp_path / "bare", MUSL, "-static", NO_TABLES)
    assert step(bare) == truth
    sh("strip bare", tmp_path)
    wrong = [(line, true) for line, true in zip(step(bare), truth, strict=True)
             if line.count(";") != true.count(";")]
    # In the midst of realigning the stack, only the function's start tells where its frame is.
    assert len(wrong) < 5
    assert all(line == f"{TRUNCATED};[unknown]" and true.endswith(";realigned_frame")
               for line, true in wrong), wrong


@pytest.mark.parametrize("before", [
    "mov %rdi, %rax; ret", "test %rdi, %rdi; jz 1f; ret; 1: ret", "jmp hidden", "call hidden",
], ids=["return", "branch", "tail call", "call"])
def test_a_symbol_without_a_size_lends_its_name_to_no_neighbour(tmp_path, before):
    """The function "waiter" has no size either, and keeps its name."""
    source = r"""
        void hidden(void), waiter(void);
        #define SLEEP "push $30000000; push $0; mov %rsp, %rdi; xor %esi, %esi;" \
                      "mov $35, %eax; syscall; pop %rax; pop %rax; ret;"
        asm(".text; .globl waiter, neighbour; waiter: jmp 2f; 3:" SLEEP "2: jmp 3b;"
            "neighbour: BEFORE; hidden:" SLEEP);
        int main(void) { waiter(); hidden(); }""".replace("BEFORE", before)
    program = stacks.build(tmp_path / "program", "-rdynamic", "-s", source=source)
    _, folded = stacks.record(tmp_path, program)
    leaves = {re.sub(r"^_start;.*;main;", "", path) for path in stacks.sleeps(folded)}
    assert leaves == {"waiter", "[unknown]"}
