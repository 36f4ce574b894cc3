# SPDX-License-Identifier: GPL-2.0-only
"""Brings the tool and the module up to date for a guest."""
import shutil

from . import host

BUILD = host.CHECKOUT / "build"


def tool():
    with host.locked(BUILD / "vm"):
        host.run("make", host.JOBS, "all", cwd=host.CHECKOUT)
    return BUILD / "parprof"


def _module_sources():
    found = [host.CHECKOUT / "Kbuild"]
    for folder in ("module", "include"):
        found += sorted(path for path in (host.CHECKOUT / folder).rglob("*") if path.is_file())
    return {path.relative_to(host.CHECKOUT): path for path in found}


def module(kernel):
    """Builds in a copy of the sources, as older kbuild cannot write anywhere but beside them."""
    sources = _module_sources()
    directory = BUILD / "module" / kernel.name
    stamp = directory / "built-from"
    wanted = host.digest(str(kernel.root), kernel.release, [*sources], *sources.values())
    with host.locked(directory):
        if not stamp.exists() or stamp.read_text() != wanted:
            host.note(f"building the module for {kernel.release}")
            shutil.rmtree(directory, ignore_errors=True)
            for name, source in sources.items():
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, directory / name)
            kernel.make(directory, host.JOBS, "modules")
            stamp.write_text(wanted)
    return next(directory.rglob("parprof.ko"))
