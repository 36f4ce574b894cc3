# SPDX-License-Identifier: GPL-2.0-only
"""The golden recordings, whole and as payloads."""

from support import tool


def seeds(directory):
    for path in (tool.ROOT / "tests/golden").glob("*.data"):
        (directory / path.name).write_bytes(path.read_bytes())
        (directory / f"{path.stem}-all").write_bytes(tool.contents(path))
        for start, _, payload in tool.chunks(path):
            (directory / f"{path.stem}-{start}").write_bytes(payload)
