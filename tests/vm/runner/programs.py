# SPDX-License-Identifier: GPL-2.0-only
"""Puts programs into a guest, with their shared libraries at the usual paths."""
import re
from pathlib import Path

from . import host

TRIPLETS = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
ELF_MACHINES = {62: "amd64", 183: "arm64"}
HOST_ROOT = Path("/")


def architecture(path):
    """That of an ELF file, or None for any other file."""
    with open(path, "rb") as file:
        header = file.read(20)
    if header[:4] != b"\x7fELF":
        return None
    return ELF_MACHINES.get(int.from_bytes(header[18:], "little"), "another architecture")


def _host_libraries(program):
    if "(NEEDED)" not in host.run("readelf", "--dynamic", program):
        return []
    listing = host.run("ldd", program.resolve())
    missing = re.findall(r"(\S+) => not found", listing)
    if missing:
        raise host.Failure(f"{program} needs {', '.join(missing)}, which is not installed")
    return re.findall(r"(/.*) \(0x", listing)


def _foreign_libraries(program, root):
    """ldd runs the program's loader, which the host cannot do for these."""
    folder = f"/usr/lib/{TRIPLETS[architecture(program)]}"
    found = re.findall(r"interpreter: (.*)\]", host.run("readelf", "--program-headers", program))
    pending = [program]
    while pending:
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", host.run("readelf", "--dynamic", *pending))
        new = sorted({f"{folder}/{name}" for name in needed}.difference(found))
        found += new
        pending = [root / name[1:] for name in new]
    return found


def add_library(tree, name, root=HOST_ROOT):
    """Under the name that the loader asks for, and the real one that a profile shows."""
    source = (root / name[1:]).resolve()
    real = f"/{source.relative_to(root.resolve())}"
    tree.copy(real, source)
    tree.symlink(name, real)


def add(tree, name, program, root=HOST_ROOT):
    """Adds a program whose libraries are found under root."""
    tree.copy(name, program)
    if architecture(program):
        native = root == HOST_ROOT
        for library in _host_libraries(program) if native else _foreign_libraries(program, root):
            add_library(tree, library, root)


def add_apart(tree, name, program, root):
    """Adds a program from a newer Debian, with a libc that no other program sees."""
    prefix = f"/opt/{program.name}"
    loader, *libraries = _foreign_libraries(program, root)
    for library in libraries:
        tree.copy(f"{prefix}/lib/{Path(library).name}", root / library[1:])
    tree.copy(f"{prefix}/loader", root / loader[1:])
    tree.copy(f"{prefix}/bin/{program.name}", program)
    tree.file(name, f'#!/bin/sh\nexec {prefix}/loader --library-path {prefix}/lib '
              f'{prefix}/bin/{program.name} "$@"\n', 0o755)


def add_wrapped(tree, name, script):
    """Adds a script that starts a program from elsewhere, and all that it names or loads."""
    tree.copy(name, script)
    trace = host.run("env", "LD_DEBUG=libs", "sh", "-c", '"$0" --version 2>&1', script)
    named = re.findall(r"/[^\s\"']+", script.read_text().partition("\n")[2])
    for file in named + re.findall(r"calling init: (/.*)", trace):
        if Path(file).is_file():
            add_library(tree, file)
