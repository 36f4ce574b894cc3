# SPDX-License-Identifier: GPL-2.0-only
"""Brings the tool and the module up to date for a guest."""
import shutil
from pathlib import Path

from . import host, programs, sysroot, toolchain

BUILD = host.CHECKOUT / "build"
OUTPUT = {"amd64": "build", "arm64": "build/arm64"}
ARCH = {"amd64": "x86", "arm64": "arm64"}


def _make(arch, target):
    """Builds one file, named as it is below build/."""
    output, variables = OUTPUT[arch], [f"ARCH={ARCH[arch]}"]
    if arch == "arm64":
        root = sysroot.arm64()
        pkg_config = (f"PKG_CONFIG_LIBDIR={root}/usr/lib/aarch64-linux-gnu/pkgconfig:"
                      f"{root}/usr/share/pkgconfig pkg-config")
        variables += ["CC=aarch64-linux-gnu-gcc", f"SYSROOT={root}",
                      f"PKG_CONFIG=PKG_CONFIG_SYSROOT_DIR={root} {pkg_config}"]
    with host.locked(BUILD / f"make-{arch}"):
        host.run("make", host.JOBS, f"O={output}", *variables, f"{output}/{target}",
                 cwd=host.CHECKOUT)
    return host.CHECKOUT / output / target


def tool(arch):
    return _make(arch, "parprof")


def tool_with_bpf(arch: str, tools: toolchain.Toolchain, clang: int) -> Path:
    """The host's build of the tool, but with the BPF that this clang compiles."""
    name = f"{tools.suite}-clang-{clang}"
    output = f"{OUTPUT[arch]}/{name}"
    with host.locked(host.CHECKOUT / output):
        tools.make(f"O={output}", f"ARCH={ARCH[arch]}", f"CLANG=clang-{clang}",
                   f"{output}/bpf/parprof.o")
    return _make(arch, f"parprof-{name}")


def example(arch: str, name: str) -> Path:
    return _make(arch, f"examples/{name}.o")


def is_workload(path):
    return (path.parent.resolve() == (BUILD / "workloads").resolve()
            and (host.CHECKOUT / "tests/workloads" / f"{path.name}.c").exists())


def counterpart(program, arch):
    """One of our workloads is built for the guest. Any other program is taken as it is."""
    return _make(arch, f"workloads/{program.name}") if is_workload(program) else program


def module_sources():
    found = [host.CHECKOUT / "Kbuild"]
    for folder in ("module", "include"):
        found += sorted(path for path in (host.CHECKOUT / folder).rglob("*") if path.is_file())
    return {path.relative_to(host.CHECKOUT): path for path in found}


def module(kernel):
    """Builds in a copy of the sources, as older kbuild cannot write anywhere but beside them."""
    sources = module_sources()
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
            # Nine tenths of it are DWARF, which every insmod would copy.
            host.run(f"{programs.TRIPLETS[kernel.arch]}-strip", "--strip-debug",
                     directory / "parprof.ko", "-o", directory / "stripped.ko")
            stamp.write_text(wanted)
    return directory / "stripped.ko"
