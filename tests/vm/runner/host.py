# SPDX-License-Identifier: GPL-2.0-only
"""Commands on the host, and a cache that concurrent runs and checkouts share."""
import contextlib
import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "parprof"
JOBS = f"-j{len(os.sched_getaffinity(0))}"


class Failure(Exception):
    """The runner, not the guest's command, went wrong."""


def note(text):
    """Progress goes to a person only: a caller is promised the command's output and no more."""
    if sys.stderr.isatty():
        print(f"vm: {text}", file=sys.stderr)


def run(*argv, env=None, cwd=None):
    """Returns a command's standard output. Its standard error is shown only if it fails."""
    argv = [str(word) for word in argv]
    # Under `make test`, the outer make's options and jobserver must not reach an inner one.
    full = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    full.update(env or {}, LC_ALL="C", PATH=full["PATH"] + ":/usr/sbin:/sbin")
    try:
        done = subprocess.run(argv, env=full, cwd=cwd, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise Failure(f"{argv[0]} is missing; run scripts/install-packages build test-vm") from None
    if done.returncode:
        raise Failure(f"{shlex.join(argv)} failed:\n{done.stdout[-3000:]}{done.stderr[-9000:]}")
    return done.stdout


def digest(*parts):
    """A short name for a recipe. A Path stands for its contents."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part.read_bytes() if isinstance(part, Path) else repr(part).encode())
    return state.hexdigest()[:10]


@contextlib.contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path.with_name(path.name + ".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, recipe, fill):
    """Returns the directory that fill(directory) made for this recipe, calling it if need be."""
    entry = CACHE / f"{name}-{digest(*recipe)}"
    complete = entry / ".complete"
    if not complete.exists():
        with locked(entry):
            if not complete.exists():
                note(f"preparing {name} in {CACHE}")
                shutil.rmtree(entry, ignore_errors=True)
                entry.mkdir()
                fill(entry)
                complete.touch()
    return entry
