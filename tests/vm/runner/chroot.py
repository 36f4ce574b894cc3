# SPDX-License-Identifier: GPL-2.0-only
"""Build tools of a newer Debian. They need its libc, so they run in a root of their own."""
import os
from pathlib import Path

from . import debian, host

TOOLS = ("bash", "binutils", "coreutils", "dash", "diffutils", "findutils", "gawk", "grep", "make",
         "sed")
# Links that the packages' scripts would have made.
ALTERNATIVES = {"awk": "gawk", "cc": "gcc"}

ENTER = """root=$1; mount --bind "$2" "$root/mnt"; shift 2
for folder in dev proc sys; do
    mkdir -p "$root/$folder"; mount --rbind /$folder "$root/$folder"
done
exec env -u TMPDIR chroot "$root" "$@"
"""


def create(root: Path, archive: debian.Archive, *packages: str) -> None:
    archive.unpack(root, archive.closure(*TOOLS, *packages))
    for folder in ("mnt", "tmp"):
        (root / folder).mkdir(exist_ok=True)
    for name, target in ALTERNATIVES.items():
        (root / "usr/bin" / name).symlink_to(target)


def run(root: Path, directory: Path, *command: str | Path) -> str:
    """Runs a command in root, with directory on /mnt, and returns its output."""
    as_root = ["--map-root-user"] if os.geteuid() else []
    return host.run("unshare", "--mount", *as_root, "sh", "-ec", ENTER, "-", root, directory,
                    *command)
