# SPDX-License-Identifier: GPL-2.0-only
"""The guest's whole file system. It is all in memory, so no profile shows waits for a disk."""
import lzma
import shlex
from pathlib import Path

from . import cpio, debian, host, programs

# Busybox lacks these, or the options of them that tests use.
UTILITIES = ("chrt", "prlimit", "setpriv", "taskset", "unshare")

PASSWD = "root:x:0:0::/work:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n"
GROUP = "root:x:0:\nuser:x:1000:\n"
AS_USER = '#!/bin/sh\nexec setpriv --reuid=user --regid=user --clear-groups "$@"\n'


def _busybox(arch):
    def fetch(root):
        with debian.Archive("bookworm", arch) as archive:
            archive.unpack(root, ["busybox"])
    return host.cached(f"busybox-{arch}", (), fetch) / "bin/busybox"


def _add_system(archive, kernel):
    for folder in ("bin", "sbin", "lib", "lib64"):
        archive.directory(f"/usr/{folder}")
        archive.symlink(f"/{folder}", f"usr/{folder}")
    for folder in ("/dev", "/proc", "/sys", "/run", "/scratch"):
        archive.directory(folder)
    for folder in ("/tmp", "/var/tmp", "/work", "/work/out"):
        archive.directory(folder, 0o1777)
    archive.file("/etc/passwd", PASSWD)
    archive.file("/etc/group", GROUP)
    archive.file("/usr/bin/as-user", AS_USER, 0o755)
    archive.copy("/init", host.HERE / "init")

    for name in UTILITIES:
        programs.add(archive, f"/usr/bin/{name}", Path("/usr/bin", name))
    # libc opens this one by itself, to cancel a thread or leave it.
    unwinder = Path("/usr/lib/x86_64-linux-gnu/libgcc_s.so.1")
    archive.copy(unwinder, unwinder)
    busybox = _busybox(kernel.arch)
    programs.add(archive, "/usr/bin/busybox", busybox)
    for applet in host.run(busybox, "--list").split():
        archive.symlink(f"/usr/bin/{applet}", "busybox")


def _add_drivers(archive, kernel, names):
    """Returns their paths in the guest, in the order to load them."""
    paths = []
    for file in kernel.drivers(*names):
        paths.append(f"/usr/lib/drivers/{file.name.removesuffix('.xz')}")
        body = file.read_bytes()
        archive.file(paths[-1], lzma.decompress(body) if file.suffix == ".xz" else body)
    return paths


def write(path, kernel, options, tool, module):
    drivers = ["virtio_pci", "virtio_console", *options.driver]
    if options.disk:
        drivers += ["virtio_blk", "crc32c_generic", "ext4"]
    with open(path, "wb") as stream:
        archive = cpio.Writer(stream)
        _add_system(archive, kernel)
        for program in [*options.add, *filter(None, [tool])]:
            programs.add(archive, f"/usr/local/bin/{program.name}", program)
        perf = options.perf or Path("/usr/bin/perf")
        add_perf = programs.add if programs.is_elf(perf) else programs.add_wrapped
        add_perf(archive, "/usr/local/bin/perf", perf)
        for source, name in options.data:
            archive.copy(Path("/work", name), source)
        if module:
            archive.copy("/parprof.ko", module)

        settings = {
            "drivers": " ".join(_add_drivers(archive, kernel, drivers)),
            "load_module": "" if options.no_module else "yes",
            "disk": "yes" if options.disk else "",
            "settle": "20" if options.icount else "",
        }
        lines = [f"{key}={shlex.quote(value)}" for key, value in settings.items()]
        archive.file("/etc/job", "\n".join([*lines, f"set -- {shlex.join(options.command)}\n"]))
