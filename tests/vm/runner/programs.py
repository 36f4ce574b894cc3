# SPDX-License-Identifier: GPL-2.0-only
"""Puts programs into a guest, with their shared libraries at the usual paths."""
import re
from pathlib import Path

from . import host


def is_elf(path):
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def _libraries(program):
    try:
        listing = host.run("ldd", program)
    except host.Failure:
        return []  # linked statically
    missing = re.findall(r"(\S+) => not found", listing)
    if missing:
        raise host.Failure(f"{program} needs {', '.join(missing)}, which is not installed")
    return re.findall(r"(/.*) \(0x", listing)


def _add_library(archive, name):
    """Under the name that the loader asks for, and the real one that a profile shows."""
    real = Path(name).resolve()
    archive.copy(real, real)
    archive.symlink(name, real)


def add(archive, name, program):
    archive.copy(name, program)
    if is_elf(program):
        for library in _libraries(program.resolve()):
            _add_library(archive, library)


def add_wrapped(archive, name, script):
    """Adds a script that starts a program from elsewhere, and all that it names or loads."""
    archive.copy(name, script)
    trace = host.run("sh", "-c", 'LD_DEBUG=libs "$0" --version 2>&1', script)
    named = re.findall(r"/[^\s\"']+", script.read_text())
    for file in named + re.findall(r"calling init: (/.*)", trace):
        if Path(file).is_file():
            _add_library(archive, file)
