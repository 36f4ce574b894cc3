# SPDX-License-Identifier: GPL-2.0-only
"""Runs the built tool and reads its output."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PARPROF = BUILD / "parprof"


def workload(name):
    return BUILD / "workloads" / name


def run(*args, status=0, **kwargs):
    """Runs parprof, and fails unless it exits with `status` (None for any)."""
    kwargs.setdefault("timeout", 300)
    if "input" not in kwargs:
        kwargs.setdefault("stdin", subprocess.DEVNULL)
    if kwargs.pop("text", True):
        kwargs.update(encoding="utf-8", errors="surrogateescape")
    done = subprocess.run([PARPROF, *map(str, args)], capture_output=True, **kwargs)
    assert status in (None, done.returncode), f"status {done.returncode}: {done.stderr}"
    return done


def record(path, *command, options=()):
    """Records `command` into `path`. Returns the command's standard output."""
    return run("record", "-o", path, *options, "--", *command).stdout


def report(path, *options):
    return json.loads(run("report", "-i", path, "--json", *options).stdout)


def script(path):
    return [json.loads(line) for line in run("script", "-i", path, "--json").stdout.splitlines()]


def folded(path, metric="wall"):
    """Returns [(frames, nanoseconds)]. The first frame is the thread's name."""
    out = run("export", "-i", path, "--format", "folded", "--metric", metric).stdout
    lines = (line.rsplit(" ", 1) for line in out.splitlines())
    return [(stack.split(";"), int(ns)) for stack, ns in lines]


def time_under(stacks, *names):
    """The nanoseconds of the folded stacks that hold every one of `names`."""
    return sum(ns for frames, ns in stacks if all(name in frames for name in names))
