# SPDX-License-Identifier: GPL-2.0-only
"""The kernels that guests boot, with what it takes to build a module for each."""
import dataclasses
import lzma
import re
import struct
import subprocess
from pathlib import Path

from . import chroot, debian, debug, host

# Name: suite, architecture, and the flavour in the names of Debian's metapackages.
PACKAGED = {
    "6.1": ("bookworm", "amd64", "cloud-amd64"),
    "6.12": ("bookworm", "amd64", "6.12-cloud-amd64"),
    "latest": ("trixie-backports", "amd64", "cloud-amd64"),
    "rt": ("bookworm", "amd64", "6.12-rt-amd64"),
    "arm64": ("bookworm", "arm64", "6.12-cloud-arm64"),
}
NAMES = [*PACKAGED, "debug"]

# The newest kernel's compiler and build tools need a newer libc than the host's.
LATEST_TOOLS = (*chroot.TOOLS, "linux-perf")


@dataclasses.dataclass
class Kernel:
    name: str
    arch: str
    root: Path

    @property
    def image(self):
        return self.root / "image"

    @property
    def release(self):
        return next((self.root / "lib/modules").iterdir()).name

    @property
    def headers(self):
        return self.root / "usr/src" / f"linux-headers-{self.release}"

    def drivers(self, *names):
        """The files to load for these drivers, in order. Built-in ones need none."""
        if not names:
            return []
        plan = host.run("modprobe", "--config", "/dev/null", "--dirname", self.root,
                        "--set-version", self.release, "--show-depends", "--all", *names)
        return [Path(file) for file in dict.fromkeys(re.findall(r"^insmod (.*\S)", plan, re.M))]

    def make(self, directory, *arguments):
        """Runs kbuild on an external module."""
        if self.name == "latest":
            return chroot.run(self.root, directory, "make", "-C",
                              "/" / self.headers.relative_to(self.root), "M=/mnt", *arguments)
        if self.arch == "arm64":
            arguments = ("ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", *arguments)
        return host.run("make", "-C", self.headers, f"M={directory}", *arguments)


def _decompress(bzimage):
    """The ELF kernel inside a bzImage. QEMU boots it directly, which saves seconds."""
    offset, length = struct.unpack_from("<II", bzimage, 0x248)
    start = (bzimage[0x1f1] + 1) * 512 + offset
    payload = bzimage[start:start + length - 4]
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    tool = "zstd" if payload.startswith(b"\x28\xb5\x2f\xfd") else "lz4"
    return subprocess.run([tool, "-dc"], input=payload, capture_output=True, check=True).stdout


def _unpack_for_host(kernel, suite, flavour):
    """The kernel, and headers that the host's own compilers can build against."""
    root = kernel.root
    with debian.Archive(suite, kernel.arch) as archive:
        image, = archive.dependencies(f"linux-image-{flavour}", r"linux-image-\d")
        headers, = archive.dependencies(f"linux-headers-{flavour}", r"linux-headers-\d")
        archive.unpack(root, [image, headers, *archive.dependencies(headers, "linux-headers-")])
        tools = archive.dependencies(headers, "linux-kbuild-")
    with debian.Archive(suite, "amd64") as archive:
        archive.unpack(root, tools)
    makefile = kernel.headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))


def _unpack_with_toolchain(kernel, suite, flavour):
    with debian.Archive(suite, kernel.arch) as archive:
        chroot.create(kernel.root, archive, f"linux-image-{flavour}", f"linux-headers-{flavour}",
                      *LATEST_TOOLS)


def _fetch(name, root):
    suite, arch, flavour = PACKAGED[name]
    kernel = Kernel(name, arch, root)
    unpack = _unpack_with_toolchain if name == "latest" else _unpack_for_host
    unpack(kernel, suite, flavour)
    host.run("depmod", "--basedir", root, kernel.release)
    packed = root / "boot" / f"vmlinuz-{kernel.release}"
    if not packed.exists():
        packed = root / "lib/modules" / kernel.release / "vmlinuz"
    image = packed.read_bytes()
    kernel.image.write_bytes(_decompress(image) if arch == "amd64" else image)


def get(name):
    if name == "debug":
        return Kernel(name, "amd64", host.cached("kernel-debug", debug.settings(), debug.build))
    recipe = PACKAGED[name] + (LATEST_TOOLS if name == "latest" else ())
    root = host.cached(f"kernel-{name}", recipe, lambda root: _fetch(name, root))
    return Kernel(name, PACKAGED[name][1], root)
