# SPDX-License-Identifier: GPL-2.0-only
"""Fills the cache, with the downloads running beside the debug kernel's build."""
import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from . import contents, host, kernels


def _prepare(name: str) -> bool:
    start = time.monotonic()
    try:
        contents.system(kernels.get(name))
    except (host.Failure, OSError) as failure:
        print(f"tests/vm/prepare: {name}: {failure}", file=sys.stderr)
        return False
    print(f"  {name} is ready after {time.monotonic() - start:.0f} s", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tests/vm/prepare", description=f"Puts the guests' kernels in {host.CACHE}. "
        "Building the debug kernel takes many minutes, once.")
    parser.add_argument("names", nargs="*", metavar="KERNEL",
                        help=f"{', '.join(kernels.NAMES)}; default: all")
    names = parser.parse_args().names or kernels.NAMES
    for name in set(names).difference(kernels.NAMES):
        parser.error(f"unknown kernel '{name}'; the choices are {', '.join(kernels.NAMES)}")
    print(f"Preparing kernels in {host.CACHE}", flush=True)
    with ThreadPoolExecutor(len(names)) as pool:
        return 0 if all(list(pool.map(_prepare, names))) else 1
