# SPDX-License-Identifier: GPL-2.0-only
"""A set of files bound for a guest, and its form as a cpio archive."""
import os
import re
import stat
from pathlib import Path

from . import host


def _merged(name):
    """Where a path really is in the guest, whose /bin and /lib are links into /usr."""
    return re.sub(r"^/(bin|sbin|lib|lib64)/", r"/usr/\1/", os.path.normpath(name))


def _record(number, name, mode, body=b"", mtime=0):
    path = os.fsencode(name) + b"\0"
    fields = (number, mode, 0, 0, 1, int(mtime), len(body), 0, 0, 0, 0, len(path), 0)
    for part in (b"070701" + b"%08x" * len(fields) % fields + path, body):
        yield part
        yield bytes(-len(part) % 4)


class Tree:
    """Entries belong to root, and parents appear as needed. The first entry of a name wins.

    A tree that will be unpacked over another leaves out what that one has already.
    """

    def __init__(self, over=None):
        self._below = over._entries if over else {}
        self._entries = {}

    def _add(self, name, mode, body=b""):
        name = _merged(name)
        below = self._below.get(name)
        if name == "/" or name in self._entries or below == (mode, body):
            return
        if below and stat.S_ISDIR(mode):
            return
        self.directory(os.path.dirname(name))
        self._entries[name] = (mode, body)

    def directory(self, name, mode=0o755):
        self._add(name, stat.S_IFDIR | mode)

    def symlink(self, name, target):
        if _merged(name) != _merged(target):
            self._add(name, stat.S_IFLNK | 0o777, os.fsencode(target))

    def file(self, name, body, mode=0o644):
        self._add(name, stat.S_IFREG | mode, os.fsencode(body))

    def copy(self, name, source):
        """Copies a file or a whole directory. Links inside a directory stay links."""
        mode = source.stat().st_mode
        if stat.S_ISREG(mode):
            self._add(name, mode, source)
        elif stat.S_ISDIR(mode):
            self._add(name, mode)
            for child in sorted(source.iterdir()):
                if child.is_symlink():
                    self.symlink(f"{name}/{child.name}", child.readlink())
                else:
                    self.copy(f"{name}/{child.name}", child)
        else:
            raise host.Failure(f"{source} is neither a file nor a directory")

    def fingerprint(self):
        def identity(body):
            return (body.stat().st_size, body.stat().st_mtime) if isinstance(body, Path) else body
        return [(name, mode, identity(body)) for name, (mode, body) in self._entries.items()]

    def cpio(self):
        """Yields the archive in pieces. It is not compressed: emulated CPUs are slow to unpack."""
        for number, (name, (mode, body)) in enumerate(self._entries.items(), 1):
            if isinstance(body, Path):
                yield from _record(number, name[1:], mode, body.read_bytes(), body.stat().st_mtime)
            else:
                yield from _record(number, name[1:], mode, body)
        yield from _record(0, "TRAILER!!!", 0)
