# SPDX-License-Identifier: GPL-2.0-only
"""Debian's arm64 libraries and programs, to cross-compile against and to run in that guest."""
from . import debian, host

PROGRAMS = ("libgcc-s1", "linux-perf", "util-linux")


def arm64():
    listed = debian.listed("build")
    packages = [*PROGRAMS, *sorted(name for name in listed if name.endswith("-dev"))]

    def fetch(root):
        with debian.Archive("bookworm", "arm64") as archive:
            archive.unpack(root, archive.closure(*packages))
    return host.cached("sysroot-arm64", packages, fetch)
