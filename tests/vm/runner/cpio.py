# SPDX-License-Identifier: GPL-2.0-only
"""Writes an initramfs. It stays uncompressed, since an emulated CPU is slow to unpack one."""
import os
import re
import stat
from pathlib import PurePosixPath


class Writer:
    """Entries belong to root. Parents appear as needed, and the first entry of a name wins."""

    def __init__(self, stream, present=()):
        self._stream = stream
        self.names = {"/", *present}

    def _entry(self, name, mode, body=b"", mtime=0):
        name = merged(name)
        if name in self.names:
            return
        self.directory(PurePosixPath(name).parent)
        self.names.add(name)
        path = os.fsencode(name.lstrip("/")) + b"\0"
        fields = (len(self.names), mode, 0, 0, 1, int(mtime), len(body), 0, 0, 0, 0, len(path), 0)
        for part in (b"070701" + b"%08x" * len(fields) % fields + path, body):
            self._stream.write(part)
            self._stream.write(bytes(-len(part) % 4))

    def directory(self, name, mode=0o755):
        self._entry(name, stat.S_IFDIR | mode)

    def symlink(self, name, target):
        self._entry(name, stat.S_IFLNK | 0o777, os.fsencode(target))

    def file(self, name, body, mode=0o644):
        self._entry(name, stat.S_IFREG | mode, os.fsencode(body))

    def copy(self, name, source):
        """Copies a file or a whole directory. Links inside a directory stay links."""
        status = source.stat()
        if not source.is_dir():
            self._entry(name, status.st_mode, source.read_bytes(), status.st_mtime)
            return
        self._entry(name, status.st_mode)
        for child in sorted(source.iterdir()):
            if child.is_symlink():
                self.symlink(f"{name}/{child.name}", child.readlink())
            else:
                self.copy(f"{name}/{child.name}", child)


def merged(name):
    """Where a path really is in the guest, whose /bin and /lib are links into /usr."""
    return re.sub(r"^/(bin|sbin|lib|lib64)/", r"/usr/\1/", os.path.normpath(name))
