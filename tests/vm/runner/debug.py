# SPDX-License-Identifier: GPL-2.0-only
"""Builds the kernel with KASAN, lockdep and kmemleak, which Debian does not package."""
import shutil

from . import debian, host

CONFIG = host.HERE / "debug.config"
SOURCE = "linux-source-6.12"


def settings():
    return [line for line in CONFIG.read_text().splitlines() if "CONFIG_" in line]


def _configure(source):
    host.run("make", f"KCONFIG_ALLCONFIG={CONFIG}", "allnoconfig", cwd=source)
    actual = (source / ".config").read_text().splitlines()
    ignored = [line for line in settings() if line not in actual]
    if ignored:
        raise host.Failure(f"these lines of {CONFIG} had no effect: {', '.join(ignored)}")


def _fetch(work):
    with debian.Archive("bookworm", "amd64") as archive:
        archive.unpack(work, [SOURCE])
    host.run("tar", "-xf", work / "usr/src" / f"{SOURCE}.tar.xz", "-C", work,
             "--use-compress-program=xz -T0")


def build(root):
    """Leaves in root what unpacking an image and its headers would.

    The objects are kept apart until the end, so that an interrupted build carries on.
    """
    work = host.cached("source-debug", [SOURCE], _fetch)
    source = work / SOURCE
    _configure(source)
    host.run("make", host.JOBS, "bzImage", "modules", cwd=source)

    release = (source / "include/config/kernel.release").read_text().strip()
    headers = root / "usr/src" / f"linux-headers-{release}"
    host.run("make", "run-command",
             f"KBUILD_RUN_COMMAND=scripts/package/install-extmod-build {headers}", cwd=source)
    # vmlinux keeps its line numbers, for reading a report with addr2line.
    for name in (".config", "vmlinux"):
        shutil.copy(source / name, headers)
    # Not the ELF file, as for other guests: that entry point calls memcmp() before KASAN is up.
    shutil.copy(source / "arch/x86/boot/bzImage", root / "image")
    modules = root / "lib/modules" / release
    modules.mkdir(parents=True)
    for name in ("modules.builtin", "modules.builtin.modinfo", "modules.order"):
        shutil.copy(source / name, modules)
    host.run("depmod", "--basedir", root, release)
    shutil.rmtree(work)
