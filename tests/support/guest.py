# SPDX-License-Identifier: GPL-2.0-only
"""Runs shell scripts in throwaway guests. A boot costs seconds, so do much in each."""
import dataclasses
import json
import shlex
import subprocess
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
RUNNER = CHECKOUT / "tests/vm/run"
KERNELS = ("6.1", "6.12", "latest", "rt", "arm64", "debug")


@dataclasses.dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    files: dict = dataclasses.field(default_factory=dict, repr=False)  # out/NAME, as bytes

    def text(self, name):
        return self.files[name].decode(errors="replace")

    def json(self, name):
        return json.loads(self.files[name])

    def save(self, name, directory):
        """Writes a collected file to the host and returns its path."""
        path = Path(directory, Path(name).name)
        path.write_bytes(self.files[name])
        return path


def workload(name):
    return CHECKOUT / "build/workloads" / name


def _flags(options):
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        for item in value if isinstance(value, (list, tuple)) else [value]:
            if item is True:
                yield flag
            elif item not in (None, False):
                yield f"{flag}={item}"


def run(script, *, check=True, workloads=(), add=(), **options):
    """Runs a script under `sh -e` and returns a Result with the files it left in out/.

    `workloads` are names in tests/workloads. Other keywords are options of tests/vm/run:
    kernel="6.1", cpus=4, no_module=True, data=[path]. With `check`, any status but 0 fails
    the test; a guest that dies or whose kernel complains fails it regardless.
    """
    options["add"] = [*add, *map(workload, workloads)]
    with tempfile.TemporaryDirectory(prefix="parprof-out-") as out:
        argv = [RUNNER, *_flags(options), "--collect", out, "--", "sh", "-ec", script]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace")
        files = {str(path.relative_to(out)): path.read_bytes()
                 for path in Path(out).rglob("*") if path.is_file()}
    if (check and done.returncode) or "tests/vm/run: " in done.stderr:
        raise AssertionError(f"the guest returned {done.returncode}\n{done.stdout[-4000:]}\n"
                             f"{done.stderr[-20000:]}")
    return Result(done.returncode, done.stdout, done.stderr, files)


def run_each(scripts, **options):
    """Runs {name: script} in order in one guest, and returns {name: Result}.

    A script that fails does not stop the next, so each test can assert on its own status.
    All the results share the collected files.
    """
    lines = ["mkdir /work/out/.each"]
    for index, script in enumerate(scripts.values()):
        stem = f"/work/out/.each/{index}"
        lines.append(f"status=0; sh -ec {shlex.quote(script)} >{stem}.out 2>{stem}.err"
                     f" || status=$?; echo $status >{stem}.status")
    whole = run("\n".join(lines), **options)
    return {name: Result(int(whole.text(f".each/{index}.status")), whole.text(f".each/{index}.out"),
                         whole.text(f".each/{index}.err"), whole.files)
            for index, name in enumerate(scripts)}
