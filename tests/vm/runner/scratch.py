# SPDX-License-Identifier: GPL-2.0-only
"""A small Debian system to install packages in. It runs natively, as compiling must be fast.

It has DKMS and the 6.1 guest's kernel. The 6.12 guest's waits in /debs, not yet installed.
"""
import os
import re

from . import debian, host, kernels

PACKAGES = ("dkms", "gcc", "make", "openssl", "pahole", "tiny-initramfs",
            # What the package parprof may depend on.
            "libbpf1", "libdw1", "libglib2.0-0", "libjansson4", "libncursesw6",
            "libnl-genl-3-200", "libprotobuf-c1", "libzydis4.0")

DOWNLOAD = ('mkdir -p "$1/debs/partial"; APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --yes '
            '--download-only -o Dir::Cache::archives="$1/debs" -o APT::Sandbox::User=root ')

ENTER = """archive=$1 root=$2/root; shared=$2/shared; shift 2
mount -t tmpfs -o mode=755 tmpfs "$root"
tar -xf "$archive" -C "$root" --exclude='./dev/*'
mount --bind "$shared" "$root/mnt"
mount -t proc proc "$root/proc"
for folder in dev sys; do mount --rbind /$folder "$root/$folder"; done
exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root chroot "$root" "$@"
"""


def _kernel_packages(name):
    return [f"linux-{part}-{kernels.get(name).release}" for part in ("image", "headers")]


def image():
    installed, waiting = [*PACKAGES, *_kernel_packages("6.1")], _kernel_packages("6.12")

    def bootstrap(entry):
        proxies = re.findall(r"^Acquire::https?::Proxy.*", host.run("apt-config", "dump"), re.M)
        host.run("mmdebstrap", "--variant=apt", f"--include={','.join(installed)}",
                 *(f"--aptopt={line}" for line in ['Acquire::Retries "3"', *proxies]),
                 "--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=force-unsafe-io",
                 f"--customize-hook={DOWNLOAD}{' '.join(waiting)}", "bookworm",
                 entry / "root.tar", *debian.sources("bookworm").splitlines(),
                 env={"INITRD": "No"})
    return host.cached("scratch", (installed, waiting), bootstrap) / "root.tar"


def run(directory, *command):
    """Runs a command as root of a fresh copy, with no network and directory/shared on /mnt."""
    (directory / "root").mkdir(exist_ok=True)
    as_root = ["--map-auto", "--map-root-user"] if os.geteuid() else []
    return host.run("unshare", *as_root, "--mount", "--net", "--pid", "--fork", "--kill-child",
                    "sh", "-ec", ENTER, "-", image(), directory, *command)
