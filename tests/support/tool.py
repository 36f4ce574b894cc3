# SPDX-License-Identifier: GPL-2.0-only
"""Runs the built tool and reads its output."""

import json
import struct
import subprocess
import time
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


def whatif(path, *options):
    return json.loads(run("whatif", "-i", path, "--json", *options).stdout)


def predict(path, *changes):
    """The elapsed nanoseconds with each NAME[=PERCENT] of `changes`."""
    return whatif(path, *(f"--faster={change}" for change in changes))["predicted_ns"]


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


def share(path, metric, name):
    """The fraction of a metric that is in stacks with `name`."""
    stacks = folded(path, metric)
    return time_under(stacks, name) / sum(ns for _, ns in stacks)


def chunks(path):
    """Yields (start, end, payload) for each chunk, by docs/format.md and without our reader."""
    data, start = Path(path).read_bytes(), 16
    while start < len(data):
        codec, stored = struct.unpack_from("<9xB10xI", data, start)
        end = start + 36 + stored
        payload = data[start + 36:end]
        if codec:
            payload = subprocess.run(["zstd", "-d"], input=payload, stdout=subprocess.PIPE,
                                     check=True).stdout
        yield start, end, payload
        start = end


def contents(path):
    return b"".join(payload for _, _, payload in chunks(path))


def wait_for(condition, seconds=120):
    """Returns the first true result of `condition`."""
    limit = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < limit, "timed out"
        time.sleep(0.02)
    return result
