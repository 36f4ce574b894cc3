# SPDX-License-Identifier: GPL-2.0-only
"""The kernels that guests boot, with what it takes to build a module for each."""
import dataclasses
import lzma
import re
import struct
import subprocess
from pathlib import Path

from . import debian, host

# Name: suite, architecture, and the flavour in the names of Debian's metapackages.
PACKAGED = {
    "6.1": ("bookworm", "amd64", "cloud-amd64"),
    "6.12": ("bookworm", "amd64", "6.12-cloud-amd64"),
    "rt": ("bookworm", "amd64", "6.12-rt-amd64"),
}
NAMES = [*PACKAGED]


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
        plan = host.run("modprobe", "--config", "/dev/null", "--dirname", self.root,
                        "--set-version", self.release, "--show-depends", "--all", *names)
        return [Path(file) for file in dict.fromkeys(re.findall(r"^insmod (.*\S)", plan, re.M))]

    def make(self, directory, *arguments):
        """Runs kbuild on an external module."""
        return host.run("make", "-C", self.headers, f"M={directory}", *arguments)


def _decompress(bzimage):
    """The ELF kernel inside a bzImage. QEMU boots it directly, which saves seconds."""
    data = bzimage.read_bytes()
    offset, length = struct.unpack_from("<II", data, 0x248)
    start = (data[0x1f1] + 1) * 512 + offset
    payload = data[start:start + length - 4]
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    tool = "zstd" if payload.startswith(b"\x28\xb5\x2f\xfd") else "lz4"
    return subprocess.run([tool, "-dc"], input=payload, capture_output=True, check=True).stdout


def _fetch(kernel, suite, flavour):
    root = kernel.root
    with debian.Archive(suite, kernel.arch) as archive:
        image, = archive.dependencies(f"linux-image-{flavour}", r"linux-image-\d")
        headers, = archive.dependencies(f"linux-headers-{flavour}", r"linux-headers-\d")
        archive.unpack(root, [image, headers,
                              *archive.dependencies(headers, r"linux-(headers|kbuild)-")])
    makefile = kernel.headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))
    host.run("depmod", "--basedir", root, kernel.release)
    kernel.image.write_bytes(_decompress(root / "boot" / f"vmlinuz-{kernel.release}"))


def get(name):
    suite, arch, flavour = PACKAGED[name]
    root = host.cached(f"kernel-{name}", PACKAGED[name],
                       lambda root: _fetch(Kernel(name, arch, root), suite, flavour))
    return Kernel(name, arch, root)
