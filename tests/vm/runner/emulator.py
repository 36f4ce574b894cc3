# SPDX-License-Identifier: GPL-2.0-only
"""Debian 13's QEMU, run from the cache with that suite's libraries. docs/testing.md says why."""
from . import debian, host

SUITE = "trixie"
PACKAGES = ("qemu-system-x86", "qemu-system-arm")
PROGRAMS = {"amd64": "qemu-system-x86_64", "arm64": "qemu-system-aarch64"}


def _fetch(root):
    with debian.Archive(SUITE, "amd64") as archive:
        archive.unpack(root, archive.closure(*PACKAGES))


def root():
    return host.cached("qemu", (SUITE, PACKAGES), _fetch)


def program(arch):
    return root() / "usr/bin" / PROGRAMS[arch]


def command(arch):
    libraries, share = root() / "usr/lib/x86_64-linux-gnu", root() / "usr/share"
    return [str(word) for word in (
        libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, program(arch),
        "-L", share / "qemu", "-L", share / "seabios")]
