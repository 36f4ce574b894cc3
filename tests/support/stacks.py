# SPDX-License-Identifier: GPL-2.0-only
"""Builds small programs, and reads the user stacks of their recordings."""

import re
import subprocess

from support import tool

TRUNCATED = "[truncated]"
CALL_PATHS = tool.workload("call_paths")
# Sleeps in main -> outer -> (inlined) middle -> inner. A wait always has a stack; a sample may not
# happen at all on a busy machine.
SLEEPER = """
#include <time.h>
#define OPAQUE static __attribute__((noipa))
OPAQUE void inner(void) { struct timespec t = { 0, 50000000 }; nanosleep(&t, 0); }
static inline __attribute__((always_inline)) void middle(void) { inner(); }
OPAQUE void outer(void) { middle(); }
int main(void) { outer(); return 0; }
"""


def sh(script, cwd):
    return subprocess.run(["sh", "-ec", script], cwd=cwd, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def build(path, *flags, source=SLEEPER, compiler=("gcc", "-xc")):
    subprocess.run([*compiler, "-", "-O2", "-fno-optimize-sibling-calls", *flags, "-o", path],
                   input=source, text=True, check=True)
    return path


def build_id(path):
    return re.search(r"Build ID: (\w+)", sh(f"readelf -n {path.name}", path.parent))[1]


def symbols(path):
    """{name: address}, according to binutils."""
    rows = (line.split() for line in sh(f"nm --defined-only {path.name}", path.parent).splitlines())
    return {name: int(address, 16) for address, _, name in rows}


def is_user(frame):
    return not frame.endswith("_[k]") and not frame.startswith("[wait:")


def sleeps(stacks):
    """{"root;...;leaf": ns} of the user frames of sleeps, from folded stacks."""
    found = {}
    for frames, ns in stacks:
        # A thread that is preempted on its way to sleep spends the time runnable instead.
        if frames[-1].startswith("[wait:") and any("nanosleep" in frame for frame in frames):
            path = ";".join(filter(is_user, frames[1:]))
            found[path] = found.get(path, 0) + ns
    return found


def record(directory, *command, options=(), metric="thread", **kwargs):
    """Returns the finished recorder and the folded stacks."""
    data = directory / "stacks.data"
    done = tool.run("record", "-o", data, *options, "--", *command, **kwargs)
    return done, tool.folded(data, metric)


def longest_sleep(directory, *command, **kwargs):
    _, stacks = record(directory, *command, **kwargs)
    found = sleeps(stacks)
    assert found, stacks
    return max(found, key=found.get)
