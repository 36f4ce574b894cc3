# SPDX-License-Identifier: GPL-2.0-only
"""Reads what a guest sent back, and judges its kernel's health."""
import re
import shutil
import tarfile
from pathlib import PurePosixPath

from . import host

# How the kernel's reports begin. Sanitizers and lockdep use the first two.
REPORT = re.compile(
    r"\bWARNING:|\bBUG:|kernel BUG at|\bOops\b|Kernel panic|general protection fault,"
    r"|\bUBSAN:|\bKASAN:|Internal error:|Unable to handle kernel|\[ cut here \]"
    r"|INFO: (task .* blocked|trying to register non-static key)|detected stalls?\b"
    r"|kmemleak: .*new suspected memory leak")

# These stay set when the report itself has left the log.
TAINTS = {5: "a bad page", 7: "an oops", 9: "a warning", 14: "a soft lockup"}


class KernelFault(host.Failure):
    """Its message quotes the report."""


def _collect(archive, destination):
    """Copies only files and directories: a link made in the guest could point anywhere."""
    destination.mkdir(parents=True, exist_ok=True)
    for member in archive:
        parts = PurePosixPath(member.name).parts
        if parts[:1] != ("out",) or ".." in parts:
            continue
        target = destination.joinpath(*parts[1:])
        if member.isdir():
            target.mkdir(exist_ok=True)
        elif member.isfile() or member.islnk():
            with open(target, "wb") as file:
                shutil.copyfileobj(archive.extractfile(member), file)


def _check_log(log):
    found = REPORT.search(log)
    if found:
        lines = log[log.rfind("\n", 0, found.start()) + 1:].splitlines()
        raise KernelFault("the kernel reported a fault:\n" + "\n".join(lines[:200]))


def status(result, console, collect):
    """Returns the command's status, unless the guest died or its kernel complained."""
    try:
        with tarfile.open(result) as archive:
            code, tainted, log = (archive.extractfile(f"./{name}").read().decode(errors="replace")
                                  for name in ("status", "tainted", "log"))
            if collect:
                _collect(archive, collect)
    except (tarfile.TarError, KeyError):
        raise host.Failure("the guest stopped before its command had ended") from None
    _check_log(log)
    _check_log(console)
    for bit, cause in TAINTS.items():
        if int(tainted) >> bit & 1:
            raise host.Failure(f"the kernel is tainted by {cause}")
    return int(code)
