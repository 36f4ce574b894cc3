# SPDX-License-Identifier: GPL-2.0-only
"""The compilers and libraries that a user of a newer Debian builds parprof with."""
import dataclasses
import datetime
from pathlib import Path

from . import chroot, debian, host

# Both are named outright, so that no upload to Debian changes what a commit is tested with.
STABLE = "trixie"
NEWEST_CLANG = 22


@dataclasses.dataclass
class Toolchain:
    suite: str
    root: Path

    @property
    def clangs(self) -> list[int]:
        """The suite's default version, and its newest."""
        return sorted(_version(path.name) for path in self.root.glob("usr/bin/clang-[0-9]*"))

    def run(self, *command: str) -> str:
        """The checkout is on /mnt."""
        return chroot.run(self.root, host.CHECKOUT, *command)

    def make(self, *arguments: str) -> str:
        return self.run("make", "-C", "/mnt", host.JOBS, *arguments)


def _version(name: str) -> int:
    return int(name.removeprefix("clang-"))


def get(suite: str) -> Toolchain:
    """Any suite but the stable one is taken as it is this week, with the newest clang in it."""
    packages = debian.listed("build")
    edition = NEWEST_CLANG if suite == STABLE else datetime.date.today().isocalendar()[:2]

    def fetch(root: Path) -> None:
        with debian.Archive(suite, "amd64") as archive:
            newest = (NEWEST_CLANG if suite == STABLE else
                      max(map(_version, archive.search("^clang-[0-9]+$"))))
            chroot.create(root, archive, *packages, f"clang-{newest}")
    return Toolchain(suite, host.cached(f"toolchain-{suite}", (packages, edition), fetch))
