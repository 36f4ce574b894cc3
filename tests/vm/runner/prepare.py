# SPDX-License-Identifier: GPL-2.0-only
"""Fills the cache, with the downloads running beside the debug kernel's build."""
import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from . import contents, emulator, host, kernels, scratch, toolchain

NAMES = [*kernels.NAMES, "qemu", "scratch", "toolchain"]


def _prepare(name):
    start = time.monotonic()
    try:
        if name == "qemu":
            emulator.root()
        elif name == "scratch":
            scratch.image()
        elif name == "toolchain":
            toolchain.get(toolchain.STABLE)
        else:
            contents.system(kernels.get(name))
    except (host.Failure, OSError) as failure:
        print(f"tests/vm/prepare: {name}: {failure}", file=sys.stderr)
        return False
    print(f"  {name} is ready after {time.monotonic() - start:.0f} s", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(
        prog="tests/vm/prepare", description="Puts the guests' kernels, QEMU, Debian 13's "
        f"compilers, and the scratch system for installing packages, in {host.CACHE}. "
        "Building the debug kernel takes many minutes, once.")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"{', '.join(NAMES)}; default: all")
    names = parser.parse_args().names or NAMES
    for name in set(names).difference(NAMES):
        parser.error(f"unknown name '{name}'; the choices are {', '.join(NAMES)}")
    print(f"Preparing kernels in {host.CACHE}", flush=True)
    with ThreadPoolExecutor(len(names)) as pool:
        return 0 if all(list(pool.map(_prepare, names))) else 1
