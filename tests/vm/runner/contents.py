# SPDX-License-Identifier: GPL-2.0-only
"""What is in a guest. It is all in memory, so that no profile shows waits for a disk."""
import lzma
import shlex
import time
from pathlib import Path

from . import build, debian, host, kernels, programs, sysroot
from .tree import Tree

# Busybox lacks these, or the options of them that tests use.
UTILITIES = ("chrt", "prlimit", "setpriv", "taskset", "unshare")

PASSWD = "root:x:0:0::/work:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n"
GROUP = "root:x:0:\nuser:x:1000:\n"
AS_USER = '#!/bin/sh\nexec setpriv --reuid=user --regid=user --clear-groups "$@"\n'


def _userland(kernel):
    return sysroot.arm64() if kernel.arch == "arm64" else programs.HOST_ROOT


def _busybox(arch):
    """The host's may be the static one, which prefers its applets to programs on the PATH."""
    def fetch(root):
        with debian.Archive("bookworm", arch) as archive:
            archive.unpack(root, ["busybox"])
    return host.cached(f"busybox-{arch}", (), fetch) / "bin/busybox"


def _add_drivers(tree, files):
    """Returns their paths in the guest, in the order to load them."""
    paths = []
    for file in files:
        paths.append(f"/usr/lib/drivers/{file.name.removesuffix('.xz')}")
        body = file.read_bytes()
        tree.file(paths[-1], lzma.decompress(body) if file.suffix == ".xz" else body)
    return " ".join(paths)


def _add_latest_perf(tree, name):
    root = kernels.get("latest").root
    programs.add_apart(tree, name, root / "usr/bin/perf", root)


def system(kernel):
    """What the guest boots from. It does not depend on the checkout's build or on the command."""
    tree = Tree()
    for folder in ("bin", "sbin", "lib", "lib64"):
        tree.directory(f"/usr/{folder}")
        tree.symlink(f"/{folder}", f"usr/{folder}")
    for folder in ("/dev", "/proc", "/sys", "/run", "/scratch"):
        tree.directory(folder)
    for folder in ("/tmp", "/var/tmp", "/work", "/work/out"):
        tree.directory(folder, 0o1777)
    tree.file("/etc/passwd", PASSWD)
    tree.file("/etc/group", GROUP)
    drivers = kernel.drivers("virtio_pci", "virtio_console")
    tree.file("/etc/drivers", _add_drivers(tree, drivers))
    tree.file("/init", (host.HERE / "init").read_bytes(), 0o755)
    tree.file("/usr/bin/as-user", AS_USER, 0o755)
    tree.symlink("/usr/bin/sh", "busybox")

    root = _userland(kernel)
    programs.add(tree, "/usr/bin/busybox", _busybox(kernel.arch), root)
    for name in UTILITIES:
        programs.add(tree, f"/usr/bin/{name}", root / "usr/bin" / name, root)
    # libc opens this one by itself, to cancel a thread or leave it.
    programs.add_library(tree, f"/usr/lib/{programs.TRIPLETS[kernel.arch]}/libgcc_s.so.1", root)
    if kernel.name == "latest":
        _add_latest_perf(tree, "/usr/bin/perf")
    else:
        programs.add(tree, "/usr/bin/perf", root / "usr/bin/perf", root)
    return tree


def _add_program(tree, kernel, name, program):
    arch = programs.architecture(program)
    if arch not in (None, kernel.arch):
        raise host.Failure(f"{program} is built for {arch}, and this guest is {kernel.arch}")
    programs.add(tree, f"/usr/local/bin/{name}", program, _userland(kernel))


def _add_perf(tree, kernel, perf):
    if perf == "latest":
        _add_latest_perf(tree, "/usr/local/bin/perf")
    elif programs.architecture(perf):
        _add_program(tree, kernel, "perf", perf)
    else:
        programs.add_wrapped(tree, "/usr/local/bin/perf", perf)


def job(kernel, options, booted):
    """What the booted guest is sent: the command and all that it needs."""
    tree = Tree(over=booted)
    for program in options.add:
        _add_program(tree, kernel, program.name, build.counterpart(program, kernel.arch))
    if options.perf:
        _add_perf(tree, kernel, options.perf)
    for source, name in options.data:
        tree.copy(Path("/work", name), source)
    if not options.bare:
        _add_program(tree, kernel, "parprof", build.tool(kernel.arch))
        tree.copy("/parprof.ko", build.module(kernel))
    tree.file("/run/job", (host.HERE / "job").read_bytes())

    disk_drivers = ["virtio_blk", "ext4"] if options.disk else []
    settings = {
        "drivers": _add_drivers(tree, kernel.drivers(*disk_drivers, *options.driver)),
        "load_module": "" if options.no_module or options.bare else "yes",
        "disk": "yes" if options.disk else "",
        "settle": "20" if options.icount else "",
        "leaks": "yes" if options.leaks else "",
        "now": str(int(time.time())),
    }
    lines = [f"{key}={shlex.quote(value)}" for key, value in settings.items()]
    tree.file("/run/settings", "\n".join([*lines, f"set -- {shlex.join(options.command)}\n"]))
    return tree
